/* What the lag correlator's kernels and its CPU path are given. Both C and NVRTC compile
 * this. */
#ifndef GD_LAG_ARGUMENTS_H
#define GD_LAG_ARGUMENTS_H

enum {
    gd_lag_max_inputs = 64,
    gd_lag_threads = 256,    /* of the kernels that share no transform */
    gd_lag_search = 1 << 14, /* lags that give one candidate for the peak */
    gd_lag_neighbours = 32   /* on each side of it */
};

typedef struct {
    const void* in[gd_lag_max_inputs];
    void* out;
    unsigned n_stretches;
    int n_real; /* samples of a stretch: fewer than its length only for a flush */
    int band_low, band_high; /* bins, negative below the centre */
    int whiten;
    void *spectra, *products; /* scratch, [stretch][input][size] */
    void *column_twiddles, *row_twiddles;
} gd_lag_arguments;

typedef struct {
    double power;
    long long index; /* so wide that no padding goes to the host unwritten */
    double around[2 * gd_lag_neighbours + 1][2]; /* 0 beyond the row's ends */
} gd_lag_candidate;

typedef struct {
    const void* rows; /* [row][n_lags] complex floats, or doubles */
    gd_lag_candidate* candidates;
    int n_lags, in_double;
    unsigned per_row, n_candidates;
} gd_lag_search_arguments;

#endif

/* A correlator's kernels and memory on a GPU. */
#ifndef GD_XCORR_GPU_H
#define GD_XCORR_GPU_H

#include "dsp/fft/library.h"
#include "ops/xcorr/paths.h"

/* A kernel that sums frames into units (partial sums), and the sizes that suit it. */
typedef struct {
    gd_kernel kernel;
    int tile_frames; /* a unit takes so many at a time */
    int max_frames;  /* and so many at most, to limit rounding error */
    int unit_blocks; /* that make one unit between them */
    int unit_cost;   /* starting a unit and leaving its sums, as frames' worth of time */
} gd_xcorr_summer;

/* What the units hold of the open integration, beyond what `state` has. */
typedef struct {
    int64_t frames;
    unsigned units, pieces;
} gd_xcorr_held;

struct gd_xcorr_gpu {
    gpudsp_queue* queue;
    gd_xcorr_shape shape;
    gd_xcorr_plan plan;
    gd_xcorr_summer summer, short_summer;
    gd_kernel sum_rows, find_means, make_spectra, finish, reduce, keep;
    gd_gpu_fft* cufft;
    int max_units;
    void *taps, *twiddles, *residue_twiddles, *row_sums, *means, *spectra, *partials,
        *state;
    gd_xcorr_held held;
};

#endif

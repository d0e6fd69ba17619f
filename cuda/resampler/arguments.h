/*
 * One call, as every path sees it. Both C and NVRTC compile this.
 *
 * With the ratio I/D in lowest terms, the filter is I branches of K taps, and a period is
 * I outputs from D inputs. Output m of the call is number n = first + m, and is
 *
 *     y[m] = sum_k branches[n mod I][k] x[origin + floor(n D / I) + k]
 *
 * x[0] is the call's first sample. Before it lies the history, and beyond both x is 0.
 */
#ifndef GD_RESAMPLER_ARGUMENTS_H
#define GD_RESAMPLER_ARGUMENTS_H

typedef struct {
    const void* in;
    void* out;
    const void* history; /* [stream][history_pitch] floats, the newest last */
    void* next_history;  /* where to leave the next call's */
    long long n_in;
    long long n_out;
    long long out_pitch; /* from one stream's output to the next's */
    long long origin;
    int first;
    int history_pitch;
    int n_history;      /* how much of the history is real */
    int next_n_history; /* how much to leave; with 0, next_history is not touched */
    unsigned n_streams;

    /* The rest is for kernels. */
    const void* branches;
    const void* table; /* the tiles' taps, or the spectra */
    const void* twiddles;
    unsigned movers;  /* the grid's first blocks, which only move the history */
    unsigned n_sets;  /* sets of streams that share a block */
    unsigned n_tiles; /* in each set */
} gd_resampler_arguments;

#endif

/*
 * What the inverse transform's kernels and CPU path are given. NVRTC reads this too.
 *
 * The output is a table of rows, each a hop long, and frame m is added in from the start
 * of row m. A row is finished once its own frame is in. The sums beyond the last frame's
 * row are the tail, which a call hands on to the next.
 */
#ifndef GD_ISTFT_ARGUMENTS_H
#define GD_ISTFT_ARGUMENTS_H

#include "ops/stft/arguments.h"

#define GD_LEAST_COVER \
    1e-10 /* a sum of squared windows that is divided by, as in SciPy */

typedef struct {
    const void* in;
    void* out;
    long long out_capacity;
    unsigned long long* clipped;
    long long n_frames; /* in each stream. A flush has none, and finishes the tail. */
    unsigned n_streams;
    int earlier; /* frames before this call, of which only a few need be counted */

    gd_stft_tables tables;
    void* squares;          /* of the window, with no scale */
    void* gains;            /* 1 / the cover of each column, where no frame is missing */
    void *tail, *next_tail; /* [stream][overlap] */

    long long run; /* fused: the rows that a block finishes */

    /* Around cuFFT: its batch is [stream][frame] of these. */
    long long first_frame;
    unsigned batch_frames, first_stream, batch_streams;
} gd_istft_arguments;

#endif

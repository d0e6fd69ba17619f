/*
 * One call, as every path sees it. Both C and NVRTC compile this.
 *
 * With the ratio I/D in lowest terms, the filter is I branches of K taps, and a period is
 * I outputs from D inputs. Output m of the call is number n = first + m, and is
 *
 *     y[m] = sum_k branches[n mod I][k] x[origin + floor(n D / I) + k]
 *
 * Unless I divides the filter's length, some branches are short. Their tap 0 is padding,
 * and is left out of the sum, since 0 x NaN is NaN.
 */
#ifndef GD_RESAMPLER_ARGUMENTS_H
#define GD_RESAMPLER_ARGUMENTS_H

#include "stream/arguments.h"

/*
 * Overlap-save keeps outliers out of its transforms (spectra.h). They are the samples
 * over 2^ratio_bits times the usual peak, or within 2^headroom_bits of overflow, and NaN.
 */
enum { gd_outlier_ratio_bits = 10, gd_outlier_headroom_bits = 24 };

typedef struct {
    gd_input input;
    void* out;
    long long n_out;
    long long out_pitch; /* from one stream's output to the next's */
    long long origin;
    int first;
    unsigned long long* clipped;

    /* The rest is for kernels. */
    const void* branches;
    const void* table; /* the tiles' taps, or the spectra */
    unsigned n_sets;   /* sets of streams that share a block */
    unsigned n_tiles;  /* in each set */

    /* And this for overlap-save. */
    const void* twiddles[2]; /* there and back, or of the columns and the rows */
    const void* turns;
    void* scratch;      /* the shares' sums, or the points between two levels */
    void* limits;       /* beyond which each share or strip left samples out, or 0 */
    unsigned* arrivals; /* how many shares of each sum are in the scratch */
    unsigned shares;
    unsigned first_tile; /* of this launch, which may be a piece of the call */
} gd_resampler_arguments;

/* For general.cu, which is compiled for no shape. */
typedef struct {
    gd_resampler_arguments call;
    int up, down, branch_taps, long_branches, is_interleaved;
    int lanes; /* that share an output */
} gd_resampler_general_arguments;

#endif

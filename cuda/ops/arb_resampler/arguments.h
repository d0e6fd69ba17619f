/*
 * A run of outputs at one rate, as every path sees it. Both C and NVRTC compile this.
 * Output m has the place p = origin + m step among the call's samples.
 *
 * The designed filter is two filters. A sharp one, with 2 K fixed taps c, works at twice
 * the lower rate, and one of its samples is called a cell. A short pulse, W cells wide,
 * joins the cells to the samples of the higher rate. At a distance u + 1/2 into a cell,
 * the pulse gives the W weights w[i](u), each a polynomial in u.
 *
 *     rate >= 1   z[2 b + e] = sum_l c[2 l + 1 - e] x[b + l]
 *                 y[m] = sum_i w[i](u) z[k + i],           where k + u + 1/2 = 2 p
 *
 *     rate < 1    each x[n] adds w[i](u) x[n] to z[k + i],
 *                                            where k + u + 1/2 = 2 rate (n - origin)
 *                 y[m] = rate sum_j c[j] z[2 m + j + W - 1]
 *
 * One is the transpose of the other, and neither has a tap that depends on the rate.
 *
 * Given taps are F branches of K taps, each with its slope towards the next branch:
 *
 *     y[m] = sum_k (tap[f][k] + u slope[f][k]) x[n + k],   where n + (f + u) / F = p
 *
 * Unless F divides their length, the last branches are short. Their tap 0 is padding, and
 * is left out of the sum, since 0 x NaN is NaN.
 */
#ifndef GD_ARB_RESAMPLER_ARGUMENTS_H
#define GD_ARB_RESAMPLER_ARGUMENTS_H

#include "stream/arguments.h"

enum { gd_arb_most_taps = 94, gd_arb_most_float_taps = 46, gd_arb_widest_pulse = 16 };

/* In samples: whole + fraction / 2^64. */
typedef struct {
    long long whole;
    unsigned long long fraction;
} gd_arb_time;

typedef struct {
    gd_input input;
    void* out;
    long long n_out;
    long long out_pitch; /* from one stream's output to the next's */
    gd_arb_time origin, step;
    /* What the step was rounded up by, in 2^-128 samples. Doubles would notice that. */
    unsigned long long step_excess;
    double rate;
    unsigned long long* clipped;

    /* The rest is for kernels. */
    int tile_outputs;
    unsigned n_tiles; /* of each stream */
    /* Below a rate of 1, a cell is cut into 2^halvings parts, and a thread takes
     * parts_each of them at a time. One of those two counts is 1. */
    gd_arb_time part;
    int halvings, parts_each;
    int skew; /* 1 to leave a gap after every 16 staged samples, or 0 */
    const void* branches;
} gd_arb_arguments;

/* Both of the designed filters are symmetric, so these are the first half of each. */
typedef struct {
    double sharp[gd_arb_most_taps];
    double pulse[gd_arb_widest_pulse / 2][gd_arb_widest_pulse]; /* [i][power of u] */
} gd_arb_design;

/*
 * A kernel's arguments end in the design, or if it computes in float, in this. There, a
 * tap takes no register and no load. A pulse of floats is in the source.
 */
typedef struct {
    float sharp[gd_arb_most_float_taps];
    float rate;
} gd_arb_float_design;

#endif

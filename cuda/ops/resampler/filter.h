/* A checked configuration: the filter as the user sees it, and as the paths do. */
#ifndef GD_RESAMPLER_FILTER_H
#define GD_RESAMPLER_FILTER_H

#include "base/samples.h"
#include "stream/history.h"

#include <gpudsp/resampler.h>

/* arguments.h has the sum that these enter. */
typedef struct {
    int up, down; /* in lowest terms */
    int branch_taps;
    int long_branches; /* those with no padding, which are the first in phase */
    bool complex_taps;
    gd_streams streams;
    gpudsp_sample_type output_type;
} gd_resampler_shape;

typedef struct {
    uint32_t interpolation, decimation;
    gd_reals taps;
    size_t n_taps;
    double delay_samples;

    gd_resampler_shape shape;
    gd_reals branches;
    int64_t start; /* the alignment's, for the ratio in lowest terms */
} gd_resampler_filter;

/* Checks every field, and designs taps if there are none. */
gpudsp_status gd_resampler_filter_make(gd_pool* pool,
                                       const gpudsp_resampler_config* config,
                                       bool keeps_history,
                                       gd_resampler_filter* filter);

static inline int gd_branch_floats(const gd_resampler_shape* shape)
{
    return shape->complex_taps ? 2 : 1;
}

static inline int gd_input_floats(const gd_resampler_shape* shape)
{
    return (int)gd_sample_floats(shape->streams.type);
}

static inline int gd_output_floats(const gd_resampler_shape* shape)
{
    return shape->complex_taps ? 2 : gd_input_floats(shape);
}

/* Registers and shared memory are counted in words of 4 bytes. */
static inline int gd_words(const gd_resampler_shape* shape, int floats)
{
    return shape->streams.in_double ? 2 * floats : floats;
}

static inline int gd_input_words(const gd_resampler_shape* shape)
{
    return gd_words(shape, gd_input_floats(shape));
}

static inline int gd_sum_words(const gd_resampler_shape* shape)
{
    return gd_words(shape, gd_output_floats(shape));
}

/* 1 if output n's branch is short, and else 0. */
static inline int gd_padding_of(const gd_resampler_shape* shape, int64_t n)
{
    return n * shape->down % shape->up >= shape->long_branches;
}

/* Where output n's window starts, from the origin. */
static inline int64_t gd_window_start(const gd_resampler_shape* shape, int64_t n)
{
    return n * shape->down / shape->up;
}

/*
 * Where the branches have the tap that output n of a period gives to sample `index`, or
 * -1 if it has none.
 */
static inline int64_t
gd_branch_tap(const gd_resampler_shape* shape, int64_t n, int64_t index)
{
    const int64_t k = index - gd_window_start(shape, n);
    if (n >= shape->up || k < 0 || k >= shape->branch_taps)
        return -1;
    return (n * shape->branch_taps + k) * gd_branch_floats(shape);
}

#endif

/* The kernels for a filter and a card. No plan depends on the rate. */
#ifndef GD_ARB_RESAMPLER_PLAN_H
#define GD_ARB_RESAMPLER_PLAN_H

#include "ops/arb_resampler/filter.h"

typedef struct {
    int threads;

    /* For the designed filter. A tile is rows x run samples of the lower rate. */
    int side; /* interleaved streams that share a block */
    int rows; /* threads for each of those */
    int run;
    int staged; /* the samples of each stream that a decimating block holds at once */
    int plane;  /* room for an interpolating tile's even cells, and for its odd ones */
    int interpolator_bytes, decimator_bytes;

    /* For given taps. */
    int lanes; /* threads that share an output */
} gd_arb_plan;

/* Of a sample in shared memory. */
static inline int gd_arb_sample_bytes(const gd_arb_filter* f)
{
    return (int)gd_sample_floats(f->streams.type) * gd_real_bytes(f->streams.in_double);
}

/* Each kind of filter has one method. This is its name. */
const char* gd_arb_method(const gd_arb_filter* filter);

/* forced_method may be NULL. */
gpudsp_status gd_arb_choose_plan(const gd_arb_filter* filter,
                                 const gpudsp_internal_limits* limits,
                                 const char* forced_method,
                                 gd_arb_plan* plan);

void gd_arb_describe(const gd_arb_filter* filter,
                     const gd_arb_plan* plan,
                     char* text,
                     size_t capacity);

void gd_arb_program(const gd_arb_filter* filter,
                    const gd_arb_plan* plan,
                    gd_program* program);

#endif

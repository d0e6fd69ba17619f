/* A checked configuration, but for its rate. arguments.h has the sums that it enters. */
#ifndef GD_ARB_RESAMPLER_FILTER_H
#define GD_ARB_RESAMPLER_FILTER_H

#include "base/samples.h"
#include "ops/arb_resampler/arguments.h"
#include "stream/history.h"

#include <gpudsp/arb_resampler.h>

enum { gd_arb_widest_pulse = 8 };

typedef struct {
    gd_streams streams;
    int taps; /* K */
    double delay_samples;

    /* The designed filter. Its width is 0 if taps were given. */
    int width; /* W */
    /* Both of its filters are symmetric, so these are the first half of each. */
    float sharp[gd_arb_most_taps];
    float pulse[gd_arb_widest_pulse / 2][gd_arb_widest_pulse]; /* [i][power of u] */

    /* Given taps. Output 0 takes sample 0 with tap number first_tap. */
    int branches, first_tap;
    int n_given;
} gd_arb_filter;

gpudsp_status gd_arb_filter_make(const gpudsp_arb_resampler_config* config,
                                 gd_arb_filter* filter);

static inline bool gd_arb_is_designed(const gd_arb_filter* f) { return f->width > 0; }

/* Tap k of a branch of the given taps, and its slope. Both are 0 past the branch's end.
 */
void gd_arb_branch_tap(const gd_arb_filter* filter,
                       const float* given,
                       int branch,
                       int k,
                       float* tap,
                       float* slope);

#endif

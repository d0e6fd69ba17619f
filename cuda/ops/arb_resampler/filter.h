/* A checked configuration, but for its rate. arguments.h has the sums that it enters. */
#ifndef GD_ARB_RESAMPLER_FILTER_H
#define GD_ARB_RESAMPLER_FILTER_H

#include "base/samples.h"
#include "ops/arb_resampler/arguments.h"
#include "stream/history.h"

#include <gpudsp/arb_resampler.h>

typedef struct {
    gd_streams streams;
    gpudsp_sample_type output_type;
    int taps; /* K */
    double delay_samples;

    /* The designed filter. Its width is 0 if taps were given. */
    int width; /* W */
    gd_arb_design design;

    /* Given taps. Output 0 takes sample 0 with tap number first_tap. */
    int branches, first_tap;
    int n_given;
    int long_branches; /* the first ones, which have no padding */
} gd_arb_filter;

gpudsp_status gd_arb_filter_make(const gpudsp_arb_resampler_config* config,
                                 gd_arb_filter* filter);

static inline bool gd_arb_is_designed(const gd_arb_filter* f) { return f->width > 0; }

/* Tap k of a branch of the given taps, and its slope. Both are 0 where it has none. */
typedef struct {
    double tap, slope;
} gd_arb_tap;

gd_arb_tap
gd_arb_branch_tap(const gd_arb_filter* filter, gd_reals given, int branch, int k);

#endif

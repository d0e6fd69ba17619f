/* The synthesizer's own taps. */
#ifndef GD_SYNTHESIZER_DESIGN_H
#define GD_SYNTHESIZER_DESIGN_H

#include "dsp/channel_filter.h"

enum { gd_synthesis_most_spans = 126 }; /* taps a channel; 2^20 channels fit 2^27 taps */

/* A symmetric filter. If it is oversampled, its values at every half of M samples. */
typedef struct {
    gd_channel_filter analysis; /* the channelizer's */
    size_t interpolation;
    size_t n_taps;
    int n_knots; /* from the middle outwards; 0 at critical sampling */
    double knots[gd_synthesis_most_spans + 1];
} gd_synthesis_filter;

/* Checks atten_db and passband, and finds the filter. Takes little memory or time. */
gpudsp_status gd_synthesis_filter_of(uint32_t channels,
                                     uint32_t interpolation,
                                     double atten_db,
                                     double passband,
                                     gd_synthesis_filter* filter);

/* Its n_taps taps, which give a channel unit gain. */
gpudsp_status gd_synthesis_filter_taps(const gd_synthesis_filter* filter, gd_reals taps);

#endif

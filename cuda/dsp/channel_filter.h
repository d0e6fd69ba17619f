/* The low-pass filter that is designed for a bank of equal channels. */
#ifndef GD_DSP_CHANNEL_FILTER_H
#define GD_DSP_CHANNEL_FILTER_H

#include "base/reals.h"
#include "dsp/window.h"

/* A Kaiser-windowed sinc. Frequencies are in channel spacings. */
typedef struct {
    size_t channels;
    size_t n_taps;
    double atten_db;
    double beta;
    double passband; /* flat within 0.1 dB up to here */
} gd_channel_filter;

/*
 * Checks atten_db and passband, for which 0 means the default. A channel's rate is
 * channels / hop spacings, and nothing may alias into its pass band.
 */
gpudsp_status gd_channel_filter_of(uint32_t channels,
                                   uint32_t hop,
                                   double atten_db,
                                   double passband,
                                   gd_channel_filter* filter);

/* Where it is 6 dB down, in cycles a sample. */
double gd_channel_filter_cutoff(const gd_channel_filter* filter);

/* Its n_taps taps, which sum to gain. */
gpudsp_status
gd_channel_filter_taps(const gd_channel_filter* filter, double gain, gd_reals taps);

#endif

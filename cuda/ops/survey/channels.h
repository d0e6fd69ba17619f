/* Reads the channels of one group from the band's spectrum. */
#ifndef GD_SURVEY_CHANNELS_H
#define GD_SURVEY_CHANNELS_H

#include "device/pool.h"
#include "internal/survey.h"
#include "ops/survey/spectrum.h"

typedef gpudsp_internal_bin_span gd_bin_span;

typedef struct {
    double centre, reach; /* in bins */
    /* Signals that overlap hide the noise from both rulers. So it is also kept from when
     * the channel was last idle, as a multiple of the band's lowest, which follows the
     * gain. */
    double idle_noise;
    /* A radio whose I and Q are unequal shows each signal again, faintly, on the other
     * side of the centre. */
    double most_image; /* the share of the power opposite that an image can have here */
    double own_power;  /* of a signal that has proved to be no image, while it lasts */
} gd_watched_channel;

typedef struct {
    size_t count;
    gd_watched_channel* each;
    double bin_hz, open_ratio;
    double filter_bins;         /* the tuner's noise bandwidth */
    double own_shift, own_bins; /* the part of that which the mode hears */
    /* The short ruler's floor takes in the skirts of strong signals, and sets the
     * squelch. The long one's finds the true noise in a crowded band, for the
     * signal-to-noise ratio. */
    int short_ruler, long_ruler;
    float *clutter, *noise;
    float* earlier_clutter; /* of the interval before */
    double lowest_noise;
} gd_channel_watch;

/* The width that a signal of the group may fill. */
static inline double gd_signal_width_hz(const gpudsp_internal_channel_group* group)
{
    return group->bandwidth_hz / (group->side ? 2 : 1);
}

/* The caller has set bin_hz and open_ratio. */
gpudsp_status gd_channel_watch_open(gd_channel_watch* w,
                                    gd_pool* pool,
                                    const gpudsp_internal_channel_group* group,
                                    int bins);

/* The arrays of these two have an entry for each of the group's channels. */
void gd_channel_watch_restart(gd_channel_watch* w,
                              int bins,
                              const double* offsets_hz,
                              gd_bin_span* spans);
void gd_channel_watch_judge(gd_channel_watch* w,
                            const gd_band_spectrum* s,
                            const float* unmirrored,
                            gpudsp_internal_verdict* verdicts);

#endif

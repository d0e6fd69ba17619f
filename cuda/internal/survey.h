/*
 * Which channels of a band hold a signal of their own. The judge reads that on the host,
 * from the band's spectrum over one interval of time after another. The mirror meter
 * works on the device, and tells it what no power spectrum can: whether a signal is only
 * a radio's image of the one opposite.
 */
#ifndef GPUDSP_INTERNAL_SURVEY_H
#define GPUDSP_INTERNAL_SURVEY_H

#include "internal/device.h"

/* Channels of one width. Arrays "of all channels" hold the groups one after another. */
typedef struct {
    size_t n_channels;
    const double* reaches_hz; /* a signal centred further off is not the channel's */
    double bandwidth_hz;      /* the flat part of the tuner's filter, on both sides */
    int side;                 /* of the channel's frequency that is heard; 0 for both */
} gpudsp_internal_channel_group;

/* Of a channel's own signal. A weak one is enough to stay open, but not to open. */
typedef enum {
    GPUDSP_SIGNAL_NONE = 0,
    GPUDSP_SIGNAL_WEAK = 1,
    GPUDSP_SIGNAL_STRONG = 2
} gpudsp_internal_strength;

/* What an interval says of one channel. Powers are as the tuner's output has them. */
typedef struct {
    gpudsp_internal_strength signal;
    float least_power; /* of a moment that holds the signal */
    float noise;       /* within the channel */
    float background;  /* all that is not the channel's signal */
    /* What was taken for the radio's spike for so long before this interval has now
     * proved to be a signal, of this power. Else both are 0. */
    float missed_s, missed_power;
} gpudsp_internal_verdict;

/* The part of the band that a channel hears, in bins. A silent one's centre is NaN. */
typedef struct {
    double centre, width;
} gpudsp_internal_bin_span;

typedef struct gpudsp_internal_judge gpudsp_internal_judge;

/* A strong signal is squelch_snr_db over the noise in its channel. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_judge_create(double samp_rate,
                             double squelch_snr_db,
                             const gpudsp_internal_channel_group* groups,
                             size_t n_groups,
                             gpudsp_internal_judge** made);

/* Of the spectra that it needs: a power of two. */
GPUDSP_EXPORT int gpudsp_internal_judge_bins(const gpudsp_internal_judge* j);

/* Starts a new stream, with all channels at these offsets from its centre. One at NaN is
 * silent. Gives their spans, which last until the next call. */
GPUDSP_EXPORT const gpudsp_internal_bin_span*
gpudsp_internal_judge_restart(gpudsp_internal_judge* j, const double* offsets_hz);

/*
 * Judges all channels by the next interval. The spectrum is in FFT order, adds up to the
 * band's power, and is a mean of so many Hann segments that overlap by half. `unmirrored`
 * is the meter's row for the interval, or NULL. The verdicts last until the next call.
 */
GPUDSP_EXPORT const gpudsp_internal_verdict*
gpudsp_internal_judge_next(gpudsp_internal_judge* j,
                           const float* spectrum,
                           uint64_t segments,
                           const float* unmirrored);

GPUDSP_EXPORT void gpudsp_internal_judge_destroy(gpudsp_internal_judge* j);

typedef struct gpudsp_internal_mirror_meter gpudsp_internal_mirror_meter;

/* The input is complex. An interval has at least 16 times as many samples as `bins`. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_mirror_meter_create(gpudsp_queue* queue,
                                    gpudsp_sample_type input_type,
                                    int bins,
                                    uint64_t interval_samples,
                                    size_t n_channels,
                                    gpudsp_internal_mirror_meter** made);

/* Starts a new stream. It waits for queued work. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_mirror_meter_restart(
    gpudsp_internal_mirror_meter* m, const gpudsp_internal_bin_span* spans);

/*
 * Queues a row of out[*n_out][n_channels] for each interval, which comes by the time that
 * three quarters of it have. That is the power in the channel that no multiple of the
 * opposite span's conjugate accounts for. in and out are the device's memory.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_mirror_meter_process(gpudsp_internal_mirror_meter* m,
                                     const void* in,
                                     size_t n_in,
                                     void* out,
                                     size_t* n_out);

GPUDSP_EXPORT void gpudsp_internal_mirror_meter_destroy(gpudsp_internal_mirror_meter* m);

#endif

/* A tuner's config, checked, and the banks that its widths call for. */
#ifndef GD_TUNER_SHAPE_H
#define GD_TUNER_SHAPE_H

#include "base/samples.h"
#include "ops/tuner/arguments.h"
#include "stream/history.h"

#include <gpudsp/tuner.h>

/* Each bank's widest tuner is under half of the last one's, so these are enough. */
enum { gd_max_banks = 48, gd_least_zoom_bins = 32, gd_least_zoom = 4 };

/* Input samples, with 64 bits after the point. */
__extension__ typedef unsigned __int128 gd_time;

/* A gd_response, before it is rounded to the stream's precision. */
typedef struct {
    int tuner;
    double cutoff, sharpness, edge;
} gd_band;

typedef struct {
    gd_bank_shape shape; /* as it is with no zoom */
    gd_band* bands;      /* in the order of the outputs */
    int least_zoom_bins; /* that pass its widest tuner; 0 if no zoom does */
} gd_tuner_bank;

typedef struct {
    gd_streams streams;
    gpudsp_sample_type output_type;
    int tuners;
    double samp_rate;
    gd_time frame_time; /* from one frame to the next */
    size_t n_taps;      /* given ones, which need no banks */

    int n_banks;
    gd_tuner_bank banks[gd_max_banks];
    /* These two are the same on every device, so all give a frame at the same sample. */
    int hop;     /* frames come so many at a time, which is a burst */
    int wait;    /* samples that must follow a frame's time before it can come */
    int history; /* samples that the frames still owed may need */
    bool has_live_windows;
} gd_tuner_shape;

/* Live windows are short, so that frames come soon. Others are as long as is fastest. */
gpudsp_status gd_tuner_shape_make(gd_pool* pool,
                                  const gpudsp_tuner_config* config,
                                  bool has_live_windows,
                                  gd_tuner_shape* shape);

gpudsp_status gd_tuner_check_freqs(const gd_tuner_shape* shape,
                                   const double* freqs_hz,
                                   size_t n,
                                   bool nan_is_off);

/* The larger of two like radices that make up a grid, or 0. On an H200, two such passes
 * take a sixth off the time of steps 3 and 4, though they need more registers than
 * doubles leave. */
int gd_first_of_two_radices(int grid, bool in_double);

static inline int gd_zoom_size_in(bool in_double) { return 1 << GD_ZOOM_BITS(in_double); }

/* The decimation of a bank that zooms. */
static inline int gd_zoom_of(const gd_bank_shape* b)
{
    return gd_zoom_size_in(b->in_double) / b->zoom_bins;
}

/* The address so many outputs on. */
static inline void* gd_outputs_on(const gd_tuner_shape* shape, void* out, long long count)
{
    return (char*)out +
           count * (long long)gpudsp_internal_sample_bytes(shape->output_type);
}

/* The frames whose times are before that sample. */
static inline uint64_t gd_frames_before(const gd_tuner_shape* shape, uint64_t sample)
{
    return (uint64_t)((((gd_time)sample << 64) + shape->frame_time - 1) /
                      shape->frame_time);
}

/* The time of a frame, in samples after that one. */
static inline double
gd_frame_time(const gd_tuner_shape* shape, uint64_t frame, int64_t sample)
{
    const gd_time time = frame * shape->frame_time;
    return (double)((int64_t)(time >> 64) - sample) + (double)(uint64_t)time * 0x1p-64;
}

#endif

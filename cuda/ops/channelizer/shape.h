/* A checked configuration, and one call, as the CPU and GPU paths see them. */
#ifndef GD_CHANNELIZER_SHAPE_H
#define GD_CHANNELIZER_SHAPE_H

#include "base/samples.h"
#include "device/pool.h"
#include "dsp/channel_filter.h"

#include <gpudsp/channelizer.h>

typedef struct {
    int channels;
    int decimation;
    int branch_taps; /* taps per channel, after padding */
    int batch;
    bool interleaved;
    bool complex_taps;
    bool in_double;
    gpudsp_sample_type input_type, output_type;
    size_t n_taps;
    gd_channel_filter design; /* if no taps were given */
} gd_channelizer_shape;

/* filter.cuh has the sum that these enter. */
typedef struct {
    const void* in;
    void* out;
    unsigned long long* clipped;
    size_t n_in;
    size_t n_frames;
    size_t out_pitch; /* samples from one stream's output to the next's */
    int start;        /* where in the input frame 0's window starts */
    int rotation;     /* the FFT input that the sample at `start` feeds */
    int n_history;    /* samples before this call that are known */
    bool is_whole;    /* no call follows, so a GPU need not save its history */
} gd_channelizer_call;

/* Checks every field. */
gpudsp_status gd_channelizer_shape_of(const gpudsp_channelizer_config* config,
                                      gd_channelizer_shape* shape);

/* The given or designed taps: shape->n_taps of them. */
gpudsp_status gd_channelizer_taps_of(gd_pool* pool,
                                     const gpudsp_channelizer_config* config,
                                     const gd_channelizer_shape* shape,
                                     gd_reals* taps);

static inline int gd_padded_taps(const gd_channelizer_shape* shape)
{
    return shape->channels * shape->branch_taps;
}

static inline size_t gd_history_samples(const gd_channelizer_shape* shape)
{
    return (size_t)gd_padded_taps(shape) - 1;
}

static inline size_t gd_tap_floats(const gd_channelizer_shape* shape)
{
    return shape->complex_taps ? 2 : 1;
}

/* Whether the output is made of the complex numbers that the FFT works in. */
static inline bool gd_output_holds_points(const gd_channelizer_shape* shape)
{
    return shape->output_type == gd_working_type(true, shape->in_double);
}

/* Whether filtered frames are real, which halves the FFT's work. */
static inline bool gd_frames_are_real(const gd_channelizer_shape* shape)
{
    return gd_sample_floats(shape->input_type) == 1 && !shape->complex_taps;
}

#endif

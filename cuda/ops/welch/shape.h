/* A checked configuration, as the CPU and GPU paths see it. */
#ifndef GD_WELCH_SHAPE_H
#define GD_WELCH_SHAPE_H

#include "base/samples.h"
#include "stream/history.h"

#include <gpudsp/welch.h>

typedef struct {
    int nperseg, step, nfft, bins;
    int64_t averages;
    gpudsp_averaging mode;
    gpudsp_welch_result result;
    gpudsp_detrend detrend;
    gpudsp_window_type window_type;
    bool db, shift, one_sided;
    gd_streams streams;
    gpudsp_sample_type output_type;
} gd_welch_shape;

/* A kurtosis allows so many segments to share a sample. */
enum { gd_welch_most_lags = 64 };

/* The terms of the longest sum of cosines among the usual windows, the flat top. */
enum { gd_welch_widest_lobe = 5 };

/* What a call needs beside its shape. */
typedef struct {
    gd_reals window; /* nperseg values; a boxcar has no data */
    double boxcar_height;
    double scale; /* at a rate of 1 */
    bool per_hertz;
    double decay; /* 1 - alpha, or 1 */
    /* For a kurtosis: of the powers of noise, in segments so many steps apart. */
    double correlations[gd_welch_most_lags];
    /* If the window's transform is 0 but for so many bins from 0 up, and their mirror
     * images, these are their values. Only sought where trends.cuh could use them. */
    int lobe_bins;
    double lobe[gd_welch_widest_lobe];
} gd_welch_weights;

/* Checks every field but the window's values. */
gpudsp_status gd_welch_shape_of(const gpudsp_welch_config* config, gd_welch_shape* shape);
gpudsp_status gd_welch_weights_of(gd_pool* pool,
                                  const gpudsp_welch_config* config,
                                  const gd_welch_shape* shape,
                                  gd_welch_weights* made);

static inline size_t gd_welch_real_bytes(const gd_welch_shape* shape)
{
    return (size_t)gd_real_bytes(shape->streams.in_double);
}

/* A stream in double may still give floats. */
static inline bool gd_welch_gives_doubles(const gd_welch_shape* shape)
{
    return gd_sample_part(shape->output_type) == gd_f64;
}

static inline int gd_welch_inputs(const gd_welch_shape* shape)
{
    return shape->result == GPUDSP_WELCH_POWER ? 1 : 2;
}

/* Sums for each bin: a power; that and its square; a cross product's two parts; or those
 * and the two powers. */
static inline int gd_welch_values(const gd_welch_shape* shape)
{
    return shape->result == GPUDSP_WELCH_COHERENCE  ? 4
           : shape->mode == GPUDSP_AVERAGE_KURTOSIS ? 2
                                                    : gd_welch_inputs(shape);
}

/* Whether a spectrum goes on from the one before. */
static inline bool gd_welch_holds(const gd_welch_shape* shape)
{
    return shape->mode == GPUDSP_AVERAGE_MAX || shape->mode == GPUDSP_AVERAGE_EXPONENTIAL;
}

static inline size_t gd_welch_window_parts(const gd_welch_shape* shape)
{
    return shape->window_type == GPUDSP_WINDOW_BOXCAR    ? 0
           : shape->window_type == GPUDSP_WINDOW_COMPLEX ? 2
                                                         : 1;
}

static inline size_t gd_welch_spectrum_bytes(const gd_welch_shape* shape)
{
    return (size_t)shape->bins * gpudsp_internal_sample_bytes(shape->output_type);
}

/* Bytes from one spectrum of a stream to its next. */
static inline size_t gd_welch_output_step(const gd_welch_shape* shape)
{
    const gd_streams* streams = &shape->streams;
    return gd_welch_spectrum_bytes(shape) *
           (size_t)(streams->interleaved ? streams->batch : 1);
}

#endif

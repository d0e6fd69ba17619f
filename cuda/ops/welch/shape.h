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
    bool detrend, db, shift, one_sided;
    gd_streams streams;
} gd_welch_shape;

/* What a call needs beside its shape. */
typedef struct {
    float* window; /* nperseg values */
    double scale;  /* at a rate of 1 */
    bool per_hertz;
    double decay; /* 1 - alpha, or 1 */
} gd_welch_weights;

/* Checks every field but the window's values. */
gpudsp_status gd_welch_shape_of(const gpudsp_welch_config* config, gd_welch_shape* shape);
gpudsp_status gd_welch_weights_of(gd_pool* pool,
                                  const gpudsp_welch_config* config,
                                  gd_welch_weights* made);

static inline int gd_welch_inputs(const gd_welch_shape* shape)
{
    return shape->result == GPUDSP_WELCH_POWER ? 1 : 2;
}

/* Sums for each bin: a power; a cross product's two parts; or those and the two powers.
 */
static inline int gd_welch_values(const gd_welch_shape* shape)
{
    return shape->result == GPUDSP_WELCH_COHERENCE ? 4 : gd_welch_inputs(shape);
}

static inline size_t gd_welch_spectrum_floats(const gd_welch_shape* shape)
{
    return (size_t)shape->bins * (shape->result == GPUDSP_WELCH_CROSS ? 2 : 1);
}

/* Floats from one spectrum of a stream to its next. */
static inline size_t gd_welch_output_step(const gd_welch_shape* shape)
{
    const gd_streams* streams = &shape->streams;
    return gd_welch_spectrum_floats(shape) *
           (size_t)(streams->interleaved ? streams->batch : 1);
}

#endif

/* A correlator's checked configuration. */
#ifndef GD_XCORR_SHAPE_H
#define GD_XCORR_SHAPE_H

#include "base/samples.h"
#include "device/pool.h"
#include "ops/xcorr/arguments.h"

#include <gpudsp/xcorr.h>

typedef struct {
    int inputs, baselines;
    int channels, bins;
    int64_t averages;
    int n_taps;
    int branch_taps; /* taps per channel, after padding */
    bool channelized, remove_dc, continuum, normalize, shift;
    bool one_sided; /* real samples, so only bins 0 to channels / 2 */
    bool in_double;
    gpudsp_sample_type type, output_type;

    /* An item is a sample, or if channelized, a frame. */
    int item_samples;
    int hop;    /* items from one frame to the next */
    int margin; /* items kept beyond a window, so that a delay may shrink */
    int ring_items;
} gd_xcorr_shape;

/* Checks every field. */
gpudsp_status gd_xcorr_shape_of(const gpudsp_xcorr_config* config, gd_xcorr_shape* shape);

/* The given or designed taps, padded and reversed. One more follows, so that even a
 * single tap can be read as a complex sample. */
gpudsp_status gd_xcorr_taps_of(gd_pool* pool,
                               const gpudsp_xcorr_config* config,
                               const gd_xcorr_shape* shape,
                               gd_reals* reversed);

static inline size_t gd_xcorr_item_bytes(const gd_xcorr_shape* shape)
{
    return (size_t)shape->item_samples * gpudsp_internal_sample_bytes(shape->type);
}

/* Complex values in an integration, before and after any sum over the band. */
static inline size_t gd_xcorr_products(const gd_xcorr_shape* shape)
{
    return (size_t)shape->baselines * (size_t)shape->bins;
}

static inline size_t gd_xcorr_outputs(const gd_xcorr_shape* shape)
{
    return shape->continuum ? (size_t)shape->baselines : gd_xcorr_products(shape);
}

static inline size_t gd_xcorr_output_bytes(const gd_xcorr_shape* shape)
{
    return gpudsp_internal_sample_bytes(shape->output_type) * gd_xcorr_outputs(shape);
}

/* The bytes of a complex number in its arithmetic. */
static inline int gd_xcorr_point_bytes(const gd_xcorr_shape* shape)
{
    return 2 * gd_real_bytes(shape->in_double);
}

#endif

/* Checking a configuration, and designing its taps. */
#include "ops/channelizer/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "dsp/lowpass.h"

#include <math.h>
#include <string.h>

enum { max_channels = 1 << 20, max_taps = 1 << 27, max_batch = 1 << 20 };

/* Float taps cannot hold a deeper stop band. */
static const double max_atten_db = 140.0;

/* In channel spacings, as in GNU Radio. The pass band ends at 0.4. */
static const double stop_edge = 0.6;

static double design_beta(double atten_db)
{
    /* Kaiser's formula for beta can fall 2 dB short. */
    return gd_kaiser_beta((atten_db > 0.0 ? atten_db : 100.0) + 3.0);
}

/* The transition is the window's main lobe. Its first 8% are flat enough to pass. */
static size_t designed_count(uint32_t channels, double atten_db)
{
    if (channels == 1)
        return 1; /* there is no stop band */
    return channels * (size_t)ceil(gd_kaiser_half_lobe(design_beta(atten_db)) / 0.109);
}

static gpudsp_status check(const gpudsp_channelizer_config* config)
{
    if (config->numchans < 1 || config->numchans > max_channels)
        return GD_REFUSE("numchans is %u; use 1 to %d", config->numchans, max_channels);
    if (config->decimation > config->numchans)
        return GD_REFUSE("decimation is %u; use 1 to numchans (%u)",
                         config->decimation,
                         config->numchans);
    GD_TRY(
        gd_check_streams(config->input_type, config->batch, max_batch, config->layout));
    GD_TRY(gd_check_taps(config->taps, config->n_taps, max_taps, config->tap_type));
    if (config->taps)
        return GPUDSP_OK;
    if (config->tap_type != GPUDSP_REAL_TAPS)
        return GD_REFUSE(
            "taps is NULL; give taps, or leave tap_type 0 for designed ones");
    if (!(config->atten >= 0.0 && config->atten <= max_atten_db))
        return GD_REFUSE(
            "atten is %g; use a positive value up to %g dB", config->atten, max_atten_db);
    return GPUDSP_OK;
}

gpudsp_status gd_channelizer_shape_of(const gpudsp_channelizer_config* config,
                                      gd_channelizer_shape* shape)
{
    GD_TRY(check(config));
    const size_t n_taps =
        config->taps ? config->n_taps : designed_count(config->numchans, config->atten);
    *shape = (gd_channelizer_shape){
        .channels = (int)config->numchans,
        .decimation = (int)(config->decimation ? config->decimation : config->numchans),
        .branch_taps = (int)GD_DIVIDE_UP(n_taps, config->numchans),
        .batch = config->batch ? (int)config->batch : 1,
        .interleaved = config->layout == GPUDSP_INTERLEAVED && config->batch > 1,
        .complex_taps = config->tap_type == GPUDSP_COMPLEX_TAPS,
        .input_type = config->input_type,
        .n_taps = n_taps,
    };
    return gd_check_kept("batch", config->batch, (size_t)gd_padded_taps(shape));
}

gpudsp_status gd_channelizer_taps_of(gd_pool* pool,
                                     const gpudsp_channelizer_config* config,
                                     const gd_channelizer_shape* shape,
                                     float** taps)
{
    const size_t floats = shape->n_taps * gd_tap_floats(shape);
    GD_POOL_NEW(pool, *taps, floats);
    if (config->taps) {
        memcpy(*taps, config->taps, floats * sizeof(float));
        return GPUDSP_OK;
    }
    /* Placed so that the main lobe, and with it the transition, ends at the stop edge. */
    const double beta = design_beta(config->atten);
    const double half_lobe =
        gd_kaiser_half_lobe(beta) / (double)GD_MAX(shape->n_taps - 1, 1);
    return gd_lowpass(stop_edge / shape->channels - half_lobe,
                      gd_kaiser(beta),
                      1.0,
                      shape->n_taps,
                      *taps);
}

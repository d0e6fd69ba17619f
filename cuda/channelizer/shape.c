/* Checking a configuration, and designing its taps. */
#include "channelizer/shape.h"

#include "common/error.h"
#include "common/integers.h"
#include "common/lowpass.h"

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

static gpudsp_status check_taps(const gpudsp_channelizer_config* config)
{
    if (config->tap_type != GPUDSP_REAL_TAPS && config->tap_type != GPUDSP_COMPLEX_TAPS)
        return GD_REFUSE(
            "channelizer: tap_type is %d; use GPUDSP_REAL_TAPS or GPUDSP_COMPLEX_TAPS",
            (int)config->tap_type);
    if (!config->taps) {
        if (config->n_taps != 0 || config->tap_type != GPUDSP_REAL_TAPS)
            return GD_REFUSE("channelizer: taps is NULL; give taps, or leave n_taps and "
                             "tap_type 0 for designed ones");
        if (!(config->atten >= 0.0 && config->atten <= max_atten_db))
            return GD_REFUSE("channelizer: atten is %g; use a positive value up to %g dB",
                             config->atten,
                             max_atten_db);
        return GPUDSP_OK;
    }
    if (config->n_taps < 1 || config->n_taps > max_taps)
        return GD_REFUSE(
            "channelizer: there are %zu taps; use 1 to %d", config->n_taps, max_taps);
    const size_t floats = config->tap_type == GPUDSP_COMPLEX_TAPS ? 2 : 1;
    for (size_t i = 0; i < config->n_taps * floats; i++)
        if (!isfinite(config->taps[i]))
            return GD_REFUSE("channelizer: taps[%zu] is %g; use finite taps",
                             i / floats,
                             (double)config->taps[i]);
    return GPUDSP_OK;
}

static gpudsp_status check(const gpudsp_channelizer_config* config)
{
    if (!config)
        return GD_REFUSE(
            "channelizer: config is NULL; start one with GPUDSP_CHANNELIZER_CONFIG_INIT");
    if (config->struct_size != sizeof *config)
        return GD_REFUSE(
            "channelizer: struct_size is %zu, not %zu; start from "
            "GPUDSP_CHANNELIZER_CONFIG_INIT, with headers no newer than the library",
            config->struct_size,
            sizeof *config);
    if (config->numchans < 1 || config->numchans > max_channels)
        return GD_REFUSE(
            "channelizer: numchans is %u; use 1 to %d", config->numchans, max_channels);
    if (config->decimation > config->numchans)
        return GD_REFUSE("channelizer: decimation is %u; use 1 to numchans (%u)",
                         config->decimation,
                         config->numchans);
    if (!gd_sample_type_is_valid(config->input_type))
        return GD_REFUSE("channelizer: input_type is %d; use a gpudsp_sample_type",
                         (int)config->input_type);
    if (config->batch > max_batch)
        return GD_REFUSE(
            "channelizer: batch is %zu; use 1 to %d", config->batch, max_batch);
    if (config->layout != GPUDSP_SEQUENTIAL && config->layout != GPUDSP_INTERLEAVED)
        return GD_REFUSE(
            "channelizer: layout is %d; use GPUDSP_SEQUENTIAL or GPUDSP_INTERLEAVED",
            (int)config->layout);
    return check_taps(config);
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
    return GPUDSP_OK;
}

gpudsp_status gd_channelizer_taps_of(const gpudsp_channelizer_config* config,
                                     const gd_channelizer_shape* shape,
                                     float** taps)
{
    const size_t floats = shape->n_taps * gd_tap_floats(shape);
    GD_NEW(*taps, floats);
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

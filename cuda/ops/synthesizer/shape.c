/* Checking a configuration. */
#include "ops/synthesizer/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"

enum {
    max_channels = 1 << 20,
    max_taps = 1 << 27,
    max_batch = 1 << 20,
    max_window = 1 << 28, /* samples in the frames that reach one output */
};

static gpudsp_status check(const gpudsp_synthesizer_config* config)
{
    if (config->numchans < 1 || config->numchans > max_channels)
        return GD_REFUSE("numchans is %u; use 1 to %d", config->numchans, max_channels);
    if (config->interpolation > config->numchans)
        return GD_REFUSE("interpolation is %u; use 1 to numchans (%u)",
                         config->interpolation,
                         config->numchans);
    GD_TRY(
        gd_check_streams(config->input_type, config->batch, max_batch, config->layout));
    GD_TRY(gd_check_taps(
        config->taps, config->taps_f64, config->n_taps, max_taps, config->tap_type));
    if (!config->taps && config->tap_type != GPUDSP_REAL_TAPS)
        return GD_REFUSE(
            "taps is NULL; give taps, or leave tap_type 0 for designed ones");
    return GPUDSP_OK;
}

gpudsp_status gd_synthesizer_shape_of(const gpudsp_synthesizer_config* config,
                                      gd_synthesizer_shape* shape,
                                      gd_synthesis_filter* design)
{
    GD_TRY(check(config));
    const uint32_t channels = config->numchans,
                   hop = config->interpolation ? config->interpolation : channels;
    if (!config->taps)
        GD_TRY(gd_synthesis_filter_of(
            channels, hop, config->atten, config->passband, design));
    const size_t n_taps = config->taps ? config->n_taps : design->n_taps;
    const size_t depth = GD_DIVIDE_UP(n_taps, hop), most_depth = max_window / channels;
    if (depth > most_depth)
        return GD_REFUSE("%zu taps reach over %zu frames of %u channels; use at most %zu "
                         "taps, or oversample less",
                         n_taps,
                         depth,
                         channels,
                         most_depth * hop);
    *shape = (gd_synthesizer_shape){
        .channels = (int)channels,
        .hop = (int)hop,
        .depth = (int)depth,
        .batch = config->batch ? (int)config->batch : 1,
        .interleaved = config->layout == GPUDSP_INTERLEAVED && config->batch > 1,
        .complex_taps = config->tap_type == GPUDSP_COMPLEX_TAPS,
        .input_type = config->input_type,
        .n_taps = n_taps,
    };
    return gd_check_kept("batch", config->batch, depth * channels);
}

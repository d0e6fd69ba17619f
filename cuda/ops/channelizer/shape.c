/* Checking a configuration, and designing its taps. */
#include "ops/channelizer/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "dsp/filter_bank.h"

gpudsp_status gd_channelizer_shape_of(const gpudsp_channelizer_config* config,
                                      gd_channelizer_shape* shape)
{
    GD_TRY(gd_check_bank(GD_BANK_CONFIG(config, decimation)));
    const uint32_t hop = config->decimation ? config->decimation : config->numchans;
    gpudsp_sample_type output_type;
    GD_TRY(
        gd_output_type_of(config->input_type, config->output_type, true, &output_type));
    gd_channel_filter design = { 0 };
    if (config->n_taps == 0)
        GD_TRY(gd_channel_filter_of(
            config->numchans, hop, config->atten, config->passband, &design));
    const size_t n_taps = config->n_taps ? config->n_taps : design.n_taps;
    *shape = (gd_channelizer_shape){
        .channels = (int)config->numchans,
        .decimation = (int)hop,
        .branch_taps = (int)GD_DIVIDE_UP(n_taps, config->numchans),
        .batch = config->batch ? (int)config->batch : 1,
        .interleaved = config->layout == GPUDSP_INTERLEAVED && config->batch > 1,
        .complex_taps = config->tap_type == GPUDSP_COMPLEX_TAPS,
        .in_double = gd_in_double(config->input_type, output_type),
        .input_type = config->input_type,
        .output_type = output_type,
        .n_taps = n_taps,
        .design = design,
    };
    return gd_check_kept("batch", config->batch, (size_t)gd_padded_taps(shape));
}

gpudsp_status gd_channelizer_taps_of(gd_pool* pool,
                                     const gpudsp_channelizer_config* config,
                                     const gd_channelizer_shape* shape,
                                     gd_reals* taps)
{
    const size_t floats = shape->n_taps * gd_tap_floats(shape);
    const gd_reals given = gd_given(config->taps, config->taps_f64);
    if (given.data)
        return gd_copy_reals(pool, "taps", given, floats, shape->in_double, taps);
    GD_TRY(gd_new_reals(pool, floats, shape->in_double, taps));
    return gd_channel_filter_taps(&shape->design, 1.0, *taps);
}

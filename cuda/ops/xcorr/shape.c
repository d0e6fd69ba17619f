#include "ops/xcorr/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "dsp/lowpass.h"

#include <math.h>

enum {
    max_channels = 1 << 20,
    max_products = 1 << 26,
    max_branch_taps = 1024,
    max_taps = 1 << 26,
    max_skew_samples = 1 << 29
};

static gpudsp_status check_counts(const gpudsp_xcorr_config* config)
{
    GD_TRY(gd_check_ninputs(config->ninputs, gd_xcorr_max_inputs));
    const uint32_t baselines = config->ninputs * (config->ninputs + 1) / 2;
    const uint32_t most = GD_MIN(max_products / baselines, (uint32_t)max_channels);
    if (config->numchans < 1 || config->numchans > most)
        return GD_REFUSE("numchans is %u; with %u inputs, use 1 to %u",
                         config->numchans,
                         config->ninputs,
                         most);
    if (config->averages < 1 || config->averages > (uint64_t)1 << 40)
        return GD_REFUSE("averages is %llu; use 1 to 2^40",
                         (unsigned long long)config->averages);
    return GPUDSP_OK;
}

static gpudsp_status count_taps(const gpudsp_xcorr_config* config, gd_xcorr_shape* shape)
{
    const uint32_t most = GD_MIN(max_taps / config->numchans, (uint32_t)max_branch_taps);
    const bool has_taps = config->taps || config->taps_f64;
    if (config->channelized) {
        shape->n_taps = shape->branch_taps = 1;
        return has_taps || config->remove_dc
                   ? GD_REFUSE("%s is set; channelized input is not filtered",
                               has_taps ? "taps" : "remove_dc")
                   : GPUDSP_OK;
    }
    GD_TRY(gd_check_taps(config->taps,
                         config->taps_f64,
                         config->n_taps,
                         (size_t)most * config->numchans,
                         GPUDSP_REAL_TAPS));
    const uint32_t designed = config->taps_per_channel ? config->taps_per_channel : 4;
    if (!has_taps && designed > most)
        return GD_REFUSE("taps_per_channel is %u; use 1 to %u", designed, most);
    shape->n_taps = (int)(has_taps ? config->n_taps : designed * config->numchans);
    shape->branch_taps = GD_DIVIDE_UP(shape->n_taps, shape->channels);
    return GPUDSP_OK;
}

static gpudsp_status size_rings(const gpudsp_xcorr_config* config, gd_xcorr_shape* shape)
{
    shape->item_samples = shape->channelized ? shape->channels : 1;
    shape->hop = shape->channelized ? 1 : shape->channels;
    shape->margin = shape->channelized ? 0 : 4096;
    const size_t most = (size_t)(max_skew_samples / shape->item_samples);
    if (config->max_skew > most)
        return GD_REFUSE("max_skew is %zu; use up to %zu", config->max_skew, most);
    const int usual = (1 << 26) / GD_MAX(shape->inputs, 8) / shape->item_samples;
    shape->ring_items = (config->max_skew ? (int)config->max_skew : usual) +
                        shape->branch_taps * shape->hop + shape->margin;
    return GPUDSP_OK;
}

gpudsp_status gd_xcorr_shape_of(const gpudsp_xcorr_config* config, gd_xcorr_shape* shape)
{
    GD_TRY(gd_check_streams(config->input_type, 1, 1, GPUDSP_SEQUENTIAL));
    GD_TRY(check_counts(config));
    const int inputs = (int)config->ninputs, channels = (int)config->numchans;
    const bool one_sided =
        !config->channelized && gd_sample_floats(config->input_type) == 1;
    if (one_sided && config->shift)
        return GD_REFUSE("shift is set, but real input has one side; leave it unset");
    *shape = (gd_xcorr_shape){
        .inputs = inputs,
        .baselines = inputs * (inputs + 1) / 2,
        .channels = channels,
        .bins = one_sided ? channels / 2 + 1 : channels,
        .averages = (int64_t)config->averages,
        .channelized = config->channelized,
        .remove_dc = config->remove_dc,
        .continuum = config->continuum,
        .normalize = config->normalize,
        .shift = config->shift,
        .one_sided = one_sided,
        .type = config->input_type,
    };
    GD_TRY(gd_measurement_type_of(
        shape->type, config->output_type, true, &shape->output_type));
    shape->in_double = gd_in_double(shape->type, shape->output_type);
    GD_TRY(count_taps(config, shape));
    return size_rings(config, shape);
}

/* effex's filter: a sinc of unit gain under a periodic Hamming window. */
static gpudsp_status design(gd_pool* pool, const gd_xcorr_shape* shape, gd_reals* taps)
{
    const size_t n = (size_t)shape->n_taps;
    GD_TRY(gd_new_reals(pool, n, shape->in_double, taps));
    GD_TRY(gd_lowpass(0.5 / shape->channels, gd_kaiser(0.0), 1.0, n, *taps));
    for (size_t i = 0; n > 1 && i < n; i++) {
        const double window = 0.54 - 0.46 * cos(2.0 * M_PI * (double)i / (double)n);
        gd_set_real(*taps, i, gd_real_at(*taps, i) * window);
    }
    return GPUDSP_OK;
}

gpudsp_status gd_xcorr_taps_of(gd_pool* pool,
                               const gpudsp_xcorr_config* config,
                               const gd_xcorr_shape* shape,
                               gd_reals* reversed)
{
    const int n = shape->n_taps, padded = shape->branch_taps * shape->channels;
    GD_TRY(gd_new_reals(pool, (size_t)padded + 1, shape->in_double, reversed));
    gd_reals taps = gd_given(config->taps, config->taps_f64);
    GD_TRY(!taps.data
               ? design(pool, shape, &taps)
               : gd_copy_reals(pool, "taps", taps, (size_t)n, shape->in_double, &taps));
    for (int i = 0; i < n; i++)
        gd_set_real(*reversed, (size_t)(padded - 1 - i), gd_real_at(taps, (size_t)i));
    return GPUDSP_OK;
}

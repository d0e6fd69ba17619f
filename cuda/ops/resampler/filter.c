/* Checking a configuration, designing its taps, and dealing them out to branches. */
#include "ops/resampler/filter.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "dsp/lowpass.h"

#include <math.h>

enum { max_factor = 1 << 24, max_taps = 1 << 24, max_batch = 1 << 30 };

static gpudsp_status check_factor(const char* name, uint32_t factor, uint32_t other)
{
    if (factor == 0)
        return GD_REFUSE("%s is 0; use 1 or more", name);
    if (other > 0 && factor / gd_gcd(factor, other) > max_factor)
        return GD_REFUSE(
            "%s is %u; use at most %d, in lowest terms", name, factor, max_factor);
    return GPUDSP_OK;
}

static gpudsp_status check(const gpudsp_resampler_config* config)
{
    GD_TRY(check_factor("interpolation", config->interpolation, config->decimation));
    GD_TRY(check_factor("decimation", config->decimation, config->interpolation));
    GD_TRY(
        gd_check_streams(config->input_type, config->batch, max_batch, config->layout));
    if ((unsigned)config->align > GPUDSP_ALIGN_CENTERED)
        return GD_REFUSE("align is %d; use a gpudsp_alignment", (int)config->align);
    GD_TRY(gd_check_taps(
        config->taps, config->taps_f64, config->n_taps, max_taps, config->tap_type));
    if (config->n_taps == 0 &&
        !(config->fractional_bw >= 0.0 && config->fractional_bw < 0.5))
        return GD_REFUSE("fractional_bw is %g; use a value between 0 and 0.5",
                         config->fractional_bw);
    return GPUDSP_OK;
}

static gpudsp_status check_history(const gd_resampler_filter* filter, size_t histories)
{
    return gd_check_kept(
        "batch or vlen", histories, GD_DIVIDE_UP(filter->n_taps, filter->interpolation));
}

/*
 * GNU Radio's design: a Kaiser window of beta 7, and a transition from fractional_bw to
 * 0.5 of the lower rate. Its edges are floats, whose rounding decides the length.
 */
static gpudsp_status design(gd_pool* pool,
                            gd_resampler_filter* filter,
                            double fractional_bw,
                            size_t floats,
                            size_t histories)
{
    const double beta = 7.0, up = filter->interpolation;
    const float lower_rate = fminf((float)up / (float)filter->decimation, 1.0f);
    const float transition = lower_rate * (0.5f - (float)fractional_bw);
    const float cutoff = lower_rate / 2.0f - transition / 2.0f;
    const double length = (beta / 0.1102 + 8.7) * up / (22.0 * transition);
    if (!(length < max_taps))
        return GD_REFUSE(
            "the filter for %u/%u would have %.0f taps, and the limit is %d; "
            "use a simpler ratio, a lower fractional_bw or two stages",
            filter->interpolation,
            filter->decimation,
            length,
            max_taps);

    filter->n_taps = (size_t)length | 1;
    GD_TRY(check_history(filter, histories));
    GD_TRY(gd_new_reals(
        pool, filter->n_taps * floats, filter->shape.streams.in_double, &filter->taps));
    GD_TRY(gd_lowpass(cutoff / up, gd_kaiser(beta), up, filter->n_taps, filter->taps));
    for (size_t i = filter->n_taps; floats == 2 && i-- > 0;) {
        gd_set_real(filter->taps, 2 * i, gd_real_at(filter->taps, i));
        gd_set_real(filter->taps, 2 * i + 1, 0.0);
    }
    return GPUDSP_OK;
}

static size_t start_of(gpudsp_alignment align, size_t n_taps, size_t interpolation)
{
    if (align == GPUDSP_ALIGN_STOCK)
        return (n_taps - 1) / interpolation * interpolation;
    return align == GPUDSP_ALIGN_CENTERED ? (n_taps - 1) / 2 : 0;
}

static bool has_imaginary_parts(gd_reals taps, size_t n_taps)
{
    for (size_t i = 0; i < n_taps; i++)
        if (gd_real_at(taps, 2 * i + 1) != 0.0)
            return true;
    return false;
}

/* With a common factor in the ratio, only taps offset + i factor meet a sample. */
static gpudsp_status deal(gd_pool* pool,
                          gd_resampler_filter* filter,
                          size_t floats,
                          size_t factor,
                          size_t offset)
{
    gd_resampler_shape* shape = &filter->shape;
    const size_t up = (size_t)shape->up, kept = (size_t)gd_branch_floats(shape);
    const size_t used = GD_DIVIDE_UP(filter->n_taps - offset, factor);
    const size_t length = GD_DIVIDE_UP(used, up);
    shape->branch_taps = (int)length;
    shape->long_branches = (int)(used - (length - 1) * up);
    GD_TRY(gd_new_reals(
        pool, up * length * kept, shape->streams.in_double, &filter->branches));
    for (size_t n = 0; n < up; n++) {
        size_t k = length - 1;
        for (size_t i = n * (size_t)shape->down % up; i < used; i += up, k--)
            for (size_t part = 0; part < kept; part++)
                gd_set_real(
                    filter->branches,
                    (n * length + k) * kept + part,
                    gd_real_at(filter->taps, (offset + i * factor) * floats + part));
    }
    return GPUDSP_OK;
}

gpudsp_status gd_resampler_filter_make(gd_pool* pool,
                                       const gpudsp_resampler_config* config,
                                       bool keeps_history,
                                       gd_resampler_filter* filter)
{
    *filter = (gd_resampler_filter){ 0 };
    GD_TRY(check(config));
    const uint32_t common = (uint32_t)gd_gcd(config->interpolation, config->decimation);
    const gd_reals given = gd_given(config->taps, config->taps_f64);
    const uint32_t factor = given.data ? common : 1;
    const size_t floats = config->tap_type == GPUDSP_COMPLEX_TAPS ? 2 : 1;
    const bool real_input = gd_sample_floats(config->input_type) == 1;
    gd_resampler_shape* shape = &filter->shape;
    shape->up = (int)(config->interpolation / common);
    shape->down = (int)(config->decimation / common);
    GD_TRY(gd_output_type_of(config->input_type,
                             config->output_type,
                             floats == 2 || !real_input,
                             &shape->output_type));
    shape->streams = gd_streams_of(config->input_type, config->batch, config->layout);
    shape->streams.in_double = gd_in_double(config->input_type, shape->output_type);

    filter->interpolation = config->interpolation / common * factor;
    filter->decimation = config->decimation / common * factor;
    const size_t histories = keeps_history ? config->batch : 0;
    if (given.data) {
        filter->n_taps = config->n_taps;
        GD_TRY(check_history(filter, histories));
        GD_TRY(gd_copy_reals(pool,
                             "taps",
                             given,
                             filter->n_taps * floats,
                             shape->streams.in_double,
                             &filter->taps));
    } else {
        const double fractional_bw = config->fractional_bw ? config->fractional_bw : 0.4;
        GD_TRY(design(pool, filter, fractional_bw, floats, histories));
    }

    const size_t start = start_of(config->align, filter->n_taps, filter->interpolation);
    filter->start = (int64_t)(start / factor);
    filter->delay_samples =
        ((double)(filter->n_taps - 1) / 2.0 - (double)start) / filter->interpolation;
    /* Taps that are complex only in name would double the work. */
    shape->complex_taps =
        floats == 2 && (real_input || has_imaginary_parts(filter->taps, filter->n_taps));
    return deal(pool, filter, floats, factor, start % factor);
}

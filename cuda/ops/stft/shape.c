#include "ops/stft/shape.h"

#include "base/checks.h"
#include "base/samples.h"
#include "internal/window.h"

#include <math.h>

enum { max_points = 1 << 24, max_batch = 1 << 24 };

static gpudsp_status check_lengths(const gpudsp_stft_config* c)
{
    if (c->nperseg < 1 || c->nperseg > max_points)
        return GD_REFUSE("nperseg is %u; use 1 to %d", c->nperseg, max_points);
    if (c->noverlap >= (int)c->nperseg || c->noverlap < -max_points)
        return GD_REFUSE("noverlap is %d; use less than nperseg (%u), down to -%d",
                         c->noverlap,
                         c->nperseg,
                         max_points);
    if (c->nfft != 0 && (c->nfft < c->nperseg || c->nfft > max_points))
        return GD_REFUSE(
            "nfft is %u; use nperseg (%u) to %d", c->nfft, c->nperseg, max_points);
    if (c->window && c->window_f64)
        return GD_REFUSE("both window and window_f64 are given; leave one NULL");
    const bool is_given = c->window || c->window_f64;
    if (c->n_window != (is_given ? c->nperseg : 0))
        return GD_REFUSE("the window has %zu values%s; give nperseg (%u) of them",
                         c->n_window,
                         is_given ? "" : " at NULL",
                         c->nperseg);
    return GPUDSP_OK;
}

static gpudsp_status check_options(const gpudsp_stft_config* c)
{
    if ((unsigned)c->scaling > GPUDSP_SCALE_RAW)
        return GD_REFUSE("scaling is %d; use a gpudsp_scaling", (int)c->scaling);
    if ((unsigned)c->detrend > GPUDSP_DETREND_LINEAR)
        return GD_REFUSE("detrend is %d; use a gpudsp_detrend", (int)c->detrend);
    if ((unsigned)c->mode > GPUDSP_STFT_PHASE)
        return GD_REFUSE("mode is %d; use a gpudsp_stft_mode", (int)c->mode);
    if ((unsigned)c->window_type > GPUDSP_WINDOW_BOXCAR)
        return GD_REFUSE("window_type is %d; use a gpudsp_window_type",
                         (int)c->window_type);
    if (c->window_type == GPUDSP_WINDOW_BOXCAR && c->n_window > 0)
        return GD_REFUSE("window_type is boxcar, but values are given; leave those out");
    if (c->window_type == GPUDSP_WINDOW_COMPLEX &&
        (c->n_window == 0 || gd_sample_floats(c->input_type) == 1))
        return GD_REFUSE("window_type is complex; give its values, and complex input");
    if (!(c->samp_rate >= 0.0 && isfinite(c->samp_rate)))
        return GD_REFUSE("samp_rate is %g; use a positive rate in Hz", c->samp_rate);
    return GPUDSP_OK;
}

gpudsp_status
gd_stft_shape_of(const gpudsp_stft_config* c, bool is_inverse, gd_stft_shape* shape)
{
    GD_TRY(check_lengths(c));
    GD_TRY(gd_check_streams(c->input_type, c->batch, max_batch, c->layout));
    GD_TRY(check_options(c));
    GD_TRY(gd_check_kept("batch", c->batch, c->nperseg));
    const int nfft = (int)(c->nfft ? c->nfft : c->nperseg);
    const bool is_real =
        is_inverse ? !c->two_sided : gd_sample_floats(c->input_type) == 1;
    const bool one_sided = is_real && !c->two_sided;
    gpudsp_sample_type type;
    GD_TRY(c->mode == GPUDSP_STFT_COMPLEX
               ? gd_output_type_of(
                     c->input_type, c->output_type, !(is_inverse && is_real), &type)
               : gd_measurement_type_of(c->input_type, c->output_type, false, &type));
    const bool in_double = gd_in_double(c->input_type, type);
    const bool halved = is_real && nfft % 2 == 0 && !in_double;
    *shape = (gd_stft_shape){
        .nperseg = (int)c->nperseg,
        .hop = (int)c->nperseg - c->noverlap,
        .nfft = nfft,
        .bins = one_sided ? nfft / 2 + 1 : nfft,
        .is_real = is_real,
        .one_sided = one_sided,
        .halved = halved,
        .size = halved ? nfft / 2 : nfft,
        .streams = gd_streams_of(c->input_type, c->batch, c->layout),
        .output_type = type,
        .is_inverse = is_inverse,
        .window_parts = c->window_type == GPUDSP_WINDOW_COMPLEX ? 2 : 1,
        .detrend = c->detrend,
        .mode = c->mode,
    };
    shape->streams.in_double = in_double;
    return GPUDSP_OK;
}

gpudsp_status gd_stft_window_of(gd_pool* pool,
                                const gpudsp_stft_config* c,
                                const gd_stft_shape* shape,
                                gd_stft_window* window)
{
    const size_t parts = (size_t)shape->window_parts, count = parts * c->nperseg;
    const gd_reals given = gd_given(c->window, c->window_f64);
    GD_POOL_NEW(pool, window->values, count);
    double* values = window->values;
    if (!given.data) {
        const char* name = c->window_type == GPUDSP_WINDOW_BOXCAR ? "boxcar" : "hann";
        GD_TRY(gpudsp_internal_window(name, 0.0, true, count, values));
    }
    long double sums[2] = { 0 }, energy = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = given.data ? gd_real_at(given, i) : values[i];
        if (!isfinite(values[i]))
            return GD_REFUSE(
                "window[%zu] is %g; use finite values", i / parts, values[i]);
        sums[i % parts] += values[i];
        energy += (long double)values[i] * values[i];
    }
    if (energy == 0)
        return GD_REFUSE("the window is all zeros; use one that lets the signal through");
    const double rate = c->samp_rate > 0.0 ? c->samp_rate : 1.0;
    const long double gain = c->scaling == GPUDSP_SCALE_DENSITY ? sqrtl(rate * energy)
                             : c->scaling == GPUDSP_SCALE_RAW   ? 1
                                                              : hypotl(sums[0], sums[1]);
    if (gain == 0)
        return GD_REFUSE("the window sums to 0; use another, or scale as a density");
    window->root_scale = (double)(1 / gain);
    return GPUDSP_OK;
}

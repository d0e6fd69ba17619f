#include "ops/welch/shape.h"

#include "base/checks.h"
#include "base/error.h"

#include <math.h>

enum { max_points = 1 << 24, max_batch = 1 << 24 };
static const uint64_t max_averages = (uint64_t)1 << 40;

static gpudsp_status check_lengths(const gpudsp_welch_config* c)
{
    if (c->nperseg < 1 || c->nperseg > max_points)
        return GD_REFUSE("nperseg is %u; use 1 to %d", c->nperseg, max_points);
    if (c->noverlap >= c->nperseg)
        return GD_REFUSE(
            "noverlap is %u; use less than nperseg (%u)", c->noverlap, c->nperseg);
    if (c->nfft != 0 && (c->nfft < c->nperseg || c->nfft > max_points))
        return GD_REFUSE(
            "nfft is %u; use nperseg (%u) to %d", c->nfft, c->nperseg, max_points);
    if (c->averages < 1 || c->averages > max_averages)
        return GD_REFUSE("averages is %llu; use 1 to 2^40",
                         (unsigned long long)c->averages);
    if (c->window ? c->n_window != c->nperseg : c->n_window != 0)
        return GD_REFUSE("the window has %zu values%s; give nperseg (%u) of them",
                         c->n_window,
                         c->window ? "" : " at NULL",
                         c->nperseg);
    return GPUDSP_OK;
}

static gpudsp_status check_options(const gpudsp_welch_config* c, bool one_sided)
{
    if ((unsigned)c->scaling > GPUDSP_SCALE_RAW)
        return GD_REFUSE("scaling is %d; use a gpudsp_scaling", (int)c->scaling);
    if ((unsigned)c->mode > GPUDSP_AVERAGE_EXPONENTIAL)
        return GD_REFUSE("mode is %d; use a gpudsp_averaging", (int)c->mode);
    if ((unsigned)c->result > GPUDSP_WELCH_COHERENCE)
        return GD_REFUSE("result is %d; use a gpudsp_welch_result", (int)c->result);
    if (!(c->alpha >= 0.0 && c->alpha <= 1.0))
        return GD_REFUSE("alpha is %g; use a value above 0 and up to 1", c->alpha);
    if (c->result != GPUDSP_WELCH_POWER && (c->db || c->mode == GPUDSP_AVERAGE_MAX))
        return GD_REFUSE("%s is for the power of one input; leave it out",
                         c->db ? "db" : "the mode max");
    if (c->shift && one_sided)
        return GD_REFUSE("shift is for two-sided spectra; leave it out for real input");
    return GPUDSP_OK;
}

gpudsp_status gd_welch_shape_of(const gpudsp_welch_config* c, gd_welch_shape* shape)
{
    GD_TRY(check_lengths(c));
    GD_TRY(gd_check_streams(c->input_type, c->batch, max_batch, c->layout));
    const bool one_sided = gd_sample_floats(c->input_type) == 1 && !c->two_sided;
    GD_TRY(check_options(c, one_sided));
    const int nfft = (int)(c->nfft ? c->nfft : c->nperseg);
    GD_TRY(gd_check_kept("batch", c->batch, (size_t)nfft));
    *shape = (gd_welch_shape){
        .nperseg = (int)c->nperseg,
        .step = (int)(c->nperseg - c->noverlap),
        .nfft = nfft,
        .bins = one_sided ? nfft / 2 + 1 : nfft,
        .averages = (int64_t)c->averages,
        .mode = c->mode,
        .result = c->result,
        .detrend = c->detrend,
        .db = c->db,
        .shift = c->shift,
        .one_sided = one_sided,
        .streams = gd_streams_of(c->input_type, c->batch, c->layout),
    };
    return GPUDSP_OK;
}

static float hann(uint32_t i, uint32_t length)
{
    return length > 1 ? (float)(0.5 - 0.5 * cos(2.0 * M_PI * i / length)) : 1.0f;
}

gpudsp_status
gd_welch_weights_of(gd_pool* pool, const gpudsp_welch_config* c, gd_welch_weights* made)
{
    GD_POOL_NEW(pool, made->window, c->nperseg);
    double sum = 0.0, squares = 0.0;
    for (uint32_t i = 0; i < c->nperseg; i++) {
        const double value = made->window[i] =
            c->window ? c->window[i] : hann(i, c->nperseg);
        if (!isfinite(value))
            return GD_REFUSE("window[%u] is %g; use finite values", i, value);
        sum += value;
        squares += value * value;
    }
    if (squares == 0.0)
        return GD_REFUSE("the window is all zeros; use one that lets the signal through");
    if (sum == 0.0 && c->scaling == GPUDSP_SCALE_SPECTRUM)
        return GD_REFUSE("the window sums to 0; use another, or scale as a density");

    const double scales[] = {
        [GPUDSP_SCALE_DENSITY] = squares,
        [GPUDSP_SCALE_SPECTRUM] = sum * sum,
        [GPUDSP_SCALE_RAW] = 1.0,
    };
    const double alpha = c->alpha > 0.0 ? c->alpha : 0.1;
    made->scale = 1.0 / scales[c->scaling];
    made->per_hertz = c->scaling == GPUDSP_SCALE_DENSITY;
    made->decay = c->mode == GPUDSP_AVERAGE_EXPONENTIAL ? 1.0 - alpha : 1.0;
    return GPUDSP_OK;
}

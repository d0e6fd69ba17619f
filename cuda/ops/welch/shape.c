#include "ops/welch/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"

enum { max_points = 1 << 30, max_batch = 1 << 24 };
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
    return GPUDSP_OK;
}

static gpudsp_status check_window(const gpudsp_welch_config* c)
{
    const bool is_given = c->window || c->window_f64;
    if (c->window && c->window_f64)
        return GD_REFUSE("both window and window_f64 are given; leave one NULL");
    if ((unsigned)c->window_type > GPUDSP_WINDOW_BOXCAR)
        return GD_REFUSE("window_type is %d; use a gpudsp_window_type",
                         (int)c->window_type);
    if (c->window_type == GPUDSP_WINDOW_BOXCAR && is_given)
        return GD_REFUSE("window_type is boxcar, which takes no values; leave them out");
    if (c->window_type == GPUDSP_WINDOW_COMPLEX &&
        (!is_given || gd_sample_floats(c->input_type) == 1))
        return GD_REFUSE("window_type is complex; give its values, and complex input");
    if (is_given ? c->n_window != c->nperseg : c->n_window != 0)
        return GD_REFUSE("the window has %zu values%s; give nperseg (%u) of them",
                         c->n_window,
                         is_given ? "" : " at NULL",
                         c->nperseg);
    return GPUDSP_OK;
}

static gpudsp_status check_options(const gpudsp_welch_config* c, bool one_sided)
{
    if ((unsigned)c->scaling > GPUDSP_SCALE_RAW)
        return GD_REFUSE("scaling is %d; use a gpudsp_scaling", (int)c->scaling);
    if ((unsigned)c->mode > GPUDSP_AVERAGE_KURTOSIS)
        return GD_REFUSE("mode is %d; use a gpudsp_averaging", (int)c->mode);
    if ((unsigned)c->result > GPUDSP_WELCH_COHERENCE)
        return GD_REFUSE("result is %d; use a gpudsp_welch_result", (int)c->result);
    if (c->detrend > GPUDSP_DETREND_LINEAR)
        return GD_REFUSE("detrend is %d; use a gpudsp_detrend", (int)c->detrend);
    if (!(c->alpha >= 0.0 && c->alpha <= 1.0))
        return GD_REFUSE("alpha is %g; use a value above 0 and up to 1", c->alpha);
    if (c->result != GPUDSP_WELCH_POWER && (c->db || c->mode == GPUDSP_AVERAGE_MAX))
        return GD_REFUSE("%s is for the power of one input; leave it out",
                         c->db ? "db" : "the mode max");
    if (c->shift && one_sided)
        return GD_REFUSE("shift is for two-sided spectra; leave it out for real input");
    return GPUDSP_OK;
}

static gpudsp_status check_median(const gpudsp_welch_config* c, uint64_t nfft)
{
    if (c->result == GPUDSP_WELCH_COHERENCE)
        return GD_REFUSE("the mode median is for a power or a cross spectrum; use mean");
    const uint64_t each = nfft * GD_MAX(c->batch, 1);
    const uint64_t most = GD_MIN(((uint64_t)1 << 32) / each, (uint64_t)1 << 30);
    if (c->averages > most)
        return GD_REFUSE("averages is %llu; a median keeps %llu values of each segment, "
                         "so use 1 to %llu",
                         (unsigned long long)c->averages,
                         (unsigned long long)each,
                         (unsigned long long)most);
    return GPUDSP_OK;
}

static gpudsp_status check_kurtosis(const gpudsp_welch_config* c)
{
    if (c->result != GPUDSP_WELCH_POWER)
        return GD_REFUSE("the mode kurtosis is for the power of one input; leave it out");
    if (c->db)
        return GD_REFUSE("db is for a power, and a kurtosis is none; leave it out");
    if (c->averages < 2)
        return GD_REFUSE("averages is 1; a kurtosis needs 2 or more");
    const uint32_t most = c->nperseg - GD_DIVIDE_UP(c->nperseg, gd_welch_most_lags);
    if (c->noverlap > most)
        return GD_REFUSE(
            "noverlap is %u; for a kurtosis, use 0 to %u", c->noverlap, most);
    return GPUDSP_OK;
}

gpudsp_status gd_welch_shape_of(const gpudsp_welch_config* c, gd_welch_shape* shape)
{
    GD_TRY(check_lengths(c));
    GD_TRY(gd_check_streams(c->input_type, c->batch, max_batch, c->layout));
    GD_TRY(check_window(c));
    const bool one_sided = gd_sample_floats(c->input_type) == 1 && !c->two_sided;
    GD_TRY(check_options(c, one_sided));
    const int nfft = (int)(c->nfft ? c->nfft : c->nperseg);
    GD_TRY(gd_check_kept("batch", c->batch, (size_t)nfft));
    if (c->mode == GPUDSP_AVERAGE_MEDIAN)
        GD_TRY(check_median(c, (uint64_t)nfft));
    if (c->mode == GPUDSP_AVERAGE_KURTOSIS)
        GD_TRY(check_kurtosis(c));
    *shape = (gd_welch_shape){
        .nperseg = (int)c->nperseg,
        .step = (int)(c->nperseg - c->noverlap),
        .nfft = nfft,
        .bins = one_sided ? nfft / 2 + 1 : nfft,
        .averages = (int64_t)c->averages,
        .mode = c->mode,
        .result = c->result,
        .detrend = (gpudsp_detrend)c->detrend,
        .window_type = c->window_type,
        .db = c->db,
        .shift = c->shift,
        .one_sided = one_sided,
        .streams = gd_streams_of(c->input_type, c->batch, c->layout),
    };
    GD_TRY(gd_measurement_type_of(c->input_type,
                                  c->output_type,
                                  c->result == GPUDSP_WELCH_CROSS,
                                  &shape->output_type));
    shape->streams.in_double = gd_in_double(c->input_type, shape->output_type);
    return GPUDSP_OK;
}

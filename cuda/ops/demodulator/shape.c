#include "ops/demodulator/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"

#include <math.h>

enum { most_streams = 1 << 20, most_taps = 4096, most_interpolation = 128 };

static const double tone_hz = 700, pilot_hz = 19000;

typedef struct {
    const char* name;
    gd_detector detector;
    double deviation_hz, deemphasis_s;
    double bandwidth_hz; /* 0: as much as the rates allow */
    double edge;         /* the width of the filter's edge, over the flat band's top */
    double high_pass_hz;
} mode;

static const mode modes[] = {
    [GPUDSP_MODE_FM] = { "fm", gd_detect_angle, 5e3, 0, 0, 0.5, 0 },
    [GPUDSP_MODE_NFM] = { "nfm", gd_detect_angle, 5e3, 75e-6, 3e3, 2.0 / 3, 30 },
    [GPUDSP_MODE_WFM] = { "wfm", gd_detect_angle, 75e3, 75e-6, 15e3, 0.265, 10 },
    [GPUDSP_MODE_AM] = { "am", gd_detect_envelope, 0, 0, 5e3, 0.5, 30 },
    [GPUDSP_MODE_USB] = { "usb", gd_detect_sideband, 0, 0, 3e3, 0.5, 0 },
    [GPUDSP_MODE_LSB] = { "lsb", gd_detect_sideband, 0, 0, 3e3, 0.5, 0 },
    [GPUDSP_MODE_CW] = { "cw", gd_detect_tone, 0, 0, 500, 1.2, 0 },
};

/* Rounded up, so that an output which should fall on a sample is not just before it. */
static gd_place step_of(double samp_rate, double audio_rate_hz)
{
    int above, below;
    const gd_place top = (gd_place)ldexp(frexp(samp_rate, &above), 53),
                   bottom = (gd_place)ldexp(frexp(audio_rate_hz, &below), 53);
    return GD_DIVIDE_UP(top << (64 + above - below), bottom);
}

gpudsp_status gd_demod_check_squelch(const double* squelch_db, size_t n, size_t batch)
{
    if (!squelch_db)
        return GD_REFUSE("squelch_db is NULL; give levels, or a count of 0 in a config");
    if (n != 1 && batch == 1)
        return GD_REFUSE("squelch_db has %zu values; use 1, for the one stream", n);
    if (n != 1 && n != batch)
        return GD_REFUSE(
            "squelch_db has %zu values; use 1, or %zu, which is one a stream", n, batch);
    for (size_t i = 0; i < n; i++)
        if (!isinf(squelch_db[i]) && !(fabs(squelch_db[i]) <= 300))
            return GD_REFUSE("squelch_db is %g; use -300 to 300, or -inf for no squelch",
                             squelch_db[i]);
    return GPUDSP_OK;
}

static gpudsp_status check_range(const char* name, double value, double low, double high)
{
    return value >= low && value <= high
               ? GPUDSP_OK
               : GD_REFUSE("%s is %.10g; use %.10g to %.10g", name, value, low, high);
}

/* For a field in which 0 asks for the default, and -1 for 0. */
static double meant_by(double field, double usual)
{
    return field == 0 ? usual : field == -1 ? 0 : field;
}

/* Puts the mode's defaults into the config. */
static gpudsp_status check_rates(gpudsp_demodulator_config* c)
{
    const bool is_bare = c->mode == GPUDSP_MODE_FM;
    GD_TRY(check_range("samp_rate", c->samp_rate, is_bare ? 1e-6 : 500, 1e12));
    if (c->stereo && !(c->samp_rate >= 120e3 && c->samp_rate <= 1024e3))
        return GD_REFUSE("samp_rate is %.10g; for stereo, use 120000 to 1024000",
                         c->samp_rate);
    if (c->audio_rate_hz == 0)
        c->audio_rate_hz = c->samp_rate;
    const double least = c->stereo                   ? 8000
                         : is_bare                   ? 0
                         : c->mode == GPUDSP_MODE_CW ? 3000
                                                     : 500;
    return check_range("audio_rate_hz",
                       c->audio_rate_hz,
                       fmax(least, c->samp_rate / 200),
                       c->samp_rate * most_interpolation);
}

/* Likewise. */
static gpudsp_status check_modulation(gpudsp_demodulator_config* c, const mode* m)
{
    if (c->deviation_hz == 0)
        c->deviation_hz = m->deviation_hz;
    c->deemphasis_s = meant_by(c->deemphasis_s, m->deemphasis_s);
    if (m->detector == gd_detect_angle) {
        GD_TRY(check_range("deviation_hz", c->deviation_hz, c->samp_rate * 1e-9, 1e12));
        return check_range("deemphasis_s", c->deemphasis_s, 0, 0.002);
    }
    if (c->deviation_hz != 0 || c->deemphasis_s != 0)
        return GD_REFUSE("%s is %g, but mode is %s; leave it out, or use fm, nfm or wfm",
                         c->deviation_hz != 0 ? "deviation_hz" : "deemphasis_s",
                         c->deviation_hz != 0 ? c->deviation_hz : c->deemphasis_s,
                         m->name);
    return GPUDSP_OK;
}

/* The flat band's upper end, which for CW is before the move to the tone. */
static gpudsp_status
find_top_hz(const gpudsp_demodulator_config* c, const mode* m, double* top_hz)
{
    const double sides = m->detector == gd_detect_tone ? 2 : 1;
    double most = sides * 0.4 * fmin(c->samp_rate, c->audio_rate_hz);
    if (c->mode == GPUDSP_MODE_WFM) /* the pilot is next */
        most = fmin(most, m->bandwidth_hz);
    if (c->mode == GPUDSP_MODE_CW) /* more would fold over at 0 Hz */
        most = fmin(most, 800);
    if (c->audio_bandwidth_hz != 0) {
        GD_TRY(
            check_range("audio_bandwidth_hz", c->audio_bandwidth_hz, most / 1e3, most));
        most = c->audio_bandwidth_hz;
    } else if (m->bandwidth_hz != 0) {
        most = fmin(most, m->bandwidth_hz);
    }
    *top_hz = most / sides;
    return GPUDSP_OK;
}

/* By Chebyshev's bound on a polynomial that follows a tone for one sample. */
static int terms_for(double cycles, double most_error)
{
    int terms = 0;
    double error = 2;
    while (error > most_error)
        error *= M_PI * cycles / 2 / ++terms;
    return GD_MAX(terms, 3);
}

static gpudsp_status
size_filter(const gpudsp_demodulator_config* c, const mode* m, gd_demod_shape* s)
{
    const double rate = c->samp_rate;
    double top;
    GD_TRY(find_top_hz(c, m, &top));
    /* What the edge lets through may alias, but only to above the flat band. */
    double edge = fmin(m->edge * top, fmin(rate, c->audio_rate_hz) - 2 * top);
    if (m->detector == gd_detect_sideband)
        edge = fmin(edge, 600);
    /* The filter is 0.08 dB down `inside` before its cutoff, and 59 dB down `outside`
     * after it. Both are in cycles over half its length. */
    const double inside = 0.79, outside = 0.905, half_per_hz = (inside + outside) / edge;
    const double high = (top + inside / half_per_hz) / rate;
    s->cutoff_cycles = high;
    if (m->detector == gd_detect_sideband) { /* the lower edge is centred on 0 Hz */
        const double low = (edge / 2 - inside / half_per_hz) / rate;
        s->cutoff_cycles = (high - low) / 2;
        s->centre_cycles = (c->mode == GPUDSP_MODE_USB ? 1 : -1) * (high + low) / 2;
    }
    const double half = ceil(half_per_hz * rate);
    const int most_half = most_taps / 2 / s->channels;
    if (half > most_half)
        return GD_REFUSE(
            "samp_rate is %.10g; for this audio band, first tune or resample "
            "to at most %.0f",
            rate,
            floor(most_half / half_per_hz));
    const bool needs_filter = c->mode != GPUDSP_MODE_FM || c->audio_rate_hz != rate ||
                              c->audio_bandwidth_hz != 0 || s->has_deemphasis;
    s->after = needs_filter ? (int)half : 0;
    s->before = needs_filter ? s->after - 1 : 0;
    s->tap_pitch = GD_ROUND_UP(gd_demod_n_taps(s), gd_lanes);
    /* In float, a tone at the flat band's top is right to 74 dB. In double each tap is
     * right, out to the end of the edge. */
    s->terms = (uint64_t)s->step == 0 ? 1
               : s->streams.in_double ? terms_for((top + edge) / rate, 1e-16)
                                      : terms_for(top / rate, 2e-4);
    s->filter_gain =
        m->detector == gd_detect_angle ? rate / (2 * M_PI * c->deviation_hz) : 1;
    s->deemphasis_samples = c->deemphasis_s * rate;
    return GPUDSP_OK;
}

static int frame_size_for(const gpudsp_demodulator_config* c)
{
    const double least = c->audio_rate_hz * fmax(0.005, 1 / c->samp_rate);
    int size = gd_demod_own;
    while (size < least && size < 32 * gd_demod_own)
        size *= 2;
    return size;
}

gpudsp_status gd_demod_shape_of(const gpudsp_demodulator_config* given, gd_demod_shape* s)
{
    gpudsp_demodulator_config c = *given;
    GD_TRY(gd_check_streams(c.input_type, c.batch, most_streams, c.layout));
    if (!gpudsp_internal_sample_is_complex(c.input_type))
        return GD_REFUSE("the input is real; use complex samples, as a tuner gives");
    if ((unsigned)c.mode >= GD_COUNT(modes))
        return GD_REFUSE("mode is %d; use a gpudsp_demodulation", (int)c.mode);
    const mode* m = &modes[c.mode];
    if (c.stereo && c.mode != GPUDSP_MODE_WFM)
        return GD_REFUSE("stereo is set, but mode is %s; use wfm", m->name);
    GD_TRY(check_rates(&c));
    GD_TRY(check_modulation(&c, m));
    c.squelch_hysteresis_db = meant_by(c.squelch_hysteresis_db, 3);
    c.squelch_hang_s = meant_by(c.squelch_hang_s, 0.25);
    GD_TRY(check_range("squelch_hysteresis_db", c.squelch_hysteresis_db, 0, 60));
    GD_TRY(check_range("squelch_hang_s", c.squelch_hang_s, 0, 3600));

    const bool is_pair =
        m->detector == gd_detect_sideband || m->detector == gd_detect_tone;
    *s = (gd_demod_shape){
        .streams = gd_streams_of(c.input_type, c.batch, c.layout),
        .detector = c.stereo ? gd_detect_stereo : m->detector,
        .rows = c.stereo || is_pair ? 2 : 1,
        .channels = c.stereo ? 2 : 1,
        .has_deemphasis = c.deemphasis_s > 0,
        .has_high_pass = m->high_pass_hz > 0,
        .has_agc = !c.no_agc && m->detector != gd_detect_angle,
        .frame_size = frame_size_for(&c),
        .step = step_of(c.samp_rate, c.audio_rate_hz),
        .turn_step = m->detector == gd_detect_tone
                         ? (uint64_t)step_of(tone_hz, c.audio_rate_hz)
                         : 0,
        .config = c,
        .high_pass_hz = m->high_pass_hz,
        .pilot_hop = c.stereo ? (int)ceil(c.samp_rate / 1000) : 0,
        .pilot_cycles = pilot_hz / c.samp_rate,
    };
    if (c.squelch_db || c.n_squelch_db)
        GD_TRY(gd_demod_check_squelch(
            c.squelch_db, c.n_squelch_db, (size_t)s->streams.batch));
    s->config.squelch_db = NULL;
    GD_TRY(gd_output_type_of(c.input_type, c.output_type, false, &s->output_type));
    s->streams.in_double = gd_in_double(c.input_type, s->output_type);
    return size_filter(&c, m, s);
}

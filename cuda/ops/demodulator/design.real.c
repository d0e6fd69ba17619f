/*
 * The demodulator's filters and settings.
 *
 * De-emphasis is the analogue response exp(-t / tau) / tau. That is its first audio
 * period again and again, each time smaller by the pole exp(-period / tau). So the filter
 * takes in that one period, and the pole does the rest. This holds at any rate, where a
 * bilinear transform bends the response or is unstable.
 */
#include "dsp/lowpass.h"
#include "ops/demodulator/shape.h"

#include <math.h>

enum { in_double = sizeof(gd_real) == 8 };
enum { most_terms = 20, most_taps = 4096, most_steps = 512 };

static const double agc_release_db_per_s = 30;

/* exp(-t / tau) over one audio period, as weights `stride` time constants apart. */
typedef struct {
    int steps;
    double stride, weights[most_steps + 1];
} decay;

/*
 * Romberg's rule, to some scale: trapezoids with steps of 1, 2, 4 ... strides, in the
 * shares that cancel their errors. Its first level is Simpson's, which is enough for
 * float.
 */
static decay decay_of(const gd_demod_shape* s)
{
    enum { levels = in_double ? 6 : 1, longest = in_double ? 36 : 12 };
    const double length =
        fmin(ldexp((double)s->step, -64) / s->deemphasis_samples, longest);
    decay d = { .steps = 64 };
    while (in_double && d.steps < 14 * length)
        d.steps *= 2;
    d.stride = length / d.steps;
    double shares[levels + 1] = { 1 };
    for (int level = 1; level <= levels; level++)
        for (int j = level; j >= 0; j--)
            shares[j] = ldexp(shares[j], 2 * level) - (j ? shares[j - 1] : 0);
    for (int i = 0; i <= d.steps; i++) {
        for (int j = 0; j <= levels && i % (1 << j) == 0; j++)
            d.weights[i] += ldexp(shares[j], i % d.steps ? j : j - 1);
        d.weights[i] *= exp(-i * d.stride);
    }
    return d;
}

static double sinc(double cycles)
{
    return cycles == 0 ? 1 : sin(M_PI * cycles) / (M_PI * cycles);
}

/* The ideal low-pass, t samples after an impulse, to some scale. */
static double response(const gd_demod_shape* s, const decay* d, double t)
{
    const double tau = s->deemphasis_samples, width = 2 * s->cutoff_cycles;
    if (!s->has_deemphasis)
        return sinc(width * t);
    double sum = 0;
    for (int i = 0; i <= d->steps; i++)
        sum += d->weights[i] * sinc(width * (t - i * d->stride * tau));
    return sum;
}

static double windowed(const gd_demod_shape* s, const decay* d, double t)
{
    const gd_window window = gd_kaiser(gd_kaiser_beta(60));
    return s->after ? response(s, d, t) * gd_window_at(&window, t / s->after) : 1;
}

/* The polynomial that is 1 at one of the nodes, and 0 at the others. */
static void lagrange(const double* nodes, int terms, int one, double* polynomial)
{
    polynomial[0] = 1;
    for (int i = 0, degree = 0; i < terms; i++) {
        if (i == one)
            continue;
        polynomial[++degree] = 0;
        for (int j = degree; j >= 0; j--)
            polynomial[j] = ((j ? polynomial[j - 1] : 0) - nodes[i] * polynomial[j]) /
                            (nodes[one] - nodes[i]);
    }
}

/* A sideband is the real part of a complex filter's output, so I and Q get its two parts.
 */
static double weight_of_row(const gd_demod_shape* s, int row, double t)
{
    const double angle = 2 * M_PI * s->centre_cycles * t;
    return s->detector != gd_detect_sideband ? 1 : row == 0 ? cos(angle) : -sin(angle);
}

static double value_at(const gd_demod_shape* s, const gd_real* tap, double node)
{
    double value = 0;
    for (int j = s->terms - 1; j >= 0; j--)
        value = value * node + tap[(ptrdiff_t)j * s->tap_pitch];
    return value;
}

/*
 * The polynomials are exact at Chebyshev's nodes, and there the gain at 0 Hz is too.
 * Adding up Lagrange's for many nodes loses digits, which a second pass mends.
 */
static void design_taps(const gd_demod_shape* s, bool mends, gd_real* taps)
{
    const decay d = s->has_deemphasis ? decay_of(s) : (decay){ 0 };
    double nodes[most_terms], polynomial[most_terms], low_pass[most_taps];
    for (int i = 0; i < s->terms; i++)
        nodes[i] = s->terms == 1 ? -0.5 : cos(M_PI * (i + 0.5) / s->terms) / 2;
    for (int i = 0; i < s->terms; i++) {
        const int n_taps = gd_demod_n_taps(s);
        const double oldest = s->before + nodes[i] + 0.5;
        double sum = 0;
        for (int k = 0; k < n_taps; k++)
            sum += low_pass[k] = windowed(s, &d, oldest - k);
        lagrange(nodes, s->terms, i, polynomial);
        for (int row = 0; row < s->rows; row++)
            for (int k = 0; k < n_taps; k++) {
                gd_real* terms = taps + (ptrdiff_t)row * s->terms * s->tap_pitch + k;
                double tap = low_pass[k] / sum * s->filter_gain *
                             weight_of_row(s, row, oldest - k);
                if (mends)
                    tap -= value_at(s, terms, nodes[i]);
                for (int j = 0; j < s->terms; j++)
                    terms[(ptrdiff_t)j * s->tap_pitch] += (gd_real)(tap * polynomial[j]);
            }
    }
}

static void design_hann(const gd_demod_shape* s, gd_real* weights)
{
    for (int i = 0; i < s->frame_size; i++)
        weights[i] =
            (gd_real)((1 - cos(2 * M_PI * (i + 0.5) / s->frame_size)) / s->frame_size);
}

/*
 * A Hann window of two hops on the pilot's tone. A product with it measures the pilot,
 * and those measurements times the same taps add up to the pilot alone, as an analytic
 * signal. That needs no loop to lock, so any part of a stream can be decoded by itself.
 */
static void design_pilot(const gd_demod_shape* s, gd_real* taps)
{
    for (int i = -s->pilot_hop; i < s->pilot_hop; i++) {
        const double hann = 0.5 + 0.5 * cos(M_PI * i / s->pilot_hop);
        const double size = hann * sqrt(2.0 / s->pilot_hop);
        taps[s->pilot_hop + i] = (gd_real)(size * cos(2 * M_PI * s->pilot_cycles * i));
        taps[3 * s->pilot_hop + i] =
            (gd_real)(size * sin(2 * M_PI * s->pilot_cycles * i));
    }
}

static gd_demod_settings settings_for(const gd_demod_shape* s)
{
    const gpudsp_demodulator_config* c = &s->config;
    const bool is_fm = s->detector == gd_detect_angle || s->detector == gd_detect_stereo;
    const double period_s = 1 / c->audio_rate_hz;
    /* The logarithms are of the poles as rounded, which are the ones that are run. */
    const gd_real treble =
        s->has_deemphasis ? (gd_real)exp(-fmin(period_s / c->deemphasis_s, 40)) : 0;
    const gd_real drift = (gd_real)exp(-2 * M_PI * s->high_pass_hz * period_s);
    double gain = s->has_agc || s->has_high_pass ? 0.9 : 1;
    if (!is_fm && !s->has_agc)
        gain = 1;
    /* The difference of the two poles is de-emphasis and then the high-pass, but for
     * this. */
    if (s->has_high_pass)
        gain *= (1.0 + drift) / 2 * (1.0 - treble) / ((double)drift - treble);
    /* A difference of angles is a mean over one sample, which weakens the subcarrier. */
    const double droop_rad = M_PI * 2 * s->pilot_cycles;
    return (gd_demod_settings){
        .treble_pole = treble,
        .drift_pole = drift,
        .treble_decay = s->has_deemphasis ? (gd_real)log2((double)treble) : 0,
        .drift_decay = (gd_real)log2((double)drift),
        .level_decay = (gd_real)(-agc_release_db_per_s / 20 * log2(10) * period_s),
        .gain = (gd_real)gain,
        .hysteresis = (gd_real)pow(10, -c->squelch_hysteresis_db / 10),
        .hang_frames = (int)fmin(c->squelch_hang_s / period_s / s->frame_size + 0.5, 1e9),
        .full_pilot =
            (gd_real)(2 * M_PI * 4000 / c->samp_rate), /* stations send 6750 Hz */
        .difference_gain = c->stereo ? (gd_real)(4 * droop_rad / sin(droop_rad)) : 0,
    };
}

gpudsp_status GD_REAL(gd_demod_design)(const gd_demod_shape* s,
                                       gd_pool* pool,
                                       gd_pool* setup,
                                       gd_demod_arguments* a,
                                       const void** host_taps)
{
    _Static_assert(sizeof a->settings <= sizeof a->room_for_settings, "one layout");
    a->settings = settings_for(s);
    const size_t hann_at = (size_t)s->rows * (size_t)s->terms * (size_t)s->tap_pitch;
    const size_t pilot_at = hann_at + (size_t)s->frame_size;
    const size_t count = pilot_at + 4 * (size_t)s->pilot_hop;
    gd_real* table;
    GD_POOL_NEW(setup, table, count);
    *host_taps = table;
    design_taps(s, false, table);
    if (in_double && s->terms > 1)
        design_taps(s, true, table);
    design_hann(s, table + hann_at);
    design_pilot(s, table + pilot_at);
    GD_TRY(gd_upload_table(pool, table, count * sizeof *table, (void**)&a->taps));
    a->hann = a->taps + hann_at;
    a->pilot_taps = a->taps + pilot_at;
    return GPUDSP_OK;
}

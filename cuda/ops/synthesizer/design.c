/*
 * Finds a filter g that undoes the channelizer's filter h.
 *
 * Here time is in spans of M samples, frequency is in channel spacings, and frames come
 * at a rate of R. Summed over all channels, an output sample is made only of the input
 * samples that lie whole spans from it. So the input comes back if, for every t,
 *
 *     sum_m h(p - t - m / R) g(t + m / R) / R  =  1 for p = 0, and 0 for other whole p
 *
 * g = h will not do, since the gains of two neighbouring channels do not add up to 1
 * between them. But the equations are linear in g and do not depend on M. So g is written
 * as smooth pulses on knots half a span apart, and the knots are fitted by least squares
 * to those equations and to a stop band. The filter grows until the fit is good enough.
 */
#include "ops/synthesizer/design.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/lowpass.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    most_knots = gd_synthesis_most_spans + 1,
    offsets = 4, /* values of t in a frame, over which the error goes round only once */
    most_frames = 2 * gd_synthesis_most_spans + 3,
};

static const double pass_edge = 0.4, stop_edge = 0.6;

/* A windowed sinc, as a function of time. */
typedef struct {
    double cutoff, half_length, scale;
    gd_window window;
} sinc;

static double sinc_at(const sinc* s, double t)
{
    if (fabs(t) > s->half_length)
        return 0.0;
    const double angle = 2.0 * M_PI * s->cutoff * t;
    return s->scale * (t != 0.0 ? sin(angle) / angle : 1.0) *
           gd_window_at(&s->window, t / s->half_length);
}

/* h, with the area of 1 that its taps have. 64 points a span give that area as well as
 * any more would. */
static sinc analysis_of(const gd_channel_filter* filter)
{
    const double channels = (double)filter->channels;
    sinc h = { .cutoff = gd_channel_filter_cutoff(filter) * channels,
               .half_length = (double)(filter->n_taps - 1) / 2.0 / channels,
               .scale = 1.0,
               .window = gd_kaiser(filter->beta) };
    const size_t each = GD_MIN(filter->channels, 64);
    const size_t points = filter->n_taps / filter->channels * each;
    double sum = 0.0;
    for (size_t i = 0; i < points; i++)
        sum += sinc_at(&h, ((double)i - (double)(points - 1) / 2.0) / (double)each);
    h.scale = (double)each / sum;
    return h;
}

/* The pulse passes the knots' spectrum up to the stop edge, and not its image about 1.
 * Its half length is a whole number of knots. */
static sinc pulse_of(const gd_channel_filter* filter)
{
    const double beta = filter->beta + 1.0;
    sinc pulse = { .cutoff = 1.0,
                   .half_length =
                       ceil(gd_kaiser_half_lobe(beta) / (1.0 - stop_edge)) / 2.0,
                   .window = gd_kaiser(beta) };
    pulse.scale = 1.0 / gd_window_at(&pulse.window, 0.0);
    return pulse;
}

/* Least squares, an equation at a time. Each row ends with its right-hand side. */
typedef struct {
    int unknowns;
    double triangle[most_knots][most_knots + 1];
    double squared_error;
    double pulses[most_frames][most_knots]; /* of each pair of knots, at each frame */
} fit;

/* Givens rotations fold the row into the triangle. What is left of it is error. */
static void add_equation(fit* f, double* row)
{
    for (int i = 0; i < f->unknowns; i++) {
        if (row[i] == 0.0)
            continue;
        double* kept = f->triangle[i];
        const double length = hypot(kept[i], row[i]);
        const double c = kept[i] / length, s = row[i] / length;
        for (int j = i; j <= f->unknowns; j++) {
            const double turned = c * kept[j] + s * row[j];
            row[j] = c * row[j] - s * kept[j];
            kept[j] = turned;
        }
    }
    f->squared_error += row[f->unknowns] * row[f->unknowns];
}

static void solve(const fit* f, double* x)
{
    for (int i = f->unknowns; i-- > 0;) {
        x[i] = f->triangle[i][f->unknowns];
        for (int j = i + 1; j < f->unknowns; j++)
            x[i] -= f->triangle[i][j] * x[j];
        x[i] /= f->triangle[i][i];
    }
}

/* Weighted so that their squared error is the share of a white input's power that comes
 * back wrong. Symmetry gives those of negative p. */
static void ask_for_the_input(
    fit* f, const sinc* h, const sinc* pulse, int spans, double rate, double t)
{
    const int middle = (int)(spans * rate / 2.0) + 1, frames = 2 * middle + 1;
    for (int m = 0; m < frames; m++) {
        const double at = t + (m - middle) / rate;
        for (int j = 0; j < f->unknowns; j++)
            f->pulses[m][j] =
                sinc_at(pulse, at - j / 2.0) + (j ? sinc_at(pulse, at + j / 2.0) : 0.0);
    }
    for (int p = 0; p <= (int)(spans / 2.0 + h->half_length); p++) {
        const double weight = sqrt((p ? 2.0 : 1.0) / offsets);
        double row[most_knots + 1] = { 0 };
        for (int m = 0; m < frames; m++) {
            const double tap = weight * sinc_at(h, p - t - (m - middle) / rate) / rate;
            for (int j = 0; tap != 0.0 && j < f->unknowns; j++)
                row[j] += tap * f->pulses[m][j];
        }
        row[f->unknowns] = p ? 0.0 : weight;
        add_equation(f, row);
    }
}

/* At four frequencies to each ripple. The pulse sees to all above 1. */
static void ask_for_a_stop_band(fit* f, int spans)
{
    const int steps = (int)ceil(4 * spans * (1.0 - stop_edge));
    for (int i = 0; i <= steps; i++) {
        const double frequency = stop_edge + (1.0 - stop_edge) * i / steps;
        double row[most_knots + 1] = { 0.5 };
        for (int j = 1; j < f->unknowns; j++)
            row[j] = cos(M_PI * j * frequency);
        add_equation(f, row);
    }
}

/* Of the knots that fit about equally well, this picks the smallest. */
static void ask_for_small_knots(fit* f, double weight)
{
    for (int j = 0; j < f->unknowns; j++) {
        double row[most_knots + 1] = { 0 };
        row[j] = weight;
        add_equation(f, row);
    }
}

/* Fits a filter of so many spans, and returns how far down its errors are, in dB. */
static double fit_knots(fit* f, gd_synthesis_filter* filter, int spans)
{
    /* At twice the spacing, no alias of what h passes reaches what g passes. A higher
     * rate changes nothing, and nor does the wider h that it allows. */
    gd_channel_filter analysis = filter->analysis;
    analysis.passband = fmin(analysis.passband, 0.9);
    const double rate =
        fmin((double)analysis.channels / (double)filter->interpolation, 2.0);
    const sinc h = analysis_of(&analysis), pulse = pulse_of(&analysis);
    memset(f, 0, sizeof *f);
    f->unknowns = filter->n_knots = spans + 1 - (int)(2.0 * pulse.half_length);
    for (int i = 0; i < offsets; i++)
        ask_for_the_input(f, &h, &pulse, spans, rate, i / (offsets * rate));
    ask_for_a_stop_band(f, spans);
    ask_for_small_knots(f, 0.1 * pow(10.0, -analysis.atten_db / 20.0));
    solve(f, filter->knots);
    return -10.0 * log10(f->squared_error);
}

/*
 * A channel comes back in phase only if the delays of h and g add up to whole spans. So g
 * has two taps more than h, and grows by an even number of spans.
 */
gpudsp_status gd_synthesis_filter_of(uint32_t channels,
                                     uint32_t interpolation,
                                     double atten_db,
                                     double passband,
                                     gd_synthesis_filter* filter)
{
    gd_channel_filter* analysis = &filter->analysis;
    GD_TRY(gd_channel_filter_of(channels, interpolation, atten_db, passband, analysis));
    filter->interpolation = interpolation;
    filter->n_knots = 0;
    filter->n_taps = channels == 1 ? 1 : analysis->n_taps + 2;
    if (interpolation == channels)
        return GPUDSP_OK;
    if (analysis->passband < pass_edge)
        return GD_REFUSE(
            "passband is %g, which loses what lies between the channels; use "
            "%g or more",
            passband,
            pass_edge);

    fit* f;
    GD_NEW(f, 1);
    const double wanted_db =
        analysis->atten_db + 1.0; /* for peaks between the equations */
    int spans = (int)(analysis->n_taps / channels);
    double reached_db = fit_knots(f, filter, spans);
    while (reached_db < wanted_db && spans + 2 <= gd_synthesis_most_spans) {
        /* No two spans gain more than about 6 dB. */
        const int pairs =
            GD_MAX((int)((wanted_db - reached_db) / 6.0), GD_MAX(spans / 32, 1));
        spans += 2 * GD_MIN(pairs, (gd_synthesis_most_spans - spans) / 2);
        reached_db = fit_knots(f, filter, spans);
    }
    free(f);
    filter->n_taps = (size_t)spans * channels + 2;
    if (reached_db < wanted_db)
        return GD_REFUSE(
            "atten is %g, but channels that are oversampled by only %g can be "
            "joined to just %.0f dB; oversample by 8/7 or more, or give taps",
            analysis->atten_db,
            (double)channels / interpolation,
            floor(reached_db - 1.0));
    return GPUDSP_OK;
}

gpudsp_status gd_synthesis_filter_taps(const gd_synthesis_filter* filter, gd_reals taps)
{
    const double gain = (double)filter->interpolation;
    if (filter->n_knots == 0) {
        gd_channel_filter longer = filter->analysis;
        longer.n_taps = filter->n_taps;
        return gd_channel_filter_taps(&longer, gain, taps);
    }
    /* Counted in half samples, every tap and every knot is at a whole number. */
    const sinc pulse = pulse_of(&filter->analysis);
    const int64_t channels = (int64_t)filter->analysis.channels,
                  reach = (int64_t)(2.0 * pulse.half_length), last = filter->n_knots - 1;
    double* table;
    GD_NEW(table, (size_t)(reach * channels + 1));
    for (int64_t i = 0; i <= reach * channels; i++)
        table[i] = sinc_at(&pulse, (double)i / 2.0 / (double)channels);
    for (size_t i = 0; i < (filter->n_taps + 1) / 2; i++) {
        const int64_t at = (int64_t)(filter->n_taps - 1 - 2 * i), near = at / channels;
        double sum = 0.0;
        for (int64_t j = GD_MAX(near - reach, -last); j <= GD_MIN(near + reach, last);
             j++) {
            const int64_t distance = llabs(at - j * channels);
            if (distance <= reach * channels)
                sum += filter->knots[llabs(j)] * table[distance];
        }
        gd_set_real(taps, i, sum * gain / (double)channels);
        gd_set_real(taps, filter->n_taps - 1 - i, gd_real_at(taps, i));
    }
    free(table);
    return GPUDSP_OK;
}

/*
 * Designs the filter of docs/maths.md. The pulse is a Kaiser window, which stops the
 * images of the cells in the fewest taps, but droops. The sharp taps undo the droop: with
 * them, the two filters together equal a windowed sinc at every cell.
 */
#include "ops/arb_resampler/filter.h"

#include "base/checks.h"
#include "base/integers.h"
#include "dsp/lowpass.h"

#include <math.h>
#include <string.h>

enum { most_given = 1 << 22, most_branches = 1 << 16, widest = gd_arb_widest_pulse };
/* Past the last two, rounding would be as large as what the filter lets through. */
static const double least_atten = 40.0, most_in_float = 130.0, most_in_double = 260.0;
/* Where the pulse's main lobe ends, in cycles a cell. The nearest image of the band is
 * then as low as its side lobes: 100.2 dB down with 6 cells. */
static const double pulse_lobe_cycles = 0.732;

/* At so many cells from its middle. It is 0 at its ends, so that the pulse has no step.
 */
static double window_at(int width, double cells)
{
    const gd_window window = gd_kaiser(M_PI * pulse_lobe_cycles * width);
    const double x = 2.0 * cells / width;
    return fabs(x) < 1.0 - 1e-9 ? gd_window_at(&window, x) : 0.0;
}

/* Scaled so that the weights sum to 1 at any place, and a constant comes out as one. */
static double pulse_at(int width, double cells)
{
    double sum = 0.0;
    for (int i = -width; i <= width; i++)
        sum += window_at(width, cells + i);
    return window_at(width, cells) / sum;
}

/* The polynomial in u that equals weight i at W Chebyshev points, both ends included. */
static void fit_weight(int width, int i, double* powers)
{
    double nodes[widest] = { 0 }, differences[widest] = { 0 };
    for (int j = 0; j < width; j++) {
        nodes[j] = 0.5 * cos(M_PI * j / (width - 1));
        differences[j] = pulse_at(width, i - (width - 1) / 2.0 - nodes[j]);
    }
    for (int order = 1; order < width; order++)
        for (int j = width - 1; j >= order; j--)
            differences[j] =
                (differences[j] - differences[j - 1]) / (nodes[j] - nodes[j - order]);
    memset(powers, 0, widest * sizeof *powers);
    for (int j = width - 1; j >= 0; j--) /* Newton's form, multiplied out */
        for (int p = width - 1; p >= 0; p--)
            powers[p] = (p > 0 ? powers[p - 1] : differences[j]) - nodes[j] * powers[p];
}

/* Turns the values into the taps that give them as sum_j taps[j] pulse(i - j). The pulse
 * has a positive spectrum, so Gauss's elimination needs no pivots. */
static void undo_droop(int width, int count, double* values)
{
    const int reach = width / 2;
    double band[2 * gd_arb_most_taps][widest / 2] = { { 0 } }; /* from the diagonal on */
    for (int d = 0; d < reach; d++) {
        const double weight = pulse_at(width, d);
        for (int i = 0; i < count; i++)
            band[i][d] = weight;
    }
    for (int i = 0; i < count; i++)
        for (int d = 1; d < reach && i + d < count; d++) {
            const double share = band[i][d] / band[i][0];
            for (int e = d; e < reach; e++)
                band[i + d][e - d] -= share * band[i][e];
            values[i + d] -= share * values[i];
        }
    for (int i = count - 1; i >= 0; i--) {
        for (int d = 1; d < reach && i + d < count; d++)
            values[i] -= band[i][d] * values[i + d];
        values[i] /= band[i][0];
    }
}

static void design(double atten, gd_arb_filter* f)
{
    /* Kaiser's formulas promise too much for the deepest filters. */
    const double deeper = fmax(atten - most_in_float, 0.0);
    f->taps = (int)(ceil(atten * 7.0 / 20.0) + ceil(deeper / 45.0));
    f->width = atten <= 100.0 ? 6 : 8 + 2 * (int)ceil(deeper / 35.0);
    for (int i = 0; i < f->width / 2; i++)
        fit_weight(f->width, i, f->design.pulse[i]);

    const gd_window window = gd_kaiser(gd_kaiser_beta(atten + 4.0 + deeper / 15.0));
    const double middle = f->taps - 0.5;
    double sinc[2 * gd_arb_most_taps] = { 0 };
    double sum = 0.0;
    for (int j = 0; j < 2 * f->taps; j++) {
        const double angle = M_PI * (j - middle) / 2.0;
        sinc[j] = sin(angle) / angle * gd_window_at(&window, (j - middle) / middle);
        sum += sinc[j];
    }
    undo_droop(f->width, 2 * f->taps, sinc);
    for (int j = 0; j < f->taps; j++)
        f->design.sharp[j] = sinc[j] * 2.0 / sum;
}

gpudsp_status gd_arb_filter_make(const gpudsp_arb_resampler_config* c, gd_arb_filter* f)
{
    GD_TRY(gd_check_streams(c->input_type, c->batch, (size_t)1 << 30, c->layout));
    GD_TRY(gd_check_taps(c->taps, c->taps_f64, c->n_taps, most_given, GPUDSP_REAL_TAPS));
    if (c->flt_size > most_branches)
        return GD_REFUSE("flt_size is %u; use 1 to %d", c->flt_size, most_branches);
    *f = (gd_arb_filter){ .streams = gd_streams_of(c->input_type, c->batch, c->layout) };
    GD_TRY(gd_output_type_of(c->input_type,
                             c->output_type,
                             gd_sample_floats(c->input_type) == 2,
                             &f->output_type));
    f->streams.in_double = gd_in_double(c->input_type, f->output_type);
    if (!(c->atten >= 0.0 &&
          c->atten <= (f->streams.in_double ? most_in_double : most_in_float)))
        return GD_REFUSE("atten is %g; use more than 0, and at most %g dB, or %g with an "
                         "input or output of doubles",
                         c->atten,
                         most_in_float,
                         most_in_double);

    if (c->n_taps == 0) {
        design(c->atten == 0.0 ? 100.0 : fmax(c->atten, least_atten), f);
        return GPUDSP_OK;
    }
    f->n_given = (int)c->n_taps;
    f->branches = c->flt_size ? (int)c->flt_size : 32;
    f->taps = GD_DIVIDE_UP(f->n_given, f->branches);
    f->long_branches = f->n_given - (f->taps - 1) * f->branches;
    f->first_tap = f->n_given / 2 % f->branches;
    f->delay_samples = ((f->n_given - 1) / 2.0 - f->first_tap) / f->branches;
    return GPUDSP_OK;
}

gd_arb_tap gd_arb_branch_tap(const gd_arb_filter* f, gd_reals given, int branch, int k)
{
    const int at = k < f->taps ? (f->taps - 1 - k) * f->branches + branch : f->n_given;
    const double tap = at < f->n_given ? gd_real_at(given, (size_t)at) : 0.0;
    return (gd_arb_tap){ tap,
                         at + 1 < f->n_given ? gd_real_at(given, (size_t)at + 1) - tap
                                             : 0.0 };
}

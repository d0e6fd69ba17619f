/*
 * The demodulator's filters.
 *
 * De-emphasis is the analogue response exp(-t / tau) / tau. That is its first audio
 * period again and again, each time smaller by the pole exp(-period / tau). So the filter
 * takes in that one period, and the pole does the rest. This holds at any rate, where a
 * bilinear transform bends the response or is unstable.
 */
#include "dsp/lowpass.h"
#include "ops/demodulator/shape.h"

#include <math.h>

enum { most_terms = 8, most_taps = 4096, simpson_steps = 64 };

static double sinc(double cycles)
{
    return cycles == 0 ? 1 : sin(M_PI * cycles) / (M_PI * cycles);
}

/* The ideal low-pass, t samples after an impulse, to some scale. */
static double response(const gd_demod_shape* s, double t)
{
    const double tau = s->deemphasis_samples, width = 2 * s->cutoff_cycles;
    if (!s->has_deemphasis)
        return sinc(width * t);
    const double stride = fmin(ldexp((double)s->step, -64) / tau, 12) / simpson_steps;
    double sum = 0;
    for (int i = 0; i <= simpson_steps; i++) {
        const double weight = i == 0 || i == simpson_steps ? 1 : i % 2 ? 4 : 2;
        sum += weight * exp(-i * stride) * sinc(width * (t - i * stride * tau));
    }
    return sum;
}

static double windowed(const gd_demod_shape* s, double t)
{
    const gd_window window = gd_kaiser(gd_kaiser_beta(60));
    return s->after ? response(s, t) * gd_window_at(&window, t / s->after) : 1;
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

/* The polynomials are exact at Chebyshev's nodes, and there the gain at 0 Hz is too. */
void gd_demod_design(const gd_demod_shape* s, float* taps)
{
    double nodes[most_terms], polynomial[most_terms], low_pass[most_taps];
    for (int i = 0; i < s->terms; i++)
        nodes[i] = s->terms == 1 ? -0.5 : cos(M_PI * (i + 0.5) / s->terms) / 2;
    for (int i = 0; i < s->terms; i++) {
        const int n_taps = gd_demod_n_taps(s);
        const double oldest = s->before + nodes[i] + 0.5;
        double sum = 0;
        for (int k = 0; k < n_taps; k++)
            sum += low_pass[k] = windowed(s, oldest - k);
        lagrange(nodes, s->terms, i, polynomial);
        for (int row = 0; row < s->rows; row++)
            for (int k = 0; k < n_taps; k++) {
                const double tap = low_pass[k] / sum * s->filter_gain *
                                   weight_of_row(s, row, oldest - k);
                for (int j = 0; j < s->terms; j++)
                    taps[(row * s->terms + j) * s->tap_pitch + k] +=
                        (float)(tap * polynomial[j]);
            }
    }
}

void gd_demod_design_hann(const gd_demod_shape* s, float* weights)
{
    for (int i = 0; i < s->frame_size; i++)
        weights[i] =
            (float)((1 - cos(2 * M_PI * (i + 0.5) / s->frame_size)) / s->frame_size);
}

/*
 * A Hann window of two hops on the pilot's tone. A product with it measures the pilot,
 * and those measurements times the same taps add up to the pilot alone, as an analytic
 * signal. That needs no loop to lock, so any part of a stream can be decoded by itself.
 */
void gd_demod_design_pilot(const gd_demod_shape* s, float* taps)
{
    for (int i = -s->pilot_hop; i < s->pilot_hop; i++) {
        const double hann = 0.5 + 0.5 * cos(M_PI * i / s->pilot_hop);
        const double size = hann * sqrt(2.0 / s->pilot_hop);
        taps[s->pilot_hop + i] = (float)(size * cos(2 * M_PI * s->pilot_cycles * i));
        taps[3 * s->pilot_hop + i] = (float)(size * sin(2 * M_PI * s->pilot_cycles * i));
    }
}

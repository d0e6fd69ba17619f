/*
 * With c_k the weighted cross spectrum, the delay is where |sum c_k exp(j w_k delay)| is
 * highest. That is a weighted fit of the phase slope, with no unwrapping.
 *
 * The detection statistic is that peak's square over sum |c_k|^2. For unrelated inputs
 * the phases of the c_k are independent and uniform, so it passes t with a probability
 * under exp(-t), whatever their sizes. A tone or a DC offset that both inputs share is
 * only a channel or two, and cannot raise it.
 */
#include "delay/fit.h"

#include "common/integers.h"

#include <math.h>

typedef struct {
    gd_fit_channel* at;
    int count;
} channels;

typedef struct {
    double delay, error;
    double complex sum;
} peak;

static double square(double complex v) { return creal(v) * creal(v) + cimag(v) * cimag(v); }

double gd_detection_threshold(double lags, double false_alarm)
{
    /* Rice's formula for the peaks between samples, for each of two weightings.
     * Neighbouring channels overlap a little, which the last factor more than covers. */
    double t = 1.0;
    for (int i = 0; i < 4; i++)
        t = log(2.0 * (lags + 2.0 * gd_fit_reach) * 2.0 * sqrt(t) / false_alarm);
    return 1.1 * t;
}

/* Leaves out the channels that touch DC, where receivers have offsets, and Nyquist, where
 * a fractional delay has no one phase. */
static channels usable(const gd_cross_spectrum* s, double powers[2])
{
    const int bins = s->one_sided ? s->channels / 2 + 1 : s->channels;
    channels c = { s->scratch, 0 };
    powers[0] = powers[1] = 0.0;
    for (int k = 0; k < bins; k++) {
        const int place = s->one_sided ? k : k - s->channels / 2;
        const double first = crealf(s->visibilities[k]),
                     second = crealf(s->visibilities[2 * bins + k]), power = sqrt(first * second);
        if (place == 0 || 2 * place == s->channels || 2 * place == -s->channels ||
            !(power > 0.0 && isfinite(power)))
            continue;
        c.at[c.count++] = (gd_fit_channel){
            .omega = 2.0 * M_PI * place / s->channels,
            .power = power,
            .coherence = conj(s->visibilities[bins + k]) / power,
        };
        powers[0] += first;
        powers[1] += second;
    }
    return c;
}

/* Newton's method, from near a peak. */
static peak climb(channels c, double delay, double limit)
{
    peak p = { .delay = delay, .error = INFINITY };
    for (int round = 0; round < 12; round++) {
        double complex sums[3] = { 0 }, scatter[3] = { 0 };
        for (int k = 0; k < c.count; k++) {
            const double w = c.at[k].omega;
            const double complex z = c.at[k].term * cexp(I * w * p.delay);
            for (int n = 0; n < 3; n++) {
                const double factor = n == 0 ? 1.0 : n == 1 ? w : w * w;
                sums[n] += factor * z;
                scatter[n] += factor * pow(cimag(z * conj(p.sum)), 2);
            }
        }
        const double size = cabs(sums[0]), before = square(p.sum);
        const double centre = creal(sums[1] / sums[0]);
        const double spread = creal(sums[2] / sums[0]) - centre * centre;
        p.sum = sums[0];
        if (!(spread > 0.0))
            break;
        p.error = sqrt(fabs(creal(scatter[2] - 2.0 * centre * scatter[1] + centre * centre * scatter[0])) / before) /
                  (spread * size);
        const double most = 0.5 / sqrt(spread);
        const double step = fmin(fmax(-cimag(sums[1] / sums[0]) / spread, -most), most);
        if ((round > 0 && fabs(step) < 1e-6) || fabs(p.delay + step) > limit)
            break;
        p.delay += step;
    }
    return p;
}

static peak search(channels c, double limit)
{
    enum { steps = 4 * gd_fit_reach + 1 };
    double complex sums[steps] = { 0 };
    for (int k = 0; k < c.count; k++) {
        const double complex turn = cexp(0.5 * I * c.at[k].omega);
        double complex z = c.at[k].term * cexp(-I * c.at[k].omega * gd_fit_reach);
        for (int i = 0; i < steps; i++, z *= turn)
            sums[i] += z;
    }
    int best = steps / 2;
    for (int i = 0; i < steps; i++)
        if (fabs(0.5 * i - gd_fit_reach) <= limit && square(sums[i]) > square(sums[best]))
            best = i;
    return climb(c, 0.5 * best - gd_fit_reach, limit);
}

/* Channels weaker than `knee` count for less, in proportion. Returns the statistic. */
static double detect(channels c, double knee, double limit, peak* found)
{
    double energy = 0.0;
    for (int k = 0; k < c.count; k++) {
        c.at[k].term = c.at[k].coherence * fmin(c.at[k].power / knee, 1.0);
        energy += square(c.at[k].term);
    }
    *found = search(c, limit);
    return energy > 0.0 ? square(found->sum) / energy : 0.0;
}

/* The most likely delay weights a channel by g / (1 - g^2), for a true coherence g, which
 * its neighbours tell. Weak channels count less again: at a band's edge they are aliased. */
static void weigh_for_precision(channels c, double frames, double delay)
{
    double complex running = 0.0;
    double log_power = 0.0, total = 0.0;
    for (int k = 0; k < c.count; k++) {
        c.at[k].summed = running += c.at[k].coherence * cexp(I * c.at[k].omega * delay);
        const double share = square(c.at[k].term) * square(c.at[k].coherence);
        log_power += share * log(c.at[k].power);
        total += share;
    }
    const double typical = exp(log_power / total);
    const int reach = GD_MAX(c.count / 48, 1);
    for (int k = 0; k < c.count; k++) {
        const int low = GD_MAX(k - reach, 0), high = GD_MIN(k + reach, c.count - 1);
        const double width = high - low + 1;
        const double complex sum = c.at[high].summed - (low ? c.at[low - 1].summed : 0.0);
        const double g2 = fmin(fmax(square(sum / width) - 1.0 / (frames * width), 0.0), 0.9);
        c.at[k].term = c.at[k].coherence * sqrt(g2) / (1.0 - g2) * fmin(c.at[k].power / typical, 1.0);
    }
}

gpudsp_delay gd_fit_delay(const gd_cross_spectrum* spectrum, double threshold)
{
    double powers[2], strongest = 0.0, mean = 0.0;
    const channels c = usable(spectrum, powers);
    if (c.count == 0)
        return (gpudsp_delay){ 0 };
    for (int k = 0; k < c.count; k++) {
        strongest = fmax(strongest, c.at[k].power);
        mean += c.at[k].power / c.count;
    }

    /* A narrow signal stands out by its power. A wide one under interference needs every
     * channel to count alike, down to where the filter bank leaks. */
    const double limit = spectrum->channels / 8.0;
    peak narrow, wide;
    const double by_power = detect(c, mean, limit, &narrow);
    const double by_coherence = detect(c, 1e-7 * strongest, limit, &wide);
    const double quality = fmax(by_power, by_coherence) / threshold;
    peak p = by_power > by_coherence ? narrow : wide;
    if (quality >= 1.0) { /* or else these weights would be mostly noise */
        weigh_for_precision(c, spectrum->frames, p.delay);
        p = climb(c, p.delay, limit);
    }

    double complex cross = 0.0;
    for (int k = 0; k < c.count; k++)
        cross += c.at[k].coherence * c.at[k].power * cexp(I * c.at[k].omega * p.delay);
    return (gpudsp_delay){
        .locked = quality >= 1.0,
        .delay_samples = p.delay,
        .delay_error_samples = p.error,
        .phase_rad = carg(p.sum),
        .gain = sqrt(powers[1] / powers[0]),
        .coherence = fmin(cabs(cross) / sqrt(powers[0] * powers[1]), 1.0),
        .quality = quality,
    };
}

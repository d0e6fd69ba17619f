/*
 * With c_k the weighted cross spectrum, the delay is where |sum c_k exp(j w_k delay)| is
 * highest. That is a weighted fit of the phase slope, with no unwrapping.
 *
 * The detection statistic is that peak's square over sum |c_k|^2. For unrelated inputs
 * the phases of the c_k are independent and uniform, so it passes t with a probability
 * under exp(-t), whatever their sizes. A tone or a DC offset that both inputs share is
 * only a channel or two, and cannot raise it.
 */
#include "ops/delay/fit.h"

#include "base/integers.h"

#include <math.h>

typedef struct {
    gd_fit_channel* at;
    int count;
} channels;

typedef struct {
    double delay, error;
    double complex sum;
} peak;

static double square(double complex v)
{
    return creal(v) * creal(v) + cimag(v) * cimag(v);
}

double gd_detection_threshold(double lags, double false_alarm)
{
    /* Rice's formula for the peaks between samples, for each of three weightings.
     * Neighbouring channels overlap a little, which the last factor more than covers. */
    double t = 1.0;
    for (int i = 0; i < 4; i++)
        t = log(3.0 * (lags + 2.0 * gd_fit_reach) * 2.0 * sqrt(t) / false_alarm);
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
        const double first = creal(s->visibilities[k]),
                     second = creal(s->visibilities[2 * bins + k]),
                     power = sqrt(first * second);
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

/* The sums of z, w z and w^2 z, for z the terms turned by this delay. */
static void moments(channels c, double delay, double complex sums[3])
{
    sums[0] = sums[1] = sums[2] = 0.0;
    for (int k = 0; k < c.count; k++) {
        const double w = c.at[k].omega;
        const double complex z = c.at[k].term * cexp(I * w * delay);
        sums[0] += z;
        sums[1] += w * z;
        sums[2] += w * w * z;
    }
}

/* Newton's method, from near a peak. The error stays infinite if it finds none. */
static peak climb(channels c, double delay, double limit)
{
    peak p = { .delay = delay, .error = INFINITY };
    for (int round = 0; round < 20; round++) {
        double complex sums[3];
        moments(c, p.delay, sums);
        p.sum = sums[0];
        const double centre = creal(sums[1] / p.sum);
        const double spread = creal(sums[2] / p.sum) - centre * centre;
        if (!(spread > 0.0))
            break;
        const double most = 0.5 / sqrt(spread);
        const double step = fmin(fmax(-cimag(sums[1] / p.sum) / spread, -most), most);
        if (fabs(p.delay + step) > limit)
            break;
        p.delay += step;
        if (fabs(step) > 1e-5 * most)
            continue;
        double scatter = 0.0;
        for (int k = 0; k < c.count; k++) {
            const double w = c.at[k].omega;
            scatter += pow(
                (w - centre) * cimag(c.at[k].term * cexp(I * w * p.delay) / p.sum), 2);
        }
        p.error = sqrt(scatter) / spread;
        break;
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

/* Channels weaker than `knee` count for less, in proportion. */
static void weigh_by_power(channels c, double knee)
{
    for (int k = 0; k < c.count; k++)
        c.at[k].term = c.at[k].coherence * fmin(c.at[k].power / knee, 1.0);
}

/* Channels count where their neighbours are more coherent than noise would make them. */
static void weigh_by_neighbours(channels c, double frames, double knee)
{
    enum { reach = 16 };
    const double noise = (1.0 + 2.0 / sqrt(2 * reach + 1)) / frames;
    weigh_by_power(c, knee);
    for (int k = 0; k < c.count; k++) {
        const int low = GD_MAX(k - reach, 0), high = GD_MIN(k + reach, c.count - 1);
        double sum = 0.0;
        for (int j = low; j <= high; j++)
            sum += square(c.at[j].coherence);
        c.at[k].term *= fmax(sum / (high - low + 1) - noise, 0.0);
    }
}

/* Keeps the peak under the present weights, if its statistic is the highest so far. */
static void detect(channels c, double limit, peak* best, double* statistic)
{
    double energy = 0.0;
    for (int k = 0; k < c.count; k++)
        energy += square(c.at[k].term);
    const peak p = search(c, limit);
    if (energy > 0.0 && square(p.sum) / energy > *statistic) {
        *best = p;
        *statistic = square(p.sum) / energy;
    }
}

/* The coherence of a channel's neighbourhood, squared, and what noise alone would give.
 */
typedef struct {
    double square, noise;
} local_coherence;

static local_coherence around(channels c, int k, int reach, double frames)
{
    const int low = GD_MAX(k - reach, 0), high = GD_MIN(k + reach, c.count - 1);
    const double width = high - low + 1;
    const double complex sum = c.at[high].summed - (low ? c.at[low - 1].summed : 0.0);
    return (local_coherence){ square(sum / width), 1.0 / (frames * width) };
}

/* The narrowest neighbourhood in which the signal stands clear, in more channels than a
 * few tones would fill. 0 if none does. */
static int clear_reach(channels c, double frames, int widest)
{
    for (int reach = 1; reach <= widest; reach *= 2) {
        int clear = 0;
        for (int k = 0; k < c.count; k++) {
            const local_coherence g = around(c, k, reach, frames);
            clear += g.square > 60.0 * g.noise;
        }
        if (clear >= 24 + 2 * reach)
            return reach;
    }
    return 0;
}

/*
 * The most likely delay weights a channel by g / (1 - g^2), for a true coherence g, which
 * its neighbours tell. Around a clear signal, channels of noise get nothing, since far
 * ones would have great leverage. Weak channels count less again: at a band's edge they
 * are aliased.
 */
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
    const int widest = GD_MAX(c.count / 48, 1), clear = clear_reach(c, frames, widest);
    for (int k = 0; k < c.count; k++) {
        const local_coherence g = around(c, k, clear ? clear : widest, frames);
        const bool counts = g.square > (clear ? 16.0 : 1.0) * g.noise;
        const double g2 = counts ? fmin(g.square - g.noise, 0.9) : 0.0;
        c.at[k].term = c.at[k].coherence * sqrt(g2) / (1.0 - g2) *
                       fmin(c.at[k].power / typical, 1.0);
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

    /* A narrow signal stands out by its coherence, and a filtered one by its power. A
     * wide one under interference needs all channels alike, down to where the filter
     * leaks. */
    const double limit = spectrum->channels / 8.0, leakage = 1e-7 * strongest;
    peak p = { .error = INFINITY };
    double statistic = 0.0;
    weigh_by_neighbours(c, spectrum->frames, leakage);
    detect(c, limit, &p, &statistic);
    if (statistic < threshold) /* those weights are then mostly noise, and a poor guess */
        statistic = 0.0;
    weigh_by_power(c, mean);
    detect(c, limit, &p, &statistic);
    weigh_by_power(c, leakage);
    detect(c, limit, &p, &statistic);
    const double quality = statistic / threshold;
    if (quality >= 1.0) { /* or else these weights would be mostly noise */
        weigh_for_precision(c, spectrum->frames, p.delay);
        p = climb(c, p.delay, limit);
    }

    double complex cross = 0.0;
    for (int k = 0; k < c.count; k++)
        cross += c.at[k].coherence * c.at[k].power * cexp(I * c.at[k].omega * p.delay);
    return (gpudsp_delay){
        .locked = quality >= 1.0 && isfinite(p.error),
        .delay_samples = p.delay,
        .delay_error_samples = p.error,
        .phase_rad = carg(p.sum),
        .gain = sqrt(powers[1] / powers[0]),
        .coherence = fmin(cabs(cross) / sqrt(powers[0] * powers[1]), 1.0),
        .quality = quality,
    };
}

#include "ops/survey/dc_spike.h"

#include "base/integers.h"

#include <math.h>
#include <stdlib.h>

static const double margin = 2.0; /* by which it may grow from one spectrum to the next */
static const double following = 0.1;
/* A strong signal elsewhere may lower it for a while: by 5 dB in one RTL-SDR's recording.
 * What falls further was a carrier that had been on from the start. */
static const double deepest_dip = 0.1;
static const double settling_s = 0.1, least_station_s = 0.2, longest_pause_s = 5.0;

/* Of the bins that far from the centre on both sides. */
static double pair_at(const gd_band_spectrum* s, int distance)
{
    return s->bins[distance] + s->bins[s->count - distance];
}

static int by_value(const void* a, const void* b)
{
    const float x = *(const float*)a, y = *(const float*)b;
    return (x > y) - (x < y);
}

/* The lowest tenth of the bins near it, so that signals there do not count. */
static double noise_beside(const gd_band_spectrum* s)
{
    enum { most = 30 };
    float near[2 * most];
    const int side = GD_MIN(s->count / 4, most);
    for (int i = 0; i < side; i++) {
        near[i] = s->bins[2 + i];
        near[side + i] = s->bins[s->count - 2 - i];
    }
    qsort(near, 2 * (size_t)side, sizeof *near, by_value);
    return near[side / 5];
}

/* A neighbour's skirt is no sideband: it rises away from the centre. */
static bool has_sidebands(const gd_band_spectrum* s, double noise)
{
    return pair_at(s, 2) > 20 * noise && pair_at(s, 2) > 0.3 * pair_at(s, 4);
}

/* A constant puts the same power in the two bins beside the centre. A carrier that is d
 * bins off makes them differ by 1.5 d of the centre's, and no transmitter is exactly on a
 * radio's frequency. The difference must be more than a spike that wanders gives, and six
 * times what the noise does by beating with the line. */
static bool is_off_centre(const gd_band_spectrum* s, double noise)
{
    const double above = s->bins[1], below = s->bins[s->count - 1];
    const double beside = fmax(noise, fmaxf(s->bins[2], s->bins[s->count - 2]));
    const double deviation = sqrt(3 * (above + below) * beside / s->segments);
    return fabs(above - below) > fmax(fmax(20 * noise, 0.02 * s->bins[0]), 6 * deviation);
}

/* People tune right to a station. The spike is then not known until that station has
 * gone, or has looked like a spike for longer than a speaker pauses. A radio that is
 * settling gives the spike sidebands too, but only for a moment. */
static void watch_station(gd_dc_spike* d, const gd_band_spectrum* s, double noise)
{
    const double power = s->bins[0] + pair_at(s, 1) + pair_at(s, 2);
    if (has_sidebands(s, noise) || is_off_centre(s, noise)) {
        d->station_power = fmax(power, 0.9 * d->station_power);
        d->shown_s += s->interval_s;
        d->unshown_s = 0;
        return;
    }
    d->unshown_s += s->interval_s;
    if (power < d->station_power / 2 || d->shown_s < least_station_s ||
        d->unshown_s > longest_pause_s)
        d->station_power = d->shown_s = 0;
}

/* What has been taken for the spike was a station. */
static void own_up(gd_dc_spike* d, gd_band_spectrum* s, double power)
{
    s->missed_s = (float)d->taken_s;
    s->missed_power = (float)power;
    d->taken_s = 0;
}

/* A transmitter stops at once, and leaves the noise as it was. A radio that corrects its
 * spike does so slowly, and a lower gain or the end of a neighbour's skirt takes the
 * noise down too. */
static bool has_ended(const gd_dc_spike* d, gd_dc_line now)
{
    const gd_dc_line before = d->earlier[1];
    const double fall = now.noise < before.noise ? now.noise / before.noise : 1;
    return d->taken_s >= least_station_s &&
           now.power + 3 * now.noise < deepest_dip * before.power * fall * fall;
}

/* Gives the part of the line's power that is the spike's. */
static double follow(gd_dc_spike* d, gd_dc_line now)
{
    /* A change of gain may move the spike with the noise, or leave it where it is. */
    const double expected =
        d->is_known ? d->known.power * fmax(now.noise / d->known.noise, 1) : now.power;
    if (now.power > margin * expected + 3 * now.noise)
        return expected;
    if (now.power >= expected)
        d->known =
            (gd_dc_line){ expected + following * (now.power - expected), now.noise };
    else if (now.power < deepest_dip * expected)
        d->known = now;
    d->is_known = true;
    return now.power;
}

/* Through a Hann window, a constant fills bin 0 and its two neighbours, and no others. */
void gd_remove_dc_spike(gd_dc_spike* d, gd_band_spectrum* s)
{
    const double noise = noise_beside(s);
    const gd_dc_line now = { fmax(s->bins[0] + pair_at(s, 1) - 3 * noise, 0), noise };
    s->spike = s->missed_s = s->missed_power = 0;
    if (!d->is_known)
        watch_station(d, s, noise);
    if (d->shown_s > settling_s) {
        if (d->taken_s > 0)
            own_up(d, s, now.power);
        return;
    }
    if (has_ended(d, now)) {
        own_up(d, s, d->earlier[1].power - now.power);
        d->is_known = false;
    }
    const double spike = follow(d, now);
    if (noise == 0 || d->shown_s > 0) /* then it has not been seen alone */
        d->is_known = false;
    d->taken_s = noise > 0 ? d->taken_s + s->interval_s : 0;
    d->earlier[1] = d->earlier[0];
    d->earlier[0] = (gd_dc_line){ spike, noise };

    /* A hole in its place would pass for the noise floor. */
    const double beside = fminf(s->bins[2], s->bins[s->count - 2]);
    for (int i = -1; spike > 0 && i <= 1; i++) {
        float* bin = &s->bins[i < 0 ? s->count + i : i];
        *bin = (float)fmax(noise + (*bin - noise) * (1 - spike / now.power),
                           fmin(*bin, beside));
    }
    s->spike = (float)spike;
}

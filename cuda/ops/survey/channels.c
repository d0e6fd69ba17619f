#include "ops/survey/channels.h"

#include "base/integers.h"
#include "ops/survey/noise_floor.h"

#include <math.h>
#include <string.h>

static const double noise_widths = 1.22; /* the tuner's noise bandwidth, in flat ones */
static const double hysteresis = 0.5;
static const double idle_doubt = 1.25;   /* by which an earlier time's noise may be out */
static const double worst_image = 0.005; /* 23 dB down */

/* So many signals wide. But it must fit under the flat part of the band, and it should
 * not fit under one signal. */
static int ruler_bins(double widths, double signal_bins, int bins)
{
    const double least = fmin(1.5 * signal_bins, 0.6 * bins);
    return (int)fmax(fmax(fmin(widths * signal_bins, bins / 3.0), least), 1);
}

gpudsp_status gd_channel_watch_open(gd_channel_watch* w,
                                    gd_pool* pool,
                                    const gpudsp_internal_channel_group* group,
                                    int bins)
{
    const double signal_bins = gd_signal_width_hz(group) / w->bin_hz;
    w->count = group->n_channels;
    w->filter_bins = fmin(noise_widths * group->bandwidth_hz / w->bin_hz, bins);
    w->own_shift = group->side * group->bandwidth_hz / 4 / w->bin_hz;
    w->own_bins = group->side ? signal_bins : w->filter_bins;
    w->short_ruler = ruler_bins(4, signal_bins, bins);
    w->long_ruler = ruler_bins(32, signal_bins, bins);
    GD_POOL_NEW(pool, w->clutter, (size_t)bins + 2 * (size_t)w->short_ruler);
    GD_POOL_NEW(pool, w->earlier_clutter, (size_t)bins);
    GD_POOL_NEW(pool, w->noise, (size_t)bins + 2 * (size_t)w->long_ruler);
    GD_POOL_NEW(pool, w->each, w->count);
    for (size_t i = 0; i < w->count; i++)
        w->each[i].reach = group->reaches_hz[i] / w->bin_hz;
    return GPUDSP_OK;
}

static gd_bin_span own_span(const gd_channel_watch* w, const gd_watched_channel* c)
{
    return (gd_bin_span){ c->centre + w->own_shift, w->own_bins };
}

void gd_channel_watch_restart(gd_channel_watch* w,
                              int bins,
                              const double* offsets_hz,
                              gd_bin_span* spans)
{
    memset(w->earlier_clutter, 0, (size_t)bins * sizeof(float));
    for (size_t i = 0; i < w->count; i++) {
        w->each[i] = (gd_watched_channel){ .centre = offsets_hz[i] / w->bin_hz,
                                           .reach = w->each[i].reach,
                                           .idle_noise = INFINITY,
                                           .most_image = worst_image };
        spans[i] = own_span(w, &w->each[i]);
    }
}

/* A walk over the bins that a span touches. Unlike a bin, a place does not wrap round. */
typedef struct {
    double low, high;
    int place;
    unsigned mask;
} walk;

static walk walk_over(const gd_band_spectrum* s, gd_bin_span span)
{
    const double low = span.centre - span.width / 2 + 0.5;
    return (walk){ low, low + span.width, (int)floor(low), (unsigned)s->count - 1 };
}

static unsigned bin_at(walk at) { return (unsigned)at.place & at.mask; }
static unsigned bin_opposite(walk at) { return (unsigned)-at.place & at.mask; }

static double share_at(walk at)
{
    return GD_MIN(at.place + 1.0, at.high) - GD_MAX((double)at.place, at.low);
}

/* Over the part of the band that a channel hears. */
typedef struct {
    double power, opposite, clutter, noise;
} span_sums;

static span_sums
sums_over(const gd_channel_watch* w, const gd_band_spectrum* s, gd_bin_span span)
{
    span_sums sums = { 0 };
    for (walk at = walk_over(s, span); at.place < at.high; at.place++) {
        const double share = share_at(at);
        sums.power += share * s->bins[bin_at(at)];
        sums.opposite += share * s->bins[bin_opposite(at)];
        sums.clutter += share * w->clutter[bin_at(at)];
        sums.noise += share * w->noise[bin_at(at)];
    }
    sums.clutter = GD_MAX(sums.clutter, s->least_noise * span.width);
    sums.noise = GD_MAX(sums.noise, s->least_noise * span.width);
    return sums;
}

/* A window that is moved to its own centre of power, again and again, comes to rest on
 * the signal that fills it. From a neighbour's skirt it slides away to the neighbour. */
static bool is_centred_on(const gd_band_spectrum* s, gd_bin_span own, double reach)
{
    gd_bin_span window = { own.centre, own.width / noise_widths };
    for (int step = 0; step < 8; step++) {
        double power = 0, moment = 0;
        for (walk at = walk_over(s, window); at.place < at.high; at.place++) {
            const double part = share_at(at) * s->bins[bin_at(at)];
            power += part;
            moment += part * (at.place - window.centre);
        }
        const double move = power > 0 ? moment / power : 0;
        window.centre += move;
        if (fabs(window.centre - own.centre) > reach)
            return false;
        if (fabs(move) < 0.01 * own.width)
            break;
    }
    return true;
}

/* Whether what stands over the floor is a scaled copy of what lies opposite, bin by bin,
 * as nearly as noise allows. */
static bool
has_opposite_shape(const gd_channel_watch* w, const gd_band_spectrum* s, gd_bin_span own)
{
    const float* under = w->clutter;
    double here = 0, opposite = 0;
    for (walk at = walk_over(s, own); at.place < at.high; at.place++) {
        here += share_at(at) * (s->bins[bin_at(at)] - under[bin_at(at)]);
        opposite += share_at(at) * (s->bins[bin_opposite(at)] - under[bin_opposite(at)]);
    }
    if (opposite <= 0)
        return false;
    const double tilt = 0.02 + own.width / s->count; /* the imbalance varies by place */
    double misfit = 0;
    for (walk at = walk_over(s, own); at.place < at.high; at.place++) {
        const unsigned bin = bin_at(at), other = bin_opposite(at);
        const double copy = fmaxf(s->bins[other] - under[other], 0) * here / opposite;
        const double noise = fmaxf(under[bin], s->least_noise);
        /* A signal's start or end splatters in one segment, which no average removes. */
        const double splatter = fmax(noise - idle_doubt * w->earlier_clutter[bin], 0);
        const double variance = noise * (noise + 2 * copy) / s->segments +
                                2 * splatter * copy + pow(0.25 * noise, 2) +
                                pow(tilt * copy, 2);
        misfit += share_at(at) * pow(s->bins[bin] - under[bin] - copy, 2) / variance;
    }
    return misfit < 4 * own.width + 10;
}

/* Whether the mirror meter has found no more than an image would leave: the noise, of
 * which it sees little, and a share for an imbalance that varies across the channel. */
static bool is_opposite_signal(span_sums sums, double unmirrored)
{
    const double excess = sums.power - sums.clutter;
    return !(unmirrored - sums.clutter > fmax(1.5 * sums.clutter, 0.1 * excess));
}

/* To lose a station is worse than to log an image. So a signal is the channel's own if it
 * fails any test of an image, and it stays so while its level lasts. */
static bool is_image(const gd_channel_watch* w,
                     const gd_band_spectrum* s,
                     gd_watched_channel* c,
                     span_sums sums,
                     double unmirrored)
{
    const double excess = sums.power - sums.clutter;
    if (excess > c->most_image * sums.opposite || !is_opposite_signal(sums, unmirrored) ||
        !has_opposite_shape(w, s, own_span(w, c)))
        c->own_power = excess;
    else if (excess < c->own_power / 4 || excess > 4 * c->own_power)
        c->own_power = 0;
    return c->own_power == 0;
}

static gpudsp_internal_verdict judge_one(const gd_channel_watch* w,
                                         const gd_band_spectrum* s,
                                         gd_watched_channel* c,
                                         double unmirrored)
{
    if (isnan(c->centre))
        return (gpudsp_internal_verdict){ .least_power = INFINITY };
    const gd_bin_span filter = { c->centre, w->filter_bins }, own = own_span(w, c);
    const span_sums sums = sums_over(w, s, own);
    const double excess = sums.power - sums.clutter;
    const double opens_at = w->open_ratio * sums.clutter;

    gpudsp_internal_verdict found = { .signal = GPUDSP_SIGNAL_NONE };
    /* An image is there whenever its source is. */
    if (2 * sums.power < c->most_image * sums.opposite)
        c->most_image = 2 * sums.power / sums.opposite;
    if (excess <= hysteresis * opens_at || !is_centred_on(s, own, c->reach))
        c->own_power = 0;
    else if (!is_image(w, s, c, sums, unmirrored))
        found.signal = excess > opens_at ? GPUDSP_SIGNAL_STRONG : GPUDSP_SIGNAL_WEAK;
    if (s->missed_power > opens_at && fabs(own.centre) <= fmin(c->reach, own.width / 2)) {
        found.missed_s = s->missed_s;
        found.missed_power = s->missed_power;
    }

    double noise = sums.noise;
    if (found.signal && w->lowest_noise > 0)
        noise = GD_MIN(noise, idle_doubt * c->idle_noise * w->lowest_noise);
    else if (sums.power < 2 * noise && w->lowest_noise > 0)
        c->idle_noise = noise / w->lowest_noise;

    /* The tuner passes the spike. But a signal beats with it, or may be part of it. */
    const double spike = fabs(c->centre) < filter.width / 2 ? s->spike : 0;
    const double other_side =
        w->own_shift != 0 ? sums_over(w, s, filter).power - sums.power : 0;
    found.least_power = (float)(sums.clutter * filter.width / own.width +
                                hysteresis * opens_at + spike * (found.signal ? 0.5 : 2));
    found.noise = (float)noise;
    found.background = (float)(noise + spike + other_side);
    return found;
}

void gd_channel_watch_judge(gd_channel_watch* w,
                            const gd_band_spectrum* s,
                            const float* unmirrored,
                            gpudsp_internal_verdict* verdicts)
{
    gd_noise_floor(s->bins, s->count, s->segments, w->short_ruler, w->clutter);
    gd_noise_floor(s->bins, s->count, s->segments, w->long_ruler, w->noise);
    float lowest = INFINITY;
    for (int i = 0; i < s->count; i++)
        lowest = GD_MIN(w->noise[i], lowest);
    w->lowest_noise = fmaxf(lowest, s->least_noise);
    for (size_t i = 0; i < w->count; i++)
        verdicts[i] = judge_one(w, s, &w->each[i], unmirrored ? unmirrored[i] : 0);
    memcpy(w->earlier_clutter, w->clutter, (size_t)s->count * sizeof(float));
}

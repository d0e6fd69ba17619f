#include "ops/xcorr/alignment.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/turns.h"

static gpudsp_status check_within(const char* name, double value, double most)
{
    return fabs(value) <= most
               ? GPUDSP_OK
               : GD_REFUSE("%s is %g; use a value within +-%g", name, value, most);
}

gpudsp_status gd_steering_of(const gpudsp_correction* correction,
                             double samp_rate,
                             double center_freq,
                             gd_steering* steering)
{
    const gpudsp_correction c = *correction;
    const double gain = c.gain != 0.0 ? c.gain : 1.0, far = 1e15;
    GD_TRY(check_within("offset_samples", c.offset_samples, far));
    GD_TRY(check_within("delay_s", c.delay_s, far / samp_rate));
    GD_TRY(check_within("delay_rate", c.delay_rate, 1e-3));
    GD_TRY(check_within("phase_rad", c.phase_rad, far));
    GD_TRY(check_within("phase_rate_rad_s", c.phase_rate_rad_s, far));
    if (!(gain >= 1e-15 && gain <= 1e15))
        return GD_REFUSE("gain is %g; use 1e-15 to 1e15", gain);
    *steering = (gd_steering){
        .delay = c.offset_samples + c.delay_s * samp_rate,
        .delay_step = c.delay_rate,
        .turn = center_freq * c.delay_s - c.phase_rad / (2.0 * M_PI),
        .turn_step =
            (center_freq * c.delay_rate - c.phase_rate_rad_s / (2.0 * M_PI)) / samp_rate,
        .scale = 1.0 / gain,
    };
    return GPUDSP_OK;
}

/* Items of a window that earlier frames have also seen. */
static int64_t overlap(const gd_alignment* a)
{
    return (int64_t)(a->shape->branch_taps - 1) * a->shape->hop;
}

/* The time that a frame stands for, so many frames from now. */
static double centre(const gd_alignment* a, int64_t frames)
{
    return (double)(a->time + (frames + 1) * a->shape->hop - 1) -
           (a->shape->n_taps - 1) / 2.0;
}

static double delay_at(const gd_alignment* a, int input, int64_t frames)
{
    const gd_steering* s = &a->lanes[input].steering;
    return s->delay + s->delay_step * centre(a, frames);
}

static int64_t whole_delay(const gd_alignment* a, int input, int64_t frames)
{
    return (int64_t)floor(delay_at(a, input, frames) + 0.5);
}

int64_t gd_alignment_item(const gd_alignment* a, int input)
{
    return a->time + whole_delay(a, input, 0) - a->lanes[input].missing;
}

int64_t gd_alignment_keep_from(const gd_alignment* a, int input)
{
    return GD_MAX(gd_alignment_item(a, input) - overlap(a) - a->shape->margin,
                  a->lanes[input].oldest);
}

void gd_alignment_close(gd_alignment* a, bool flagged)
{
    if (a->open.frames > 0) {
        a->cut = INT64_MAX;
        a->closed = a->open;
        a->open = (gpudsp_internal_integration){ 0 };
    }
    (a->closed.frames > 0 ? &a->closed : &a->open)->flagged |= flagged && a->has_begun;
}

/* How far the next window would have to move on, to start at item first(lane) or later of
 * every input. */
static int64_t shortfall(const gd_alignment* a, int64_t (*first)(const gd_lane*))
{
    int64_t most = INT64_MIN;
    for (int i = 0; i < a->shape->inputs; i++)
        most = GD_MAX(most, first(&a->lanes[i]) - gd_alignment_item(a, i));
    return most + overlap(a);
}

static int64_t first_since_break(const gd_lane* lane) { return lane->resumed; }

static int64_t first_kept(const gd_lane* lane) { return lane->oldest; }

static int64_t first_settled(const gd_lane* lane)
{
    return GD_MAX(lane->resumed + lane->settling, lane->oldest);
}

/* The start does not depend on what has been kept, and so not on how calls were cut. */
static void start_again(gd_alignment* a, bool flagged)
{
    gd_alignment_close(a, flagged);
    a->start = !a->has_begun ? 0 : a->is_starting ? a->start : a->time;
    a->is_starting = true;
    a->time = a->start + overlap(a);
    /* More than once only if a delay changes on the way. */
    for (int64_t lack; (lack = shortfall(a, first_since_break)) > 0;) {
        a->start += lack;
        a->time += lack;
    }
    for (int64_t lack; (lack = shortfall(a, first_settled)) > 0;)
        a->time += GD_ROUND_UP(lack, a->shape->hop);
    const int64_t whole = a->shape->averages * a->shape->hop,
                  left_out = a->time - a->start;
    a->cut = left_out % whole == 0 ? INT64_MAX : a->start + GD_ROUND_UP(left_out, whole);
}

void gd_alignment_settle(gd_alignment* a)
{
    if (!a->has_begun || shortfall(a, first_kept) > 0)
        start_again(a, true);
}

void gd_alignment_skip(
    gd_alignment* a, int input, int64_t item, int64_t missing, bool flagged)
{
    gd_lane* lane = &a->lanes[input];
    lane->missing += missing;
    lane->oldest = GD_MAX(lane->oldest, item);
    lane->resumed = item;
    start_again(a, flagged);
}

void gd_alignment_reset(gd_alignment* a)
{
    a->has_begun = false;
    a->open = a->closed = (gpudsp_internal_integration){ 0 };
    for (int i = 0; i < a->shape->inputs; i++)
        a->lanes[i] = (gd_lane){ .steering = a->lanes[i].steering,
                                 .settling = a->lanes[i].settling };
    gd_alignment_settle(a);
}

/* Of up to `most`, the frames that have the next one's whole delay. */
static int64_t steady_frames(const gd_alignment* a, int input, int64_t most)
{
    const int64_t now = whole_delay(a, input, 0);
    if (whole_delay(a, input, most - 1) == now)
        return most;
    int64_t least = 1;
    while (least < most) {
        const int64_t middle = (least + most + 1) / 2;
        if (whole_delay(a, input, middle - 1) == now)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

int64_t gd_alignment_span(const gd_alignment* a, const int64_t* ends)
{
    const gd_xcorr_shape* shape = a->shape;
    int64_t n = a->cut == INT64_MAX ? INT64_MAX : (a->cut - a->time) / shape->hop;
    for (int i = 0; i < shape->inputs; i++) {
        const int64_t item = gd_alignment_item(a, i), taken = a->lanes[i].taken;
        n = GD_MIN(n, (ends[i] - item) / shape->hop);
        /* The X stage reads frames that lie in one piece: in the ring, or in the call. */
        if (shape->channelized && item < taken)
            n = GD_MIN(
                n, GD_MIN(taken - item, shape->ring_items - item % shape->ring_items));
    }
    for (int i = 0; n > 0 && i < shape->inputs; i++)
        n = steady_frames(a, i, n);
    return GD_MAX(n, 0);
}

void gd_alignment_describe(const gd_alignment* a, gd_xcorr_arguments* span)
{
    const gd_xcorr_shape* shape = a->shape;
    span->pending = a->open.frames;
    span->is_corrected = false;
    for (int i = 0; i < shape->inputs; i++) {
        const gd_lane* lane = &a->lanes[i];
        const gd_steering* s = &lane->steering;
        gd_xcorr_input* input = &span->inputs[i];
        *input = (gd_xcorr_input){
            .first = gd_alignment_item(a, i) - overlap(a) - lane->taken,
            .turn = gd_fixed_turns(s->turn + s->turn_step * centre(a, 0)),
            .turn_step = gd_fixed_turns(s->turn_step * shape->hop),
            .fraction = { delay_at(a, i, 0) - (double)whole_delay(a, i, 0) },
            .fraction_step = { s->delay_step * shape->hop },
            .scale = { s->scale },
        };
        span->ring_ends[i] = (int)(lane->taken % shape->ring_items);
        span->is_corrected |= input->turn || input->turn_step || s->scale != 1.0 ||
                              input->fraction.wide != 0.0 || s->delay_step != 0.0;
    }
}

size_t gd_alignment_advance(gd_alignment* a,
                            int64_t n_frames,
                            gpudsp_internal_integration* described)
{
    const int64_t averages = a->shape->averages, hop = a->shape->hop;
    const int64_t first = a->time - a->open.frames * hop,
                  frames = a->open.frames + n_frames, count = frames / averages;
    for (int64_t i = 0; described && i < count; i++)
        described[i] = (gpudsp_internal_integration){ first + i * averages * hop,
                                                      averages,
                                                      i == 0 && a->open.flagged };
    a->open = (gpudsp_internal_integration){ first + count * averages * hop,
                                             frames % averages,
                                             count == 0 && a->open.flagged };
    a->time += n_frames * hop;
    a->has_begun = true;
    a->is_starting = false;
    if (a->time == a->cut)
        gd_alignment_close(a, false);
    gd_alignment_settle(a);
    return (size_t)count;
}

/* The arb_resampler as a stream: which outputs are due, and changes of rate. */
#include "internal/arb_resampler.h"
#include "base/checks.h"
#include "base/integers.h"
#include "ops/arb_resampler/clock.h"
#include "ops/arb_resampler/paths.h"
#include "stream/stream.h"

#include <stdio.h>
#include <string.h>

struct gpudsp_arb_resampler {
    gd_stream stream;
    gd_arb_filter filter;
    gd_arb_plan plan;
    gd_arb_cpu* cpu; /* one of these two */
    gd_arb_gpu* gpu;

    gd_arb_clock clock;
    /* The rate that was last set, which starts after so many outputs at the clock's. */
    gd_arb_clock coming;
    size_t change_at;

    uint64_t taken; /* samples, since the stream began */
    bool continues; /* the latest output was at the clock's rate */
};

static const size_t max_call = (size_t)1 << 38; /* in ticks, it fits in 127 bits */
/* History beyond what the filter needs, so that a lower rate can start at once. */
enum { spare_for_all_streams = 8192, most_spare = 1 << 20 };

/* From an output's time, back to the oldest sample that it takes and on to the newest. */
typedef struct {
    gd_ticks back, on;
} window;

static window window_of(const gd_arb_filter* f, const gd_arb_clock* clock)
{
    if (gd_arb_is_designed(f)) {
        const gd_ticks cell = GD_MAX(clock->step, clock->sample) / 2;
        const gd_ticks half = cell * (2 * f->taps + f->width - 1) / 2;
        return (window){ half, half };
    }
    const gd_ticks on = GD_DIVIDE_UP(clock->sample * f->first_tap, f->branches);
    return (window){ clock->sample * f->taps - on, on };
}

/* How far the input must have passed an output. A step at the least, so that a block has
 * seen every tag that is nearest to that output, and has one left for the last tags. */
static gd_ticks wait_of(const gd_arb_filter* f, const gd_arb_clock* clock)
{
    return GD_MAX(window_of(f, clock).on, clock->step);
}

/* With one more sample for a call that leaves outputs of its last one to the next. */
static int history_needed(const gd_arb_filter* f, const gd_arb_clock* clock)
{
    return (int)((window_of(f, clock).back + wait_of(f, clock)) / clock->sample) + 2;
}

static int history_wanted(const gpudsp_arb_resampler* r, const gd_arb_clock* clock)
{
    const int needed = history_needed(&r->filter, clock);
    const int least = GD_MAX(spare_for_all_streams / r->filter.streams.batch,
                             r->stream.options.least_history);
    return GD_MAX(needed + GD_MIN(needed, most_spare), least);
}

static gpudsp_status check_history(const gpudsp_arb_resampler* r,
                                   const gd_arb_clock* clock)
{
    return r->stream.options.keeps_no_history
               ? GPUDSP_OK
               : gd_check_kept("batch or vlen",
                               (size_t)r->filter.streams.batch,
                               (size_t)history_wanted(r, clock));
}

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gpudsp_arb_resampler* r = (gpudsp_arb_resampler*)s;
    const gpudsp_arb_resampler_config* c = config;
    GD_TRY(gd_arb_clock_start(c->rate, &r->clock));
    GD_TRY(gd_arb_filter_make(c, &r->filter));
    r->coming = r->clock;
    s->format = gd_format_of(r->filter.streams, r->filter.output_type);
    s->format.delay_samples = r->filter.delay_samples;
    return check_history(r, &r->clock);
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_arb_resampler* r = (gpudsp_arb_resampler*)s;
    GD_TRY(
        gd_arb_choose_plan(&r->filter, s->options.limits, s->options.method, &r->plan));
    gd_arb_describe(&r->filter, &r->plan, s->plan, sizeof s->plan);
    gd_arb_program(&r->filter, &r->plan, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_arb_resampler* r = (gpudsp_arb_resampler*)s;
    const gpudsp_arb_resampler_config* c = config;
    gd_reals given = gd_given(c->taps, c->taps_f64);
    if (given.data)
        GD_TRY(gd_copy_reals(&s->setup, "taps", given, c->n_taps, s->in_double, &given));
    GD_TRY(gd_keep_history(s, history_wanted(r, &r->clock)));
    if (program)
        return gd_arb_gpu_create(
            &s->pool, &s->setup, &r->filter, given, &r->plan, program, &r->gpu);
    const char *method = gd_arb_method(&r->filter), *forced = s->options.method;
    if (forced && strcmp(forced, method) != 0)
        return GD_REFUSE("the CPU cannot run this shape by the method '%s'", forced);
    snprintf(s->plan, sizeof s->plan, "cpu %s", method);
    return GD_PICK(s->in_double, gd_arb_cpu_create)(&s->pool, &r->filter, given, &r->cpu);
}

/* The clock as it will be at the first output of the rate that was last set. */
static gd_arb_clock changed_clock(const gpudsp_arb_resampler* r)
{
    const gd_arb_clock then = gd_arb_clock_after(r->clock, 0, r->change_at);
    return r->change_at > 0 ? gd_arb_clock_continue(r->coming, &then) : then;
}

static size_t
outputs_by(const gd_arb_filter* f, const gd_arb_clock* clock, size_t n_in, bool ends)
{
    const gd_ticks end = (gd_ticks)GD_MIN(n_in, max_call) * clock->sample;
    return gd_arb_outputs_before(clock, ends ? end : end - wait_of(f, clock));
}

static size_t outputs_due(const gpudsp_arb_resampler* r, size_t n_in, bool ends)
{
    const size_t at_this_rate = outputs_by(&r->filter, &r->clock, n_in, ends);
    if (r->change_at == 0 || at_this_rate <= r->change_at)
        return at_this_rate;
    const gd_arb_clock changed = changed_clock(r);
    return r->change_at + outputs_by(&r->filter, &changed, n_in, ends);
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    return outputs_due((const gpudsp_arb_resampler*)s, n_in[0], false);
}

static size_t flush_count(const gd_stream* s)
{
    return outputs_due((const gpudsp_arb_resampler*)s, 0, true);
}

static int history_left(const gd_stream* s, size_t n_in)
{
    const gpudsp_arb_resampler* r = (const gpudsp_arb_resampler*)s;
    return history_wanted(r, &r->coming); /* which is the lower, while the two differ */
}

/* Makes `count` outputs by a clock, from the call's output number `first` on. */
static gpudsp_status run(gpudsp_arb_resampler* r,
                         const gd_arb_clock* clock,
                         const gd_call* call,
                         size_t first,
                         size_t count,
                         bool is_last)
{
    const gd_streams* streams = &r->filter.streams;
    const size_t item_bytes = gpudsp_internal_sample_bytes(r->filter.output_type) *
                              (streams->interleaved ? (size_t)streams->batch : 1);
    gd_arb_arguments a = {
        .input = call->joined[0],
        .out = count > 0 ? (char*)call->out[0] + first * item_bytes : NULL,
        .n_out = (long long)count,
        .out_pitch = streams->interleaved ? 1 : (long long)call->capacity,
        .origin = gd_arb_time_of(clock, clock->next - window_of(&r->filter, clock).back),
        .step = gd_arb_time_of(clock, clock->step),
        .step_excess = gd_arb_step_excess(clock),
        .rate = clock->rate,
        .clipped = call->clipped,
    };
    /* The other two sums count from the first sample after the window's start. */
    a.origin.whole += !(gd_arb_is_designed(&r->filter) && gd_arb_decimates(&a));
    if (!is_last)
        a.input.next_n_history = 0;
    GD_TRY(r->gpu ? gd_arb_gpu_process(r->gpu, &a)
                  : GD_PICK(streams->in_double,
                            gd_arb_cpu_process)(r->cpu, &a, r->continues));
    r->continues |= count > 0;
    return GPUDSP_OK;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_arb_resampler* r = (gpudsp_arb_resampler*)s;
    const size_t at_old_rate = r->change_at <= call->n_out ? r->change_at : 0;
    const gd_arb_clock clock = at_old_rate > 0 ? changed_clock(r) : r->clock;
    if (at_old_rate > 0) {
        GD_TRY(run(r, &r->clock, call, 0, at_old_rate, false));
        r->continues = false;
    }
    GD_TRY(run(r, &clock, call, at_old_rate, call->n_out - at_old_rate, true));
    r->clock = gd_arb_clock_after(clock, call->n_in[0], call->n_out - at_old_rate);
    r->change_at -= GD_MIN(r->change_at, call->n_out);
    r->taken += call->n_in[0];
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_arb_resampler* r = (gpudsp_arb_resampler*)s;
    r->clock = r->coming;
    r->change_at = r->taken = 0;
    r->continues = false;
}

static gpudsp_status take_over(gd_stream* s, const gd_stream* from)
{
    gpudsp_arb_resampler* r = (gpudsp_arb_resampler*)s;
    const gpudsp_arb_resampler* previous = (const gpudsp_arb_resampler*)from;
    GD_TRY(gd_history_copy(s->history, from->history, from->history->count));
    reset(s);
    r->clock = gd_arb_clock_continue(r->coming, &previous->clock);
    r->taken = previous->taken;
    return GPUDSP_OK;
}

GD_OPERATION(arb_resampler,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .history_left = history_left,
             .process = process,
             .reset = reset,
             .take_over = take_over)
GD_FILTER_CALLS(arb_resampler)

/* How many outputs must pass before the filter of `at` reaches only samples that were
 * kept, or the zeros before the stream. */
static size_t outputs_until_kept(const gpudsp_arb_resampler* r, const gd_arb_clock* at)
{
    const int kept = r->stream.history->count;
    if (r->taken <= (uint64_t)kept)
        return 0;
    const gd_ticks back = GD_DIVIDE_UP(window_of(&r->filter, at).back, at->sample);
    return gd_arb_outputs_before(&r->clock, (back - kept - 1) * r->clock.sample);
}

static gpudsp_status make_room(gpudsp_arb_resampler* r, const gd_arb_clock* at)
{
    gd_history* now = r->stream.history;
    if (r->stream.options.keeps_no_history ||
        history_needed(&r->filter, at) <= now->pitch)
        return GPUDSP_OK;
    GD_TRY(check_history(r, at));
    gd_history longer = { .queue = now->queue, .streams = now->streams };
    GD_TRY(gd_history_resize(&longer, history_wanted(r, at)));
    const gpudsp_status status = gd_history_copy(&longer, now, now->count);
    gd_history_free(status == GPUDSP_OK ? now : &longer);
    if (status == GPUDSP_OK)
        *now = longer;
    return status;
}

static gpudsp_status set_rate(gpudsp_arb_resampler* r, double rate)
{
    gd_arb_clock coming;
    GD_TRY(gd_arb_clock_start(rate, &coming));
    GD_TRY(make_room(r, &coming));
    const bool lengthens =
        gd_arb_is_designed(&r->filter) && rate < GD_MIN(r->clock.rate, 1.0);
    r->coming = coming;
    r->change_at = lengthens ? outputs_until_kept(r, &coming) : 0;
    if (r->change_at == 0 && rate != r->clock.rate) {
        r->clock = gd_arb_clock_continue(coming, &r->clock);
        r->continues = false;
    }
    return GPUDSP_OK;
}

gpudsp_status gpudsp_arb_resampler_set_rate(gpudsp_arb_resampler* r, double rate)
{
    GD_TRY(gd_check_object("arb_resampler", r));
    return gd_blame("arb_resampler", set_rate(r, rate));
}

double gpudsp_arb_resampler_rate(const gpudsp_arb_resampler* r) { return r->coming.rate; }

gpudsp_status
gpudsp_internal_arb_resampler_length(double rate, size_t n_in, size_t* n_out)
{
    gd_arb_clock clock;
    GD_TRY(gd_arb_clock_start(rate, &clock));
    *n_out = outputs_by(NULL, &clock, n_in, true);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_arb_resampler_advance(
    gpudsp_arb_resampler* r, const void* in, size_t n_in, void* out, size_t n_out)
{
    gd_call call = {
        .in = &in, .n_in = &n_in, .out = &out, .capacity = n_out, .n_out = n_out
    };
    return gd_run(&r->stream, &call);
}

static size_t nearest_by(const gd_arb_clock* clock, int64_t sample, double* later_samples)
{
    const gd_ticks time = sample * clock->sample;
    /* A sample that is halfway goes to the later output, even if the clock has been
     * rounded at each change of rate. */
    const gd_ticks rounding = (gd_ticks)1 << 16;
    const size_t output = gd_arb_outputs_before(clock, time - clock->step / 2 + rounding);
    *later_samples = (double)(gd_arb_clock_after(*clock, 0, output).next - time) /
                     (double)clock->sample;
    return output;
}

size_t gpudsp_internal_arb_resampler_nearest(const gpudsp_arb_resampler* r,
                                             int64_t sample,
                                             double* later_samples)
{
    const size_t output = nearest_by(&r->clock, sample, later_samples);
    if (r->change_at == 0 || output < r->change_at)
        return output;
    const gd_arb_clock changed = changed_clock(r);
    return r->change_at + nearest_by(&changed, sample, later_samples);
}

size_t gpudsp_internal_arb_resampler_change_at(const gpudsp_arb_resampler* r)
{
    return r->change_at;
}

double gpudsp_internal_arb_resampler_rate_at(const gpudsp_arb_resampler* r, size_t output)
{
    return output < r->change_at ? r->clock.rate : r->coming.rate;
}

double gpudsp_internal_arb_resampler_reach_samples(const gpudsp_arb_resampler* r)
{
    const gd_arb_filter* f = &r->filter;
    return gd_arb_is_designed(f)
               ? (double)window_of(f, &r->coming).on / (double)r->coming.sample
               : (f->n_given - 1) / 2.0 / f->branches;
}

size_t gpudsp_internal_arb_resampler_incomplete(const gpudsp_arb_resampler* r)
{
    return outputs_until_kept(r, &r->clock);
}

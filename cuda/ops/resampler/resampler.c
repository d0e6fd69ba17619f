/* The resampler as a stream: where its next output lies among the samples. */
#include "base/integers.h"
#include "ops/resampler/paths.h"
#include "stream/stream.h"

#include <stdio.h>

struct gpudsp_resampler {
    gd_stream stream;
    gd_resampler_filter filter;
    gd_resampler_plan plan;
    gd_resampler_cpu* cpu; /* one of these two */
    gd_resampler_gpu* gpu;
    int64_t inverse_down; /* modulo up */

    /* m D - N I, after N samples and m outputs. It stays small in any stream. */
    int64_t lead;
};

static const size_t max_call = (size_t)1 << 38; /* times a factor, it fits in 63 bits */

static int64_t inverse_modulo(int64_t value, int64_t modulus)
{
    int64_t a = modulus, b = value % modulus, a_times = 0, b_times = 1;
    while (b > 0) {
        const int64_t rest = a % b, rest_times = a_times - a / b * b_times;
        a = b;
        a_times = b_times;
        b = rest;
        b_times = rest_times;
    }
    return (a_times + modulus) % modulus;
}

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gpudsp_resampler* r = (gpudsp_resampler*)s;
    const gd_resampler_shape* shape = &r->filter.shape;
    GD_TRY(gd_resampler_filter_make(
        &s->pool, config, !s->options.keeps_no_history, &r->filter));
    r->inverse_down = inverse_modulo(shape->down, shape->up);
    s->format = gd_format_of(shape->streams, shape->output_type);
    s->taps = r->filter.taps;
    s->n_taps = r->filter.n_taps;
    s->format.delay_samples = r->filter.delay_samples;
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_resampler* r = (gpudsp_resampler*)s;
    GD_TRY(gd_resampler_choose_plan(&r->filter.shape, &s->options, &r->plan));
    gd_resampler_describe(&r->plan, s->plan, sizeof s->plan);
    gd_resampler_program(&r->filter.shape, &r->plan, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_resampler* r = (gpudsp_resampler*)s;
    /* A whole window, since a call may leave outputs of its last sample for the next. */
    GD_TRY(gd_keep_history(
        s, GD_MAX(r->filter.shape.branch_taps, s->options.least_history)));
    if (program)
        return gd_resampler_gpu_create(
            &s->pool, &s->setup, &r->filter, &r->plan, program, &r->gpu);
    GD_TRY(GD_PICK(s->in_double, gd_resampler_cpu_create)(
        &s->pool, &r->filter, s->options.method, &r->cpu));
    snprintf(s->plan,
             sizeof s->plan,
             "%s",
             GD_PICK(s->in_double, gd_resampler_cpu_plan)(r->cpu));
    return GPUDSP_OK;
}

/* The outputs less than `ahead` beyond the next one, at the interpolated rate. */
static size_t outputs_within(const gpudsp_resampler* r, int64_t ahead)
{
    return ahead > 0 ? (size_t)GD_DIVIDE_UP(ahead, r->filter.shape.down) : 0;
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_resampler* r = (const gpudsp_resampler*)s;
    const int64_t end = (int64_t)GD_MIN(n_in[0], max_call) * r->filter.shape.up;
    return outputs_within(r, end - r->lead - r->filter.start);
}

static size_t flush_count(const gd_stream* s)
{
    const gpudsp_resampler* r = (const gpudsp_resampler*)s;
    return outputs_within(r, -r->lead);
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_resampler* r = (gpudsp_resampler*)s;
    const gd_resampler_shape* shape = &r->filter.shape;
    /* The next output is the one of its period that has this phase. */
    const int64_t up = shape->up, time = r->lead + r->filter.start;
    const int64_t first = (time % up + up) * r->inverse_down % up;
    gd_resampler_arguments a = {
        .input = call->joined[0],
        .out = call->out[0],
        .n_out = (long long)call->n_out,
        .out_pitch = shape->streams.interleaved ? 1 : (long long)call->capacity,
        .origin = (time - first * shape->down) / up - (shape->branch_taps - 1),
        .first = (int)first,
        .clipped = call->clipped,
    };
    GD_TRY(r->gpu ? gd_resampler_gpu_process(r->gpu, &a)
                  : GD_PICK(s->in_double, gd_resampler_cpu_process)(r->cpu, &a));
    r->lead += (int64_t)call->n_out * shape->down - (int64_t)call->n_in[0] * up;
    return GPUDSP_OK;
}

static void reset(gd_stream* s) { ((gpudsp_resampler*)s)->lead = 0; }

static gpudsp_status take_over(gd_stream* s, const gd_stream* from)
{
    gpudsp_resampler* r = (gpudsp_resampler*)s;
    const gpudsp_resampler* previous = (const gpudsp_resampler*)from;
    const gd_resampler_shape *now = &r->filter.shape, *then = &previous->filter.shape;
    if (now->up != then->up || now->down != then->down)
        return GD_REFUSE("take_over needs the same ratio");

    /* With an earlier start, outputs are due whose windows lie wholly in the past. */
    const int64_t overdue = GD_MAX(-(previous->lead + r->filter.start), 0);
    const int64_t needed = GD_DIVIDE_UP(overdue, now->up) + now->branch_taps;
    const int count =
        (int)GD_MIN(GD_MAX(needed, s->history->pitch), from->history->count);
    GD_TRY(gd_history_copy(s->history, from->history, count));
    r->lead = previous->lead;
    return GPUDSP_OK;
}

GD_OPERATION(resampler,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .process = process,
             .reset = reset,
             .take_over = take_over)
GD_FILTER_CALLS(resampler)
GD_TAPS_CALLS(resampler)

gpudsp_status gpudsp_internal_resampler_advance(
    gpudsp_resampler* r, const void* in, size_t n_in, void* out, size_t n_out)
{
    gd_call call = {
        .in = &in, .n_in = &n_in, .out = &out, .capacity = n_out, .n_out = n_out
    };
    return gd_run(&r->stream, &call);
}

void gpudsp_internal_resampler_shift(gpudsp_resampler* r, int64_t later)
{
    r->lead += later;
}

uint32_t gpudsp_resampler_interpolation(const gpudsp_resampler* r)
{
    return r->filter.interpolation;
}

uint32_t gpudsp_resampler_decimation(const gpudsp_resampler* r)
{
    return r->filter.decimation;
}

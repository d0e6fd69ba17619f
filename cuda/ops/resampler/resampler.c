/* The resampler's life cycle, its place in the stream and its history. */
#include "base/checks.h"
#include "base/integers.h"
#include "ops/resampler/paths.h"
#include "stream/object.h"

#include <stdio.h>
#include <stdlib.h>

struct gpudsp_resampler {
    gpudsp_queue* queue;
    gd_resampler_filter filter;
    gd_resampler_cpu* cpu; /* one of these two */
    gd_resampler_gpu* gpu;
    char plan[160];
    int64_t inverse_down; /* modulo up */

    /* m D - N I, after N samples and m outputs. It stays small in any stream. */
    int64_t lead;
    gd_history history;
};

static const char what[] = "resampler";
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

static gpudsp_status set_up(gpudsp_resampler* r,
                            const gpudsp_resampler_config* config,
                            const gpudsp_internal_resampler_options* options)
{
    const gd_resampler_shape* shape = &r->filter.shape;
    GD_TRY(gd_resampler_filter_make(config, !options->keeps_no_history, &r->filter));
    r->inverse_down = inverse_modulo(shape->down, shape->up);
    r->history = (gd_history){ .queue = r->queue, .streams = shape->streams };
    /* A whole window, since a call may leave outputs of its last sample for the next. */
    if (!options->keeps_no_history)
        GD_TRY(gd_history_resize(&r->history,
                                 GD_MAX(shape->branch_taps, options->least_history)));
    if (!r->queue->limits) {
        GD_TRY(gd_resampler_cpu_create(
            r->queue, &r->filter, options->forced_method, &r->cpu));
        snprintf(r->plan, sizeof r->plan, "%s", gd_resampler_cpu_plan(r->cpu));
        return GPUDSP_OK;
    }
    gd_resampler_plan plan;
    GD_TRY(gd_resampler_choose_plan(shape,
                                    options->limits ? options->limits : r->queue->limits,
                                    options->forced_method,
                                    &plan));
    gd_resampler_describe(&plan, r->plan, sizeof r->plan);
    return gd_resampler_gpu_create(r->queue, &r->filter, &plan, &r->gpu);
}

gpudsp_status
gpudsp_internal_resampler_create(gpudsp_queue* queue,
                                 const gpudsp_resampler_config* config,
                                 const gpudsp_internal_resampler_options* options,
                                 gpudsp_resampler** made)
{
    gpudsp_resampler* r;
    GD_CREATE(what, r, queue, made, set_up(r, config, options), gpudsp_resampler_destroy);
}

gpudsp_status gpudsp_resampler_create(gpudsp_queue* queue,
                                      const gpudsp_resampler_config* config,
                                      gpudsp_resampler** made)
{
    const gpudsp_internal_resampler_options usual = { 0 };
    return gpudsp_internal_resampler_create(queue, config, &usual, made);
}

void gpudsp_resampler_destroy(gpudsp_resampler* r)
{
    if (!r)
        return;
    gd_history_free(&r->history);
    gd_resampler_cpu_destroy(r->cpu);
    gd_resampler_gpu_destroy(r->gpu);
    gd_resampler_filter_free(&r->filter);
    free(r);
}

/* The outputs less than `ahead` beyond the next one, at the interpolated rate. */
static size_t outputs_within(const gpudsp_resampler* r, int64_t ahead)
{
    return ahead > 0 ? (size_t)GD_DIVIDE_UP(ahead, r->filter.shape.down) : 0;
}

size_t gpudsp_resampler_output_count(const gpudsp_resampler* r, size_t n_in)
{
    const int64_t end = (int64_t)GD_MIN(n_in, max_call) * r->filter.shape.up;
    return outputs_within(r, end - r->lead - r->filter.start);
}

size_t gpudsp_resampler_flush_count(const gpudsp_resampler* r)
{
    return outputs_within(r, -r->lead);
}

size_t gpudsp_internal_resampler_input_count(const gpudsp_resampler* r, size_t n_out)
{
    const gd_resampler_shape* shape = &r->filter.shape;
    const int64_t last = r->lead + r->filter.start + ((int64_t)n_out - 1) * shape->down;
    return n_out > 0 && last >= 0 ? (size_t)(last / shape->up) + 1 : 0;
}

static gpudsp_status advance(gpudsp_resampler* r,
                             const void* in,
                             size_t n_in,
                             void* out,
                             size_t n_out,
                             size_t out_capacity)
{
    if (n_in == 0 && n_out == 0)
        return GPUDSP_OK;
    const gd_resampler_shape* shape = &r->filter.shape;
    /* The next output is the one of its period that has this phase. */
    const int64_t up = shape->up, time = r->lead + r->filter.start;
    const int64_t first = (time % up + up) * r->inverse_down % up;
    gd_resampler_arguments a = {
        .out = out,
        .n_out = (long long)n_out,
        .out_pitch = shape->streams.interleaved ? 1 : (long long)out_capacity,
        .origin = (time - first * shape->down) / up - (shape->branch_taps - 1),
        .first = (int)first,
    };
    GD_TRY(gd_history_join(&r->history, in, n_in, r->history.pitch, &a.input));
    const size_t word_floats = r->gpu ? (size_t)gd_output_floats(shape) : 1;
    GD_TRY(gd_check_output(out, n_out, out_capacity, word_floats * sizeof(float)));
    const size_t out_bytes = (size_t)gd_output_floats(shape) * sizeof(float);
    GD_TRY(gd_input_check_apart(
        &shape->streams, &a.input, out, n_out, out_capacity, out_bytes));
    const gd_input input = a.input;
    GD_TRY(r->gpu ? gd_resampler_gpu_process(r->gpu, &a)
                  : gd_resampler_cpu_process(r->cpu, &a));
    r->lead += (int64_t)n_out * shape->down - (int64_t)n_in * up;
    gd_history_advance(&r->history, &input);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_resampler_advance(
    gpudsp_resampler* r, const void* in, size_t n_in, void* out, size_t n_out)
{
    return gd_blame(what, advance(r, in, n_in, out, n_out, n_out));
}

static gpudsp_status begin_call(const gpudsp_resampler* r, size_t* n_out)
{
    GD_TRY(gd_begin_call(what, r, n_out));
    return GPUDSP_OK;
}

gpudsp_status gpudsp_resampler_process(gpudsp_resampler* r,
                                       const void* in,
                                       size_t n_in,
                                       void* out,
                                       size_t out_capacity,
                                       size_t* n_out)
{
    GD_TRY(begin_call(r, n_out));
    const size_t count = gpudsp_resampler_output_count(r, n_in);
    GD_TRY(gd_blame(what, advance(r, in, n_in, out, count, out_capacity)));
    *n_out = count;
    return GPUDSP_OK;
}

gpudsp_status
gpudsp_resampler_flush(gpudsp_resampler* r, void* out, size_t out_capacity, size_t* n_out)
{
    GD_TRY(begin_call(r, n_out));
    const size_t count = gpudsp_resampler_flush_count(r);
    GD_TRY(gd_blame(what, advance(r, NULL, 0, out, count, out_capacity)));
    *n_out = count;
    return gpudsp_resampler_reset(r);
}

gpudsp_status gpudsp_resampler_reset(gpudsp_resampler* r)
{
    GD_TRY(gd_check_object(what, r));
    r->lead = 0;
    r->history.count = 0;
    return GPUDSP_OK;
}

static gpudsp_status take_over(gpudsp_resampler* r, const gpudsp_resampler* previous)
{
    if (!r || !previous || r == previous)
        return GD_REFUSE("take_over needs two objects");
    const gd_resampler_shape *now = &r->filter.shape, *then = &previous->filter.shape;
    if (r->queue != previous->queue || now->up != then->up || now->down != then->down ||
        now->streams.batch != then->streams.batch ||
        now->streams.type != then->streams.type)
        return GD_REFUSE("take_over needs the same queue, ratio, batch and input_type");

    /* With an earlier start, outputs are due whose windows lie wholly in the past. */
    const int64_t overdue = GD_MAX(-(previous->lead + r->filter.start), 0);
    const int64_t needed = GD_DIVIDE_UP(overdue, now->up) + now->branch_taps;
    const int count =
        (int)GD_MIN(GD_MAX(needed, r->history.pitch), previous->history.count);
    GD_TRY(gd_history_copy(&r->history, &previous->history, count));
    r->lead = previous->lead;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_resampler_take_over(gpudsp_resampler* r,
                                         const gpudsp_resampler* previous)
{
    return gd_blame(what, take_over(r, previous));
}

uint32_t gpudsp_resampler_interpolation(const gpudsp_resampler* r)
{
    return r->filter.interpolation;
}

uint32_t gpudsp_resampler_decimation(const gpudsp_resampler* r)
{
    return r->filter.decimation;
}

const float* gpudsp_resampler_taps(const gpudsp_resampler* r, size_t* n_taps)
{
    *n_taps = r->filter.n_taps;
    return r->filter.taps;
}

double gpudsp_resampler_delay_samples(const gpudsp_resampler* r)
{
    return r->filter.delay_samples;
}

const char* gpudsp_resampler_plan(const gpudsp_resampler* r) { return r->plan; }

/* The channelizer's life cycle and stream position. */
#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "ops/channelizer/paths.h"
#include "stream/object.h"

#include <stdio.h>
#include <stdlib.h>

struct gpudsp_channelizer {
    gpudsp_queue* queue;
    gd_channelizer_shape shape;
    float* taps;
    gd_channelizer_cpu* cpu; /* one of these two */
    gd_channelizer_gpu* gpu;
    char plan[160];

    uint64_t position; /* samples taken so far */
    size_t n_history;  /* how many of the latest of them the path still knows */
};

static const char what[] = "channelizer";

static gpudsp_status create_path(gpudsp_channelizer* c, const gd_channelizer_plan* plan)
{
    const size_t floats = gd_tap_floats(&c->shape),
                 padded = (size_t)gd_padded_taps(&c->shape);
    float* reversed;
    GD_NEW(reversed, padded * floats);
    for (size_t i = 0; i < c->shape.n_taps; i++)
        for (size_t part = 0; part < floats; part++)
            reversed[(padded - 1 - i) * floats + part] = c->taps[i * floats + part];

    const gpudsp_status status =
        plan ? gd_channelizer_gpu_create(c->queue, &c->shape, plan, reversed, &c->gpu)
             : gd_channelizer_cpu_create(c->queue, &c->shape, reversed, &c->cpu);
    free(reversed);
    return status;
}

static gpudsp_status set_up(gpudsp_channelizer* c,
                            const gpudsp_channelizer_config* config,
                            const char* forced_method,
                            const gpudsp_internal_limits* limits)
{
    GD_TRY(gd_channelizer_shape_of(config, &c->shape));
    GD_TRY(gd_channelizer_taps_of(config, &c->shape, &c->taps));
    if (!c->queue->limits) {
        snprintf(c->plan, sizeof c->plan, "cpu");
        return create_path(c, NULL);
    }
    gd_channelizer_plan plan;
    GD_TRY(gd_channelizer_choose_plan(
        &c->shape, limits ? limits : c->queue->limits, forced_method, &plan));
    gd_channelizer_describe(&plan, c->plan, sizeof c->plan);
    return create_path(c, &plan);
}

gpudsp_status gpudsp_internal_channelizer_create(gpudsp_queue* queue,
                                                 const gpudsp_channelizer_config* config,
                                                 const char* forced_method,
                                                 const gpudsp_internal_limits* limits,
                                                 gpudsp_channelizer** made)
{
    gpudsp_channelizer* c;
    GD_CREATE(what,
              c,
              queue,
              made,
              set_up(c, config, forced_method, limits),
              gpudsp_channelizer_destroy);
}

gpudsp_status gpudsp_channelizer_create(gpudsp_queue* queue,
                                        const gpudsp_channelizer_config* config,
                                        gpudsp_channelizer** made)
{
    return gpudsp_internal_channelizer_create(queue, config, NULL, NULL, made);
}

void gpudsp_channelizer_destroy(gpudsp_channelizer* c)
{
    if (!c)
        return;
    gd_channelizer_cpu_destroy(c->cpu);
    gd_channelizer_gpu_destroy(c->gpu);
    free(c->taps);
    free(c);
}

/* Samples taken since the last frame. */
static size_t pending(const gpudsp_channelizer* c)
{
    return c->position % (uint64_t)c->shape.decimation;
}

size_t gpudsp_channelizer_output_count(const gpudsp_channelizer* c, size_t n_in)
{
    return (pending(c) + n_in) / (size_t)c->shape.decimation;
}

gpudsp_status gpudsp_channelizer_process(gpudsp_channelizer* c,
                                         const void* in,
                                         size_t n_in,
                                         void* out,
                                         size_t out_capacity,
                                         size_t* n_out)
{
    if (!c || !n_out)
        return GD_REFUSE("%s: %s is NULL", what, c ? "n_out" : "the object");
    *n_out = 0;
    if (n_in == 0)
        return GPUDSP_OK;

    const gd_channelizer_shape* shape = &c->shape;
    GD_TRY(gd_blame(what, gd_check_samples(c->queue, "in", in, n_in, shape->input_type)));
    const size_t n_frames = gpudsp_channelizer_output_count(c, n_in);
    if (n_frames > out_capacity)
        return GD_REFUSE("%s: out_capacity is %zu frames; %zu samples need %zu",
                         what,
                         out_capacity,
                         n_in,
                         n_frames);
    if (n_frames > 0)
        GD_TRY(gd_blame(what,
                        gd_check_memory("out", out, sizeof(float) * (c->gpu ? 2 : 1))));
    const size_t batch = (size_t)shape->batch;
    const size_t in_bytes =
        batch * n_in * gpudsp_internal_sample_bytes(shape->input_type);
    const size_t out_bytes =
        gd_output_extent(batch, shape->interleaved, n_frames, out_capacity) *
        (size_t)shape->channels * 2 * sizeof(float);
    GD_TRY(gd_blame(what, gd_check_apart(in, in_bytes, out, out_bytes)));

    const uint64_t hop_start = c->position - pending(c),
                   channels = (uint64_t)shape->channels;
    const gd_channelizer_call call = {
        .in = in,
        .out = out,
        .n_in = n_in,
        .n_frames = n_frames,
        .out_pitch = (shape->interleaved ? 1 : out_capacity) * channels,
        .start = shape->decimation - (int)pending(c) - gd_padded_taps(shape),
        /* Sample n feeds FFT input n + 1 + D, and the window starts D later, modulo M. */
        .rotation = (int)((hop_start + 1 + 2 * (uint64_t)shape->decimation) % channels),
        .n_history = (int)c->n_history,
    };
    GD_TRY(gd_blame(what,
                    c->gpu ? gd_channelizer_gpu_process(c->gpu, &call)
                           : gd_channelizer_cpu_process(c->cpu, &call)));
    c->position += n_in;
    c->n_history = GD_MIN(c->n_history + n_in, gd_history_samples(shape));
    *n_out = n_frames;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_channelizer_reset(gpudsp_channelizer* c)
{
    if (!c)
        return GD_REFUSE("%s: the object is NULL", what);
    c->position = 0;
    c->n_history = 0;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_channelizer_flush(gpudsp_channelizer* c,
                                       void* out,
                                       size_t out_capacity,
                                       size_t* n_out)
{
    GD_TRY(gpudsp_channelizer_process(c, NULL, 0, out, out_capacity, n_out));
    return gpudsp_channelizer_reset(c);
}

gpudsp_status gpudsp_channelizer_take_over(gpudsp_channelizer* c,
                                           const gpudsp_channelizer* previous)
{
    if (!c || !previous || c == previous)
        return GD_REFUSE("%s: take_over needs two objects", what);
    const gd_channelizer_shape *now = &c->shape, *then = &previous->shape;
    if (c->queue != previous->queue || now->channels != then->channels ||
        now->decimation != then->decimation || now->batch != then->batch ||
        now->input_type != then->input_type)
        return GD_REFUSE("%s: take_over needs the same queue, numchans, decimation, "
                         "batch and input_type",
                         what);

    const size_t count = GD_MIN(previous->n_history, gd_history_samples(now));
    GD_TRY(gd_blame(what,
                    c->gpu ? gd_channelizer_gpu_take_over(c->gpu, previous->gpu, count)
                           : gd_channelizer_cpu_take_over(c->cpu, previous->cpu, count)));
    c->position = previous->position;
    c->n_history = count;
    return GPUDSP_OK;
}

const float* gpudsp_channelizer_taps(const gpudsp_channelizer* c, size_t* n_taps)
{
    *n_taps = c->shape.n_taps;
    return c->taps;
}

double gpudsp_channelizer_delay_samples(const gpudsp_channelizer* c)
{
    return (double)(c->shape.n_taps - 1) / 2.0;
}

const char* gpudsp_channelizer_plan(const gpudsp_channelizer* c) { return c->plan; }

/* The channelizer as a stream. Its two paths keep the history, and this counts it. */
#include "base/integers.h"
#include "ops/channelizer/paths.h"
#include "stream/stream.h"

struct gpudsp_channelizer {
    gd_stream stream;
    gd_channelizer_shape shape;
    gd_channelizer_plan plan;
    gd_channelizer_cpu* cpu; /* one of these two */
    gd_channelizer_gpu* gpu;

    uint64_t position; /* samples taken so far */
    size_t n_history;  /* how many of the latest of them the path still knows */
    bool takes_whole_arrays;
};

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gd_channelizer_shape* shape = &((gpudsp_channelizer*)s)->shape;
    GD_TRY(gd_channelizer_shape_of(config, shape));
    s->format = gd_format_of(
        (gd_streams){
            shape->input_type, shape->batch, shape->interleaved, shape->in_double },
        shape->output_type);
    s->format.out.width = (size_t)shape->channels;
    s->format.delay_samples = (double)(shape->n_taps - 1) / 2.0;
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_channelizer* c = (gpudsp_channelizer*)s;
    GD_TRY(gd_channelizer_choose_plan(&c->shape, &s->options, &c->plan));
    gd_channelizer_describe(&c->plan, s->plan, sizeof s->plan);
    gd_channelizer_program(&c->shape, &c->plan, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_channelizer* c = (gpudsp_channelizer*)s;
    GD_TRY(gd_channelizer_taps_of(&s->pool, config, &c->shape, &s->taps));
    s->n_taps = c->shape.n_taps;
    c->takes_whole_arrays = s->options.keeps_no_history;
    const size_t floats = gd_tap_floats(&c->shape),
                 padded = (size_t)gd_padded_taps(&c->shape);
    gd_reals reversed;
    GD_TRY(gd_new_reals(&s->setup, padded * floats, s->in_double, &reversed));
    for (size_t i = 0; i < c->shape.n_taps; i++)
        for (size_t part = 0; part < floats; part++)
            gd_set_real(reversed,
                        (padded - 1 - i) * floats + part,
                        gd_real_at(s->taps, i * floats + part));

    return program
               ? gd_channelizer_gpu_create(
                     &s->pool, &s->setup, &c->shape, &c->plan, program, reversed, &c->gpu)
               : GD_PICK(s->in_double, gd_channelizer_cpu_create)(
                     &s->pool, &c->shape, reversed, &c->cpu);
}

/* Samples taken since the last frame. */
static size_t pending(const gpudsp_channelizer* c)
{
    return c->position % (uint64_t)c->shape.decimation;
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_channelizer* c = (const gpudsp_channelizer*)s;
    return (pending(c) + n_in[0]) / (size_t)c->shape.decimation;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_channelizer* c = (gpudsp_channelizer*)s;
    const gd_channelizer_shape* shape = &c->shape;
    const uint64_t hop_start = c->position - pending(c),
                   channels = (uint64_t)shape->channels;
    const gd_channelizer_call frames = {
        .in = call->in[0],
        .out = call->out[0],
        .clipped = call->clipped,
        .n_in = call->n_in[0],
        .n_frames = call->n_out,
        .out_pitch = (shape->interleaved ? 1 : call->capacity) * channels,
        .start = shape->decimation - (int)pending(c) - gd_padded_taps(shape),
        /* Sample n feeds FFT input n + 1 + D, and the window starts D later, modulo M. */
        .rotation = (int)((hop_start + 1 + 2 * (uint64_t)shape->decimation) % channels),
        .n_history = (int)c->n_history,
        .is_whole = c->takes_whole_arrays,
    };
    GD_TRY(c->gpu ? gd_channelizer_gpu_process(c->gpu, &frames)
                  : GD_PICK(s->in_double, gd_channelizer_cpu_process)(c->cpu, &frames));
    c->position += frames.n_in;
    c->n_history = GD_MIN(c->n_history + frames.n_in, gd_history_samples(shape));
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_channelizer* c = (gpudsp_channelizer*)s;
    c->position = 0;
    c->n_history = 0;
}

static gpudsp_status take_over(gd_stream* s, const gd_stream* from)
{
    gpudsp_channelizer* c = (gpudsp_channelizer*)s;
    const gpudsp_channelizer* previous = (const gpudsp_channelizer*)from;
    if (c->shape.channels != previous->shape.channels ||
        c->shape.decimation != previous->shape.decimation)
        return GD_REFUSE("take_over needs the same numchans and decimation");
    const size_t count = GD_MIN(previous->n_history, gd_history_samples(&c->shape));
    GD_TRY(c->gpu ? gd_channelizer_gpu_take_over(c->gpu, previous->gpu, count)
                  : GD_PICK(s->in_double,
                            gd_channelizer_cpu_take_over)(c->cpu, previous->cpu, count));
    c->position = previous->position;
    c->n_history = count;
    return GPUDSP_OK;
}

GD_OPERATION(channelizer,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .process = process,
             .reset = reset,
             .take_over = take_over)
GD_FILTER_CALLS(channelizer)
GD_TAPS_CALLS(channelizer)

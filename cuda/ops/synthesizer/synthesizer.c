/* The synthesizer as a stream. Its two paths keep the history, and this counts it. */
#include "base/integers.h"
#include "ops/synthesizer/paths.h"
#include "stream/stream.h"

struct gpudsp_synthesizer {
    gd_stream stream;
    gd_synthesizer_shape shape;
    gd_synthesis_filter design; /* if no taps were given */
    gd_synthesizer_plan plan;
    gd_synthesizer_cpu* cpu; /* one of these two */
    gd_synthesizer_gpu* gpu;

    uint64_t turn;    /* outputs so far, modulo the channels */
    size_t n_history; /* how many of the latest frames the path still knows */
};

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gpudsp_synthesizer* bank = (gpudsp_synthesizer*)s;
    const gd_synthesizer_shape* shape = &bank->shape;
    GD_TRY(gd_synthesizer_shape_of(config, &bank->shape, &bank->design));
    s->format = gd_format_of(
        (gd_streams){
            shape->input_type, shape->batch, shape->interleaved, shape->in_double },
        shape->output_type);
    s->format.in.width = (size_t)shape->channels;
    s->format.delay_samples = (double)(shape->n_taps - 1) / 2.0 / shape->hop;
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_synthesizer* bank = (gpudsp_synthesizer*)s;
    GD_TRY(gd_synthesizer_choose_plan(
        &bank->shape, s->options.limits, s->options.method, &bank->plan));
    gd_synthesizer_describe(&bank->plan, s->plan, sizeof s->plan);
    gd_synthesizer_program(&bank->shape, &bank->plan, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_synthesizer* bank = (gpudsp_synthesizer*)s;
    const gd_synthesizer_shape* shape = &bank->shape;
    const gpudsp_synthesizer_config* c = config;
    const gd_reals given = gd_given(c->taps, c->taps_f64);
    const size_t count = shape->n_taps * (shape->complex_taps ? 2 : 1);
    s->n_taps = shape->n_taps;
    if (given.data) {
        GD_TRY(gd_copy_reals(&s->pool, "taps", given, count, s->in_double, &s->taps));
    } else {
        GD_TRY(gd_new_reals(&s->pool, count, s->in_double, &s->taps));
        GD_TRY(gd_synthesis_filter_taps(&bank->design, s->taps));
    }
    if (!program)
        return GD_PICK(s->in_double,
                       gd_synthesizer_cpu_create)(&s->pool, shape, s->taps, &bank->cpu);
    return gd_synthesizer_gpu_create(
        &s->pool, &s->setup, shape, &bank->plan, program, s->taps, &bank->gpu);
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    return n_in[0] * (size_t)((const gpudsp_synthesizer*)s)->shape.hop;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_synthesizer* bank = (gpudsp_synthesizer*)s;
    const gd_synthesizer_shape* shape = &bank->shape;
    const uint64_t channels = (uint64_t)shape->channels;
    const gd_synthesizer_call frames = {
        .in = call->in[0],
        .out = call->out[0],
        .clipped = call->clipped,
        .n_frames = call->n_in[0],
        .out_pitch = shape->interleaved ? 1 : call->capacity,
        .rotation = (int)((bank->turn + 2 * (uint64_t)shape->hop) % channels),
        .n_history = (int)bank->n_history,
    };
    GD_TRY(bank->gpu
               ? gd_synthesizer_gpu_process(bank->gpu, &frames)
               : GD_PICK(s->in_double, gd_synthesizer_cpu_process)(bank->cpu, &frames));
    bank->turn = (bank->turn + call->n_out) % channels;
    bank->n_history = GD_MIN(bank->n_history + frames.n_frames, (size_t)shape->depth - 1);
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_synthesizer* bank = (gpudsp_synthesizer*)s;
    bank->turn = 0;
    bank->n_history = 0;
}

static gpudsp_status take_over(gd_stream* s, const gd_stream* from)
{
    gpudsp_synthesizer* bank = (gpudsp_synthesizer*)s;
    const gpudsp_synthesizer* previous = (const gpudsp_synthesizer*)from;
    if (bank->shape.channels != previous->shape.channels ||
        bank->shape.hop != previous->shape.hop)
        return GD_REFUSE("take_over needs the same numchans and interpolation");
    const size_t count = GD_MIN(previous->n_history, (size_t)bank->shape.depth - 1);
    GD_TRY(bank->gpu ? gd_synthesizer_gpu_take_over(bank->gpu, previous->gpu, count)
                     : GD_PICK(s->in_double, gd_synthesizer_cpu_take_over)(
                           bank->cpu, previous->cpu, count));
    bank->turn = previous->turn;
    bank->n_history = count;
    return GPUDSP_OK;
}

GD_OPERATION(synthesizer,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .process = process,
             .reset = reset,
             .take_over = take_over)
GD_FILTER_CALLS(synthesizer)
GD_TAPS_CALLS(synthesizer)

/* The short-time transform as a stream. This counts the segments, and pads the ends. */
#include "base/integers.h"
#include "base/samples.h"
#include "ops/stft/paths.h"

struct gpudsp_stft {
    gd_stream stream;
    gd_stft_shape shape;
    gd_stft_window window; /* until create returns */
    gd_stft_plan plan;
    gd_stft_cpu* cpu; /* one of these two */
    gd_stft_gpu* gpu;
    int boundary; /* the zeros at each end */
    bool padded;

    /* The next segment started so many samples ago. That includes the first zeros, which
     * are not in the history, and is negative in a gap between segments. */
    int64_t waiting;
    bool has_begun;
};

static gpudsp_status configure(gd_stream* s, const void* given)
{
    gpudsp_stft* t = (gpudsp_stft*)s;
    const gpudsp_stft_config* c = given;
    gd_stft_shape* shape = &t->shape;
    GD_TRY(gd_stft_shape_of(c, false, shape));
    GD_TRY(gd_stft_window_of(&s->setup, c, shape, &t->window));
    t->waiting = t->boundary = c->boundary ? shape->nperseg / 2 : 0;
    t->padded = c->padded;
    s->format = gd_format_of(shape->streams, shape->output_type);
    s->format.out.width = (size_t)shape->bins;
    s->format.delay_samples = (shape->nperseg - 1) / 2.0;
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_stft* t = (gpudsp_stft*)s;
    return gd_stft_choose_plan(s, &t->shape, &t->plan, program);
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_stft* t = (gpudsp_stft*)s;
    const gd_stft_shape* shape = &t->shape;
    const size_t count = (size_t)shape->nperseg * (size_t)shape->window_parts;
    for (size_t i = 0; i < count; i++)
        t->window.values[i] *= t->window.root_scale;
    gd_reals window;
    GD_TRY(gd_copy_reals(program ? &s->setup : &s->pool,
                         "the scaled window",
                         gd_given(NULL, t->window.values),
                         count,
                         s->in_double,
                         &window));
    GD_TRY(gd_keep_history(s, shape->nperseg - 1));
    return program ? gd_stft_gpu_create(s, shape, &t->plan, program, window, &t->gpu)
                   : GD_PICK(s->in_double, gd_stft_cpu_create)(s, shape, window, &t->cpu);
}

static int64_t segments_in(const gpudsp_stft* t, size_t n_in)
{
    const int64_t beyond_one =
        t->waiting + (int64_t)GD_MIN(n_in, SIZE_MAX / 4) - t->shape.nperseg;
    return beyond_one < 0 ? 0 : beyond_one / t->shape.hop + 1;
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    return (size_t)segments_in((const gpudsp_stft*)s, n_in[0]);
}

static size_t flush_count(const gd_stream* s)
{
    const gpudsp_stft* t = (const gpudsp_stft*)s;
    const int64_t hop = t->shape.hop;
    const int64_t lacking = (t->shape.nperseg - t->waiting - t->boundary) % hop;
    /* A segment that would be all padding is left out, as in SciPy. */
    const int64_t padding = t->padded ? (lacking + hop) % hop % t->shape.nperseg : 0;
    return t->has_begun ? (size_t)segments_in(t, (size_t)(t->boundary + padding)) : 0;
}

static int64_t waiting_after(const gpudsp_stft* t, size_t n_in)
{
    return t->waiting + (int64_t)n_in - segments_in(t, n_in) * t->shape.hop;
}

static int history_left(const gd_stream* s, size_t n_in)
{
    return (int)GD_MAX(waiting_after((const gpudsp_stft*)s, n_in), 0);
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_stft* t = (gpudsp_stft*)s;
    const gd_stft_arguments a = {
        .x = call->joined[0],
        .out = call->out[0],
        .out_capacity = (long long)call->capacity,
        .clipped = call->clipped,
        .first_sample = -t->waiting,
        .n_segments = (long long)call->n_out,
    };
    GD_TRY(t->gpu ? gd_stft_gpu_process(t->gpu, a)
                  : GD_PICK(s->in_double, gd_stft_cpu_process)(t->cpu, a));
    t->waiting = waiting_after(t, call->n_in[0]);
    t->has_begun = true;
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_stft* t = (gpudsp_stft*)s;
    t->waiting = t->boundary;
    t->has_begun = false;
}

GD_OPERATION(stft,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .history_left = history_left,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(stft)

gpudsp_status gpudsp_stft_process(gpudsp_stft* s,
                                  const void* in,
                                  size_t n_in,
                                  void* out,
                                  size_t out_capacity,
                                  size_t* n_out)
{
    return gd_process("stft", (gd_stream*)s, &in, n_in, &out, out_capacity, n_out);
}

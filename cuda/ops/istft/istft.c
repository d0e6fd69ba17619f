/* The inverse of the short-time transform as a stream. */
#include "base/integers.h"
#include "base/samples.h"
#include "ops/istft/paths.h"

#include <gpudsp/istft.h>

struct gpudsp_istft {
    gd_stream stream;
    gd_stft_shape shape;
    gd_stft_window window; /* until create returns */
    gd_stft_plan plan;
    gd_istft_cpu* cpu; /* one of these two */
    gd_istft_gpu* gpu;
    int earlier; /* the frames so far, or the depth if that is less */
};

static gpudsp_status configure(gd_stream* s, const void* given)
{
    gpudsp_istft* t = (gpudsp_istft*)s;
    const gpudsp_istft_config* c = given;
    const gpudsp_stft_config forward = {
        .nperseg = c->nperseg,
        .noverlap = c->noverlap,
        .nfft = c->nfft,
        .scaling = c->scaling,
        .window = c->window,
        .window_f64 = c->window_f64,
        .n_window = c->n_window,
        .samp_rate = c->samp_rate,
        .batch = c->batch,
        .layout = c->layout,
        .input_type = c->input_type,
        .output_type = c->output_type,
        .two_sided = c->two_sided,
    };
    gd_stft_shape* shape = &t->shape;
    GD_TRY(gd_stft_shape_of(&forward, true, shape));
    GD_TRY(gd_stft_window_of(&s->setup, &forward, shape, &t->window));
    shape->plain_sum = c->plain_sum;
    s->format = gd_format_of(shape->streams, shape->output_type);
    s->format.in.width = (size_t)shape->bins;
    const int boundary = shape->nperseg / 2;
    s->format.delay_samples = (double)boundary / shape->hop;
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_istft* t = (gpudsp_istft*)s;
    return gd_stft_choose_plan(s, &t->shape, &t->plan, program);
}

static gpudsp_status weights_of(gd_pool* pool, gpudsp_istft* t, gd_istft_weights* made)
{
    const size_t length = (size_t)t->shape.nperseg, hop = (size_t)t->shape.hop;
    const bool in_double = t->stream.in_double;
    double* values = t->window.values;
    GD_TRY(gd_new_reals(pool, length, in_double, &made->squares));
    GD_TRY(gd_new_reals(pool, length, in_double, &made->gains));
    for (size_t column = 0; column < GD_MIN(hop, length); column++) {
        double cover = 0.0;
        for (size_t n = column; n < length; n += hop) {
            gd_set_real(made->squares, n, values[n] * values[n]);
            cover += values[n] * values[n];
            values[n] /= t->window.root_scale * t->shape.nfft;
        }
        gd_set_real(made->gains, column, cover > GD_LEAST_COVER ? 1.0 / cover : 1.0);
    }
    return gd_copy_reals(pool,
                         "the scaled window",
                         gd_given(NULL, values),
                         length,
                         in_double,
                         &made->window);
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_istft* t = (gpudsp_istft*)s;
    gd_istft_weights weights;
    GD_TRY(weights_of(program ? &s->setup : &s->pool, t, &weights));
    if (program)
        return gd_istft_gpu_create(s, &t->shape, &t->plan, program, &weights, &t->gpu);
    return GD_PICK(s->in_double, gd_istft_cpu_create)(s, &t->shape, &weights, &t->cpu);
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    return n_in[0] * (size_t)((const gpudsp_istft*)s)->shape.hop;
}

static size_t flush_count(const gd_stream* s)
{
    const gpudsp_istft* t = (const gpudsp_istft*)s;
    return t->earlier > 0 ? (size_t)gd_stft_overlap(&t->shape) : 0;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_istft* t = (gpudsp_istft*)s;
    const gd_istft_arguments a = {
        .in = call->in[0],
        .out = call->out[0],
        .out_capacity = (long long)call->capacity,
        .clipped = call->clipped,
        .n_frames = (long long)call->n_in[0],
        .n_streams = (unsigned)t->shape.streams.batch,
        .earlier = t->earlier,
    };
    GD_TRY(t->gpu ? gd_istft_gpu_process(t->gpu, a)
                  : GD_PICK(s->in_double, gd_istft_cpu_process)(t->cpu, a));
    t->earlier =
        (int)GD_MIN(t->earlier + a.n_frames, (long long)gd_stft_depth(&t->shape));
    return GPUDSP_OK;
}

static void reset(gd_stream* s) { ((gpudsp_istft*)s)->earlier = 0; }

GD_OPERATION(istft,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(istft)

gpudsp_status gpudsp_istft_process(gpudsp_istft* s,
                                   const void* in,
                                   size_t n_in,
                                   void* out,
                                   size_t out_capacity,
                                   size_t* n_out)
{
    return gd_process("istft", (gd_stream*)s, &in, n_in, &out, out_capacity, n_out);
}

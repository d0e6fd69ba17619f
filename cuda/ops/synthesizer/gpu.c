/* Runs a synthesizer plan: owns its device memory, and turns a call into launches. */
#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"
#include "dsp/filter_bank.h"
#include "ops/synthesizer/arguments.h"
#include "ops/synthesizer/paths.h"

struct gd_synthesizer_gpu {
    gpudsp_queue* queue;
    gd_synthesizer_shape shape;
    gd_synthesizer_plan plan;
    gd_kernel synthesize, filter;
    gd_gpu_fft* cufft;
    void *taps, *twiddles, *scratch;
    gd_bank_history history;
};

static size_t frame_bytes(const gd_synthesizer_shape* shape)
{
    return (size_t)shape->channels * gd_sample_floats(shape->input_type) *
           (size_t)gd_real_bytes(shape->in_double);
}

static size_t history_frames(const gd_synthesizer_shape* shape)
{
    return (size_t)shape->depth - 1;
}

/* Kernels read up to a frame before the taps and after them, or as far as the halo. */
static gpudsp_status
upload_taps(gd_pool* pool, gd_pool* setup, gd_synthesizer_gpu* gpu, gd_reals taps)
{
    const gd_synthesizer_shape* shape = &gpu->shape;
    const size_t parts = shape->complex_taps ? 2 : 1, channels = (size_t)shape->channels;
    const size_t hops = (size_t)GD_MAX(shape->depth, gd_synthesizer_halo(&gpu->plan) + 1);
    const size_t floats = (hops * (size_t)shape->hop + 2 * channels) * parts;
    gd_reals padded;
    GD_TRY(gd_new_reals(setup, floats, shape->in_double, &padded));
    for (size_t i = 0; i < shape->n_taps * parts; i++)
        gd_set_real(padded, channels * parts + i, gd_real_at(taps, i));
    return gd_upload_reals(pool, padded, floats, &gpu->taps);
}

gpudsp_status gd_synthesizer_gpu_create(gd_pool* pool,
                                        gd_pool* setup,
                                        const gd_synthesizer_shape* shape,
                                        const gd_synthesizer_plan* plan,
                                        const gd_program* program,
                                        gd_reals taps,
                                        gd_synthesizer_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_synthesizer_gpu* gpu = *made;
    gpu->queue = pool->queue;
    gpu->shape = *shape;
    gpu->plan = *plan;

    GD_TRY(gd_bank_history_create(pool,
                                  (size_t)shape->batch,
                                  history_frames(shape) * frame_bytes(shape),
                                  &gpu->history));
    GD_TRY(upload_taps(pool, setup, gpu, taps));

    gpu->synthesize =
        (gd_kernel){ .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, "synthesize", &gpu->synthesize));
    if (plan->scratch_frames) {
        /* Outputs that are not stored may read up to two frames past a piece. */
        const size_t values =
            ((size_t)plan->scratch_frames + 2) * (size_t)shape->channels;
        GD_TRY(gd_alloc_zeros(
            pool, 2 * values * (size_t)gd_real_bytes(shape->in_double), &gpu->scratch));
        gpu->filter.threads = gd_synthesizer_filter_threads;
        GD_TRY(gd_kernel_load(gpu->queue, program, "filter", &gpu->filter));
    }
    return plan->method == gd_synthesizer_cufft
               ? gd_gpu_fft_create(pool,
                                   shape->channels,
                                   plan->scratch_frames,
                                   shape->in_double,
                                   &gpu->cufft)
               : gd_fft_upload_twiddles(pool, &plan->fft, &gpu->twiddles);
}

/* A short call has few frames, but may still have a long history to move. */
static gpudsp_status
launch(gd_synthesizer_gpu* gpu, size_t blocks, const gd_synthesizer_arguments* a)
{
    const gd_kernel* kernel = &gpu->synthesize;
    const size_t frames =
        a->next_history ? a->n_streams * history_frames(&gpu->shape) : 0;
    const size_t movers =
        GD_MIN(frames * (size_t)gpu->shape.channels / (size_t)kernel->threads,
               (size_t)kernel->resident_blocks);
    return gd_kernel_launch(gpu->queue, kernel, GD_MAX(blocks, movers), a);
}

static gpudsp_status run_tiled(gd_synthesizer_gpu* gpu, const gd_synthesizer_arguments* a)
{
    const gd_synthesizer_plan* plan = &gpu->plan;
    const size_t frames = (size_t)plan->run * (size_t)plan->period * (size_t)plan->groups;
    return launch(gpu, GD_DIVIDE_UP((size_t)a->n_frames, frames) * a->n_streams, a);
}

/*
 * Cuts the streams into as many stretches as the card runs at once. Streams seldom divide
 * that number, so several make a few rounds, while stretches stay long beside the
 * warm-up.
 */
static gpudsp_status run_sliding(gd_synthesizer_gpu* gpu, gd_synthesizer_arguments* a)
{
    const gd_synthesizer_plan* plan = &gpu->plan;
    const size_t run = (size_t)plan->run, period = (size_t)plan->period,
                 at_once = (size_t)gpu->synthesize.resident_blocks * (size_t)plan->groups;
    const size_t periods = GD_DIVIDE_UP((size_t)a->n_frames, period),
                 warm_up = GD_DIVIDE_UP(history_frames(&gpu->shape), period);
    size_t cuts = GD_MAX(at_once / a->n_streams, 1);
    if (cuts < 8)
        cuts = GD_MAX(cuts,
                      GD_MIN(8 * at_once / a->n_streams, periods / (8 * warm_up + run)));
    /* The cap keeps the outputs of a stretch within 32 bits. */
    const size_t tiles =
        GD_MIN(GD_DIVIDE_UP(GD_DIVIDE_UP(periods, cuts) + warm_up, run), 4096);
    a->tiles_per_stretch = (unsigned)tiles;
    const size_t stretches = GD_DIVIDE_UP(periods, tiles * run - warm_up) * a->n_streams;
    return launch(gpu, GD_DIVIDE_UP(stretches, (size_t)plan->groups), a);
}

static gpudsp_status run_piece(gd_synthesizer_gpu* gpu, gd_synthesizer_arguments* a)
{
    const gd_synthesizer_plan* plan = &gpu->plan;
    const size_t channels = (size_t)gpu->shape.channels, groups = (size_t)plan->groups;
    const size_t rows =
        a->piece_streams * ((size_t)gd_synthesizer_halo(plan) + a->piece_frames);
    GD_TRY(launch(gpu,
                  gpu->cufft
                      ? GD_DIVIDE_UP(rows * channels, groups * (size_t)plan->threads)
                      : GD_DIVIDE_UP(rows, groups),
                  a));
    if (gpu->cufft)
        GD_TRY(gd_gpu_fft_forward_first(gpu->cufft, rows, gpu->scratch, gpu->scratch));

    /* Few channels would leave much of their last strip idle, and fit in L1 as they are.
     */
    const size_t strip = (size_t)(gd_synthesizer_strip_threads / plan->streams),
                 height = gd_synthesizer_filter_threads / gd_synthesizer_strip_threads;
    const size_t span =
        plan->stride > 1 ? channels : (size_t)plan->period * (size_t)gpu->shape.hop;
    const size_t width = channels >= 4 * strip ? channels : strip,
                 runs = a->piece_frames / (size_t)gd_synthesizer_granule(plan) * span;
    const size_t blocks = GD_DIVIDE_UP(width, strip) * GD_DIVIDE_UP(runs, width * height);
    a->row_width = (unsigned)width;
    a->blocks_per_set = (unsigned)blocks;
    return gd_kernel_launch(gpu->queue,
                            &gpu->filter,
                            blocks *
                                GD_DIVIDE_UP(a->piece_streams, (size_t)plan->streams),
                            a);
}

/* A piece is many frames of a few streams, or all the frames of many. */
static gpudsp_status run_pieces(gd_synthesizer_gpu* gpu, gd_synthesizer_arguments* a)
{
    const gd_synthesizer_plan* plan = &gpu->plan;
    const long long halo = gd_synthesizer_halo(plan),
                    room = plan->scratch_frames / plan->streams;
    const long long frames = GD_MIN(
        GD_ROUND_UP(a->n_frames, (long long)gd_synthesizer_granule(plan)), room - halo);
    const unsigned streams = (unsigned)(room / (halo + frames) * plan->streams);
    a->piece_frames = (unsigned)frames;
    for (a->first_frame = 0; a->first_frame < a->n_frames; a->first_frame += frames) {
        for (a->first_stream = 0; a->first_stream < a->n_streams;
             a->first_stream += streams) {
            a->piece_streams = GD_MIN(streams, a->n_streams - a->first_stream);
            GD_TRY(run_piece(gpu, a));
            a->next_history = NULL;
        }
    }
    return GPUDSP_OK;
}

gpudsp_status gd_synthesizer_gpu_process(gd_synthesizer_gpu* gpu,
                                         const gd_synthesizer_call* call)
{
    gd_synthesizer_arguments a = {
        .in = call->in,
        .out = call->out,
        .clipped = call->clipped,
        .taps = gpu->taps,
        .twiddles = gpu->twiddles,
        .scratch = gpu->scratch,
        .history = gpu->history.now,
        .next_history = gpu->history.next,
        .n_frames = (long long)call->n_frames,
        .out_pitch = (long long)call->out_pitch,
        .rotation = call->rotation,
        .n_history = call->n_history,
        .n_streams = (unsigned)gpu->shape.batch,
    };
    GD_TRY(gpu->scratch                               ? run_pieces(gpu, &a)
           : gpu->plan.method == gd_synthesizer_tiled ? run_tiled(gpu, &a)
                                                      : run_sliding(gpu, &a));
    gd_bank_history_advance(&gpu->history);
    return GPUDSP_OK;
}

gpudsp_status gd_synthesizer_gpu_take_over(gd_synthesizer_gpu* gpu,
                                           const gd_synthesizer_gpu* previous,
                                           size_t count)
{
    return gd_bank_history_copy(
        gpu->queue, &gpu->history, &previous->history, count * frame_bytes(&gpu->shape));
}

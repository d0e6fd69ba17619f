/* Runs a channelizer plan: owns its device memory, and turns a call into launches. */
#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"
#include "dsp/filter_bank.h"
#include "ops/channelizer/arguments.h"
#include "ops/channelizer/paths.h"

struct gd_channelizer_gpu {
    gpudsp_queue* queue;
    gd_channelizer_shape shape;
    gd_channelizer_plan plan;
    gd_kernel channelize, deliver;
    gd_gpu_fft* cufft;
    void *taps, *twiddles, *scratch;
    gd_bank_history history;
};

static size_t sample_bytes(const gd_channelizer_gpu* gpu)
{
    return gd_sample_floats(gpu->shape.input_type) *
           (size_t)gd_real_bytes(gpu->shape.in_double);
}

static gpudsp_status
prepare_cufft(gd_pool* pool, gd_channelizer_gpu* gpu, const gd_program* program)
{
    const int transforms = gpu->plan.piece_frames / gpu->plan.frames_per_fft;
    const size_t floats = 2 * (size_t)transforms * (size_t)gpu->shape.channels;
    gpu->deliver.threads = gpu->plan.threads;
    GD_TRY(gd_kernel_load(gpu->queue, program, "deliver", &gpu->deliver));
    GD_TRY(gd_alloc_zeros(
        pool, floats * (size_t)gd_real_bytes(gpu->shape.in_double), &gpu->scratch));
    return gd_gpu_fft_create(
        pool, gpu->shape.channels, transforms, gpu->shape.in_double, &gpu->cufft);
}

gpudsp_status gd_channelizer_gpu_create(gd_pool* pool,
                                        const gd_channelizer_shape* shape,
                                        const gd_channelizer_plan* plan,
                                        const gd_program* program,
                                        gd_reals reversed,
                                        gd_channelizer_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_channelizer_gpu* gpu = *made;
    gpu->queue = pool->queue;
    gpu->shape = *shape;
    gpu->plan = *plan;

    GD_TRY(gd_bank_history_create(pool,
                                  (size_t)shape->batch,
                                  gd_history_samples(shape) * sample_bytes(gpu),
                                  &gpu->history));
    GD_TRY(gd_upload_reals(pool,
                           reversed,
                           (size_t)gd_padded_taps(shape) * gd_tap_floats(shape),
                           &gpu->taps));

    gpu->channelize =
        (gd_kernel){ .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, "channelize", &gpu->channelize));
    if (plan->method == gd_channelizer_cufft)
        return prepare_cufft(pool, gpu, program);
    return gd_fft_upload_twiddles(pool, &plan->fft, &gpu->twiddles);
}

/* A short call has few frames, but may still have a long history to move. */
static gpudsp_status
launch(gd_channelizer_gpu* gpu, size_t blocks, const gd_channelizer_arguments* a)
{
    const gd_kernel* kernel = &gpu->channelize;
    const size_t history =
        a->next_history ? a->n_streams * gd_history_samples(&gpu->shape) : 0;
    const size_t movers =
        GD_MIN(history / (size_t)kernel->threads + 1, (size_t)kernel->resident_blocks);
    blocks = GD_MAX(blocks, movers);
    return gd_kernel_launch(gpu->queue, kernel, blocks, a);
}

static gpudsp_status run_fused(gd_channelizer_gpu* gpu, gd_channelizer_arguments* a)
{
    const gd_channelizer_plan* plan = &gpu->plan;
    const size_t tile_frames =
        (size_t)plan->run * (size_t)plan->period * (size_t)plan->groups;
    const size_t tiles = GD_DIVIDE_UP((size_t)a->n_frames, tile_frames);
    a->tiles_per_run = 1;
    if (plan->method == gd_channelizer_sliding && tiles > 0) {
        /* The cap keeps frame numbers within a block inside 32 bits. */
        const size_t runs = GD_MAX(a->resident_blocks / a->n_sets, 1);
        a->tiles_per_run = (unsigned)GD_MIN(GD_DIVIDE_UP(tiles, runs), 4096);
    }
    return launch(gpu, GD_DIVIDE_UP(tiles, a->tiles_per_run) * a->n_sets, a);
}

static gpudsp_status run_piece(gd_channelizer_gpu* gpu, const gd_channelizer_arguments* a)
{
    const gd_channelizer_plan* plan = &gpu->plan;
    const size_t frames = (size_t)a->piece_sets * (size_t)plan->streams * a->piece_frames;
    const size_t values = frames * (size_t)gpu->shape.channels,
                 threads = (size_t)plan->threads;
    GD_TRY(launch(gpu, GD_DIVIDE_UP(values / (size_t)plan->run, threads), a));

    const bool fills_output =
        gpu->shape.output_type == gd_working_type(true, gpu->shape.in_double) &&
        plan->frames_per_fft == 1 && !gpu->shape.interleaved &&
        a->piece_frames == (unsigned)plan->piece_frames &&
        a->first_frame + a->piece_frames <= a->n_frames;
    if (fills_output)
        return gd_gpu_fft_forward(
            gpu->cufft,
            gpu->scratch,
            (char*)a->out +
                (long long)gpudsp_internal_sample_bytes(gpu->shape.output_type) *
                    (a->first_set * a->out_pitch + a->first_frame * gpu->shape.channels));
    GD_TRY(gd_gpu_fft_forward(gpu->cufft, gpu->scratch, gpu->scratch));
    return gd_kernel_launch(gpu->queue,
                            &gpu->deliver,
                            GD_DIVIDE_UP(values / (size_t)plan->frames_per_fft, threads),
                            a);
}

/* A piece is many frames of one set of streams, or all the frames of many sets. */
static gpudsp_status run_pieces(gd_channelizer_gpu* gpu, gd_channelizer_arguments* a)
{
    if (a->n_frames == 0)
        return launch(gpu, 0, a);
    const gd_channelizer_plan* plan = &gpu->plan;
    const long long granule = (long long)plan->run * plan->period * plan->groups;
    const long long room = plan->piece_frames / plan->streams;
    const long long frames = GD_MIN(GD_ROUND_UP(a->n_frames, granule), room);
    const unsigned sets = (unsigned)(room / frames);
    a->piece_frames = (unsigned)frames;
    for (a->first_frame = 0; a->first_frame < a->n_frames; a->first_frame += frames) {
        for (a->first_set = 0; a->first_set < a->n_sets; a->first_set += sets) {
            a->piece_sets = GD_MIN(sets, a->n_sets - a->first_set);
            GD_TRY(run_piece(gpu, a));
            a->next_history = NULL;
        }
    }
    return GPUDSP_OK;
}

gpudsp_status gd_channelizer_gpu_process(gd_channelizer_gpu* gpu,
                                         const gd_channelizer_call* call)
{
    gd_channelizer_arguments a = {
        .in = call->in,
        .out = call->out,
        .clipped = call->clipped,
        .taps = gpu->taps,
        .twiddles = gpu->twiddles,
        .scratch = gpu->scratch,
        .history = gpu->history.now,
        .next_history = gpu->history.next,
        .n_in = (long long)call->n_in,
        .n_frames = (long long)call->n_frames,
        .out_pitch = (long long)call->out_pitch,
        .start = call->start,
        .rotation = call->rotation,
        .n_history = call->n_history,
        .n_streams = (unsigned)gpu->shape.batch,
        .resident_blocks = (unsigned)gpu->channelize.resident_blocks,
        .n_sets = (unsigned)GD_DIVIDE_UP(gpu->shape.batch, gpu->plan.streams),
    };
    GD_TRY(gpu->cufft ? run_pieces(gpu, &a) : run_fused(gpu, &a));
    gd_bank_history_advance(&gpu->history);
    return GPUDSP_OK;
}

gpudsp_status gd_channelizer_gpu_take_over(gd_channelizer_gpu* gpu,
                                           const gd_channelizer_gpu* previous,
                                           size_t count)
{
    return gd_bank_history_copy(
        gpu->queue, &gpu->history, &previous->history, count * sample_bytes(gpu));
}

/* Runs a channelizer plan: owns its device memory, and turns a call into launches. */
#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"
#include "dsp/filter_bank.h"
#include "ops/channelizer/arguments.h"
#include "ops/channelizer/paths.h"

#include <math.h>

struct gd_channelizer_gpu {
    gpudsp_queue* queue;
    gd_channelizer_shape shape;
    gd_channelizer_plan plan;
    gd_kernel channelize, finish; /* the second comes last, if the plan is not fused */
    gd_gpu_fft* cufft;
    void *taps, *twiddles, *column_twiddles, *turns, *scratch;
    gd_bank_history history;
};

static size_t sample_bytes(const gd_channelizer_gpu* gpu)
{
    return gd_sample_floats(gpu->shape.input_type) *
           (size_t)gd_real_bytes(gpu->shape.in_double);
}

static size_t point_bytes(const gd_channelizer_gpu* gpu)
{
    return 2 * (size_t)gd_real_bytes(gpu->shape.in_double);
}

/* In the order of tap_place, in filter.cuh. */
static gpudsp_status
upload_taps(gd_pool* pool, gd_pool* setup, gd_channelizer_gpu* gpu, gd_reals reversed)
{
    const size_t parts = gd_tap_floats(&gpu->shape),
                 count = (size_t)gd_padded_taps(&gpu->shape) * parts;
    if (!gpu->plan.taps_by_strip)
        return gd_upload_reals(pool, reversed, count, &gpu->taps);
    const size_t width = (size_t)gpu->plan.width * parts,
                 lanes = (size_t)gpu->plan.lanes * parts, rows = count / width;
    gd_reals strips;
    GD_TRY(gd_new_reals(
        setup, GD_ROUND_UP(width, lanes) * rows, reversed.in_double, &strips));
    for (size_t first = 0; first < width; first += lanes)
        for (size_t row = 0; row < rows; row++)
            for (size_t i = 0; i < GD_MIN(lanes, width - first); i++)
                gd_set_real(strips,
                            first * rows + row * lanes + i,
                            gd_real_at(reversed, row * width + first + i));
    return gd_upload_reals(pool, strips, GD_ROUND_UP(width, lanes) * rows, &gpu->taps);
}

static gpudsp_status
prepare_cufft(gd_pool* pool, gd_channelizer_gpu* gpu, const gd_program* program)
{
    const int transforms = gpu->plan.scratch_frames / gpu->plan.frames_per_fft;
    gpu->finish.threads = gpu->plan.threads;
    GD_TRY(gd_kernel_load(gpu->queue, program, "deliver", &gpu->finish));
    return gd_gpu_fft_create(
        pool, gpu->shape.channels, transforms, gpu->shape.in_double, &gpu->cufft);
}

/* As [i][r], the part of split.cu's w(n r) for the i-th of the n that a thread has. */
static gpudsp_status upload_turns(gd_pool* pool, gd_pool* setup, gd_channelizer_gpu* gpu)
{
    const gd_fft_layout* second = &gpu->plan.second.fft;
    const int step = gd_fft_points(second) / second->radix[0],
              height = gpu->plan.fft.size;
    const size_t count = (size_t)gd_fft_first_radix(second) * (size_t)height;
    gd_reals table;
    GD_TRY(gd_new_reals(setup, 2 * count, gpu->shape.in_double, &table));
    for (size_t at = 0; at < count; at++) {
        const int i = (int)at / height, r = (int)at % height;
        const double angle = -2.0 * M_PI * i * step * r / gpu->shape.channels;
        gd_set_real(table, 2 * at, cos(angle));
        gd_set_real(table, 2 * at + 1, sin(angle));
    }
    return gd_upload_reals(pool, table, 2 * count, &gpu->turns);
}

static gpudsp_status prepare_split(gd_pool* pool,
                                   gd_pool* setup,
                                   gd_channelizer_gpu* gpu,
                                   const gd_program* program)
{
    const gd_fft_strip* second = &gpu->plan.second;
    gpu->finish =
        (gd_kernel){ .threads = second->threads, .shared_bytes = second->shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, "finish", &gpu->finish));
    GD_TRY(gd_fft_upload_twiddles(pool, &second->fft, &gpu->column_twiddles));
    return upload_turns(pool, setup, gpu);
}

gpudsp_status gd_channelizer_gpu_create(gd_pool* pool,
                                        gd_pool* setup,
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
    GD_TRY(upload_taps(pool, setup, gpu, reversed));

    gpu->channelize =
        (gd_kernel){ .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, "channelize", &gpu->channelize));
    if (plan->scratch_frames) {
        const size_t transforms = (size_t)(plan->scratch_frames / plan->frames_per_fft);
        GD_TRY(gd_alloc_zeros(pool,
                              transforms * (size_t)shape->channels * point_bytes(gpu),
                              &gpu->scratch));
    }
    if (plan->method == gd_channelizer_cufft)
        return prepare_cufft(pool, gpu, program);
    if (plan->method == gd_channelizer_split)
        GD_TRY(prepare_split(pool, setup, gpu, program));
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
    const size_t tiles =
        GD_DIVIDE_UP((size_t)a->n_frames, (size_t)gd_channelizer_tile_frames(plan));
    a->tiles_per_run = 1;
    if (plan->method == gd_channelizer_sliding && tiles > 0) {
        /* The cap keeps frame numbers within a block inside 32 bits. */
        const size_t runs = GD_MAX(a->resident_blocks / a->n_sets, 1);
        a->tiles_per_run = (unsigned)GD_MIN(GD_DIVIDE_UP(tiles, runs), 4096);
    }
    return launch(gpu, GD_DIVIDE_UP(tiles, a->tiles_per_run) * a->n_sets, a);
}

/* The first kernel of a piece. Only a call's first piece saves the history. */
static gpudsp_status filter_piece(gd_channelizer_gpu* gpu, gd_channelizer_arguments* a)
{
    const gd_channelizer_plan* plan = &gpu->plan;
    const size_t strips =
        (size_t)GD_ROUND_UP(GD_DIVIDE_UP(plan->width, plan->lanes), plan->band);
    const size_t tiles =
        GD_DIVIDE_UP(a->piece_frames, (size_t)gd_channelizer_tile_frames(plan));
    a->n_sets = GD_DIVIDE_UP(a->piece_streams, (unsigned)plan->streams);
    GD_TRY(launch(gpu, strips * tiles * a->n_sets, a));
    a->next_history = NULL;
    return GPUDSP_OK;
}

static gpudsp_status finish_split(gd_channelizer_gpu* gpu,
                                  const gd_channelizer_arguments* a)
{
    const size_t columns =
        (size_t)a->piece_streams * a->piece_frames * (size_t)gpu->plan.fft.size;
    return gd_kernel_launch(gpu->queue,
                            &gpu->finish,
                            GD_DIVIDE_UP(columns, (size_t)gpu->plan.second.columns),
                            a);
}

/* The frames of each stream that can wait in the output. The library takes whole batches.
 */
static long long frames_in_place(const gd_channelizer_gpu* gpu, long long n_frames)
{
    if (!gpu->cufft)
        return gpu->scratch ? 0 : n_frames;
    const bool fits = gd_output_holds_points(&gpu->shape) && !gpu->shape.interleaved &&
                      gpu->plan.frames_per_fft == 1;
    return fits ? n_frames - n_frames % gpu->plan.scratch_frames : 0;
}

/* One piece, however long, so that taps and samples are used as often as they can be. */
static gpudsp_status run_in_place(gd_channelizer_gpu* gpu, gd_channelizer_arguments* a)
{
    const size_t frame_bytes = (size_t)gpu->shape.channels * point_bytes(gpu);
    a->piece_streams = a->n_streams;
    a->waiting = a->out;
    a->stream_pitch = a->out_pitch;
    GD_TRY(filter_piece(gpu, a));
    if (!gpu->cufft)
        return finish_split(gpu, a);
    for (size_t s = 0; s < a->n_streams; s++) {
        char* frames = (char*)a->out + s * (size_t)a->out_pitch * point_bytes(gpu);
        for (size_t i = 0; i < a->piece_frames; i += (size_t)gpu->plan.scratch_frames)
            GD_TRY(gd_gpu_fft_forward(
                gpu->cufft, frames + i * frame_bytes, frames + i * frame_bytes));
    }
    return GPUDSP_OK;
}

static gpudsp_status run_in_scratch(gd_channelizer_gpu* gpu, gd_channelizer_arguments* a)
{
    const size_t transforms = a->piece_frames / (size_t)gpu->plan.frames_per_fft;
    a->waiting = gpu->scratch;
    a->stream_pitch = (long long)transforms * gpu->shape.channels;
    GD_TRY(filter_piece(gpu, a));
    if (!gpu->cufft)
        return finish_split(gpu, a);
    GD_TRY(gd_gpu_fft_forward_first(
        gpu->cufft, a->piece_streams * transforms, gpu->scratch, gpu->scratch));
    return gd_launch_threads(
        gpu->queue, &gpu->finish, a->piece_streams * (size_t)a->stream_pitch, a);
}

/* A piece in the scratch is many frames of one set of streams, or the rest of many sets.
 */
static gpudsp_status run_pieces(gd_channelizer_gpu* gpu, gd_channelizer_arguments* a)
{
    if (a->n_frames == 0)
        return launch(gpu, 0, a);
    const gd_channelizer_plan* plan = &gpu->plan;
    a->piece_frames = (unsigned)frames_in_place(gpu, a->n_frames);
    if (a->piece_frames)
        GD_TRY(run_in_place(gpu, a));

    const long long room = plan->scratch_frames / plan->streams;
    for (a->first_frame = a->piece_frames; a->first_frame < a->n_frames;
         a->first_frame += a->piece_frames) {
        /* The cufft plan's filter writes whole runs. */
        const long long left = a->n_frames - a->first_frame;
        a->piece_frames =
            (unsigned)GD_MIN(gpu->cufft ? GD_ROUND_UP(left, plan->run) : left, room);
        const unsigned streams = (unsigned)(room / a->piece_frames * plan->streams);
        for (a->first_stream = 0; a->first_stream < a->n_streams;
             a->first_stream += streams) {
            a->piece_streams = GD_MIN(streams, a->n_streams - a->first_stream);
            GD_TRY(run_in_scratch(gpu, a));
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
        .column_twiddles = gpu->column_twiddles,
        .turns = gpu->turns,
        .history = gpu->history.now,
        .next_history = call->is_whole ? NULL : gpu->history.next,
        .n_in = (long long)call->n_in,
        .n_frames = (long long)call->n_frames,
        .out_pitch = (long long)call->out_pitch,
        .start = call->start,
        .rotation = call->rotation,
        .n_history = call->n_history,
        .n_streams = (unsigned)gpu->shape.batch,
        .resident_blocks = (unsigned)gpu->channelize.resident_blocks,
        .blocks_ahead = gd_blocks_ahead(&gpu->channelize),
        .n_sets = (unsigned)GD_DIVIDE_UP(gpu->shape.batch, gpu->plan.streams),
    };
    GD_TRY(gpu->plan.width ? run_pieces(gpu, &a) : run_fused(gpu, &a));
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

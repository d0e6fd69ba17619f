/* The inverse transform's launches. */
#include "base/integers.h"
#include "ops/istft/paths.h"

struct gd_istft_gpu {
    gpudsp_queue* queue;
    const gd_stft_shape* shape;
    const gd_stft_plan* plan;
    gd_stft_tables tables;
    void *squares, *gains, *tail, *next_tail;
    gd_gpu_fft* fft;
    gd_kernel fused, stage, add_up, flush;
};

gpudsp_status gd_istft_gpu_create(gd_stream* s,
                                  const gd_stft_shape* shape,
                                  const gd_stft_plan* plan,
                                  const gd_program* program,
                                  const gd_istft_weights* weights,
                                  gd_istft_gpu** made)
{
    gd_pool* pool = &s->pool;
    GD_POOL_NEW(pool, *made, 1);
    gd_istft_gpu* gpu = *made;
    *gpu = (gd_istft_gpu){ .queue = s->queue, .shape = shape, .plan = plan };
    const size_t length = (size_t)shape->nperseg;
    GD_TRY(gd_upload_reals(pool, weights->window, length, &gpu->tables.window));
    GD_TRY(gd_upload_reals(pool, weights->squares, length, &gpu->squares));
    GD_TRY(gd_upload_reals(pool, weights->gains, length, &gpu->gains));
    const size_t bytes = (size_t)shape->streams.batch * (size_t)gd_stft_overlap(shape) *
                         (shape->one_sided ? 1 : 2) * (size_t)gd_real_bytes(s->in_double);
    GD_TRY(gd_alloc(pool, bytes, &gpu->tail));
    GD_TRY(gd_alloc(pool, bytes, &gpu->next_tail));
    GD_TRY(gd_stft_open_transforms(s, shape, plan, &gpu->tables, &gpu->fft));
    GD_TRY(gd_stft_load_kernel(s, plan, program, "flush", &gpu->flush));
    if (plan->is_fused)
        return gd_stft_load_kernel(s, plan, program, "fused", &gpu->fused);
    GD_TRY(gd_stft_load_kernel(s, plan, program, "stage", &gpu->stage));
    return gd_stft_load_kernel(s, plan, program, "add_up", &gpu->add_up);
}

static void hand_on_tail(gd_istft_gpu* gpu, gd_istft_arguments* a)
{
    void* const read = gpu->tail;
    a->tail = gpu->tail = gpu->next_tail;
    a->next_tail = gpu->next_tail = read;
}

/* The runs fill the card once. None is shorter than the frames that it does again. */
static gpudsp_status run_fused(gd_istft_gpu* gpu, gd_istft_arguments* a)
{
    const long long again = gd_stft_depth(gpu->shape) - 1, count = gpu->plan->count;
    const long long wanted = GD_MAX(gpu->fused.resident_blocks / (int)a->n_streams, 1);
    const long long least = GD_MAX(GD_DIVIDE_UP(a->n_frames, wanted), again);
    a->run = GD_ROUND_UP(least + again, count) - again;
    const size_t runs = (size_t)GD_DIVIDE_UP(a->n_frames, a->run);
    GD_TRY(gd_kernel_launch(gpu->queue, &gpu->fused, runs * a->n_streams, a));
    hand_on_tail(gpu, a);
    return GPUDSP_OK;
}

static gpudsp_status run_batch(const gd_istft_gpu* gpu, const gd_istft_arguments* a)
{
    const gd_stft_shape* shape = gpu->shape;
    const size_t streams = a->batch_streams, frames = a->batch_frames;
    const size_t lanes = (size_t)GD_DIVIDE_UP(shape->size, gpu->plan->stage_points);
    const size_t places = frames * (size_t)shape->hop + (size_t)gd_stft_overlap(shape);
    GD_TRY(gd_launch_threads(gpu->queue, &gpu->stage, streams * frames * lanes, a));
    GD_TRY(gd_gpu_fft_forward_first(
        gpu->fft, streams * frames, a->tables.scratch, a->tables.scratch));
    return gd_launch_threads(gpu->queue, &gpu->add_up, streams * places, a);
}

static gpudsp_status run_around_cufft(gd_istft_gpu* gpu, gd_istft_arguments* a)
{
    const unsigned room = (unsigned)gpu->plan->count;
    for (; a->first_frame < a->n_frames; a->first_frame += room) {
        a->batch_frames = (unsigned)GD_MIN(a->n_frames - a->first_frame, (long long)room);
        const unsigned most = room / a->batch_frames;
        for (a->first_stream = 0; a->first_stream < a->n_streams;
             a->first_stream += most) {
            a->batch_streams = GD_MIN(a->n_streams - a->first_stream, most);
            GD_TRY(run_batch(gpu, a));
        }
        hand_on_tail(gpu, a);
    }
    return GPUDSP_OK;
}

gpudsp_status gd_istft_gpu_process(gd_istft_gpu* gpu, gd_istft_arguments a)
{
    a.tables = gpu->tables;
    a.squares = gpu->squares;
    a.gains = gpu->gains;
    a.tail = gpu->tail;
    a.next_tail = gpu->next_tail;
    if (a.n_frames > 0)
        return gpu->plan->is_fused ? run_fused(gpu, &a) : run_around_cufft(gpu, &a);
    const size_t samples = a.n_streams * (size_t)gd_stft_overlap(gpu->shape);
    return gd_launch_threads(gpu->queue, &gpu->flush, samples, &a);
}

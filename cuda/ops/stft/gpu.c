/* The short-time transform's launches. */
#include "base/integers.h"
#include "ops/stft/paths.h"

enum { warp = 32 };

struct gd_stft_gpu {
    gpudsp_queue* queue;
    const gd_stft_shape* shape;
    const gd_stft_plan* plan;
    gd_stft_tables tables;
    void* trends;
    gd_gpu_fft* fft;
    gd_kernel fused, find_trends, stage, finish, unwrap;
};

gpudsp_status gd_stft_gpu_create(gd_stream* s,
                                 const gd_stft_shape* shape,
                                 const gd_stft_plan* plan,
                                 const gd_program* program,
                                 gd_reals window,
                                 gd_stft_gpu** made)
{
    GD_POOL_NEW(&s->pool, *made, 1);
    gd_stft_gpu* gpu = *made;
    *gpu = (gd_stft_gpu){ .queue = s->queue, .shape = shape, .plan = plan };
    const size_t values = (size_t)shape->nperseg * (size_t)shape->window_parts;
    GD_TRY(gd_upload_reals(&s->pool, window, values, &gpu->tables.window));
    GD_TRY(gd_stft_open_transforms(s, shape, plan, &gpu->tables, &gpu->fft));
    if (shape->mode == GPUDSP_STFT_PHASE)
        GD_TRY(gd_stft_load_kernel(s, plan, program, "unwrap", &gpu->unwrap));
    if (plan->is_fused)
        return gd_stft_load_kernel(s, plan, program, "fused", &gpu->fused);

    if (shape->detrend) { /* a trend is up to two complex numbers */
        const size_t bytes = 4 * (size_t)gd_real_bytes(s->in_double);
        const size_t teams = (size_t)plan->count * (size_t)plan->trend_teams;
        GD_TRY(gd_alloc(&s->pool, teams * bytes, &gpu->trends));
        GD_TRY(gd_stft_load_kernel(s, plan, program, "find_trends", &gpu->find_trends));
    }
    GD_TRY(gd_stft_load_kernel(s, plan, program, "stage", &gpu->stage));
    return gd_stft_load_kernel(s, plan, program, "finish", &gpu->finish);
}

static gpudsp_status run_batch(const gd_stft_gpu* gpu, const gd_stft_arguments* a)
{
    const gd_stft_shape* shape = gpu->shape;
    const size_t units = a->n_units, points = (size_t)gpu->plan->stage_points;
    if (shape->detrend && units > 0)
        GD_TRY(gd_launch_threads(gpu->queue,
                                 &gpu->find_trends,
                                 units * (size_t)gpu->plan->trend_teams * warp,
                                 a));
    const size_t lanes = GD_ROUND_UP(GD_DIVIDE_UP((size_t)shape->size, points), warp);
    const size_t threads = (size_t)a->x.movers * gd_stft_plain_threads + units * lanes;
    if (threads > 0)
        GD_TRY(gd_launch_threads(gpu->queue, &gpu->stage, threads, a));
    if (units == 0)
        return GPUDSP_OK;
    GD_TRY(
        gd_gpu_fft_forward_first(gpu->fft, units, a->tables.scratch, a->tables.scratch));
    const size_t steps = (size_t)(shape->halved    ? (shape->size + 1) / 2
                                  : shape->is_real ? shape->size / 2 + 1
                                                   : shape->size);
    return gd_launch_threads(
        gpu->queue, &gpu->finish, units * GD_DIVIDE_UP(steps, points), a);
}

gpudsp_status gd_stft_gpu_process(const gd_stft_gpu* gpu, gd_stft_arguments a)
{
    const long long units = a.n_segments * a.x.n_streams, count = gpu->plan->count;
    a.tables = gpu->tables;
    a.trends = gpu->trends;
    if (gpu->plan->is_fused) {
        const size_t blocks =
            gd_input_movers(&a.x, &gpu->fused) + (size_t)GD_DIVIDE_UP(units, count);
        if (blocks > 0)
            GD_TRY(gd_kernel_launch(gpu->queue, &gpu->fused, blocks, &a));
    } else {
        gd_input_movers(&a.x, &gpu->stage);
        for (; a.first_unit < GD_MAX(units, 1); a.first_unit += count, a.x.movers = 0) {
            a.n_units = (unsigned)GD_MIN(units - a.first_unit, count);
            GD_TRY(run_batch(gpu, &a));
        }
    }
    if (gpu->shape->mode != GPUDSP_STFT_PHASE || units == 0)
        return GPUDSP_OK;
    return gd_launch_threads(gpu->queue, &gpu->unwrap, (size_t)units * warp, &a);
}

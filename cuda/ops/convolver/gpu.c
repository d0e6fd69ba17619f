/* Loads and launches the kernels of direct.cu and transforms.cu. */
#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/level.h"
#include "ops/convolver/paths.h"

struct gd_convolver_gpu {
    gpudsp_queue* queue;
    gd_convolver_plan plan;
    gd_kernel sum, add_shares;
    /* Of each level. At the last, these are `keep` and `multiply`. */
    gd_kernel there[gd_convolver_levels], back[gd_convolver_levels];
    gd_kernel spoil;
    void *twiddles[gd_convolver_levels], *turns[gd_convolver_levels];
};

static gpudsp_status
open_level(gd_pool* pool, gd_convolver_gpu* gpu, const gd_program* program, int level)
{
    const bool is_last = level == gpu->plan.levels - 1;
    const char* there = is_last ? "keep" : level == 0 ? "begin" : "descend";
    const char* back = is_last ? "multiply" : level == 0 ? "end" : "ascend";
    const gd_fft_strip* strip = &gpu->plan.level[level];
    gpu->there[level] = gpu->back[level] =
        (gd_kernel){ .threads = strip->threads, .shared_bytes = strip->shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, there, &gpu->there[level]));
    GD_TRY(gd_kernel_load(gpu->queue, program, back, &gpu->back[level]));
    if (strip->fft.passes > 1)
        GD_TRY(gd_fft_upload_twiddles(pool, &strip->fft, &gpu->twiddles[level]));
    /* A row for each bin of the level above. The first level has the one for folding. */
    const int bins = level ? gpu->plan.level[level - 1].fft.size : 1;
    return gd_fft_upload_turns(
        pool, &strip->fft, bins, level ? 0 : 0.25, -1.0 / bins, &gpu->turns[level]);
}

gpudsp_status gd_convolver_gpu_create(gd_pool* pool,
                                      const gd_convolver_shape* shape,
                                      const gd_convolver_plan* plan,
                                      gd_convolver_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_convolver_gpu* gpu = *made;
    *gpu = (gd_convolver_gpu){ .queue = pool->queue, .plan = *plan };
    gpu->sum.threads = gpu->add_shares.threads = gpu->spoil.threads =
        gd_convolver_threads;
    gd_program program;
    gd_convolver_program(shape, plan, &program);
    if (!plan->levels) {
        GD_TRY(gd_kernel_load(
            gpu->queue, &program, plan->is_tiled ? "sum_tiles" : "sum_each", &gpu->sum));
        return gd_kernel_load(gpu->queue, &program, "add_shares", &gpu->add_shares);
    }
    for (int level = 0; level < plan->levels; level++)
        GD_TRY(open_level(pool, gpu, &program, level));
    return gd_kernel_load(gpu->queue, &program, "spoil", &gpu->spoil);
}

gpudsp_status gd_convolver_gpu_direct(const gd_convolver_gpu* gpu,
                                      const gd_convolution* g,
                                      void* scratch)
{
    const gd_convolver_plan* plan = &gpu->plan;
    gd_direct_arguments a = {
        .g = *g,
        .sums = plan->shares > 1 ? scratch : g->out.data,
        .shares = plan->shares,
        .width = plan->width,
        .stage = plan->stage,
        .tiles = (unsigned)plan->tiles,
        .lines = (unsigned)(g->out.size / g->out.length[g->n_axes - 1]),
    };
    GD_TRY(gd_kernel_launch(gpu->queue, &gpu->sum, plan->blocks, &a));
    if (plan->shares == 1)
        return GPUDSP_OK;
    a.width = plan->shares > 256 ? 2 : plan->shares > 16 ? 16 : gd_convolver_threads;
    const size_t outputs = g->rows * (size_t)g->out.size;
    return gd_kernel_launch(
        gpu->queue, &gpu->add_shares, GD_DIVIDE_UP(outputs, (size_t)a.width), &a);
}

static gpudsp_status launch(const gd_convolver_gpu* gpu,
                            const gd_kernel* kernels,
                            int level,
                            size_t transforms,
                            const gd_transform_arguments* a)
{
    const gd_fft_strip* strip = &gpu->plan.level[level];
    const int blocks = gpu->plan.size / strip->fft.size / strip->columns;
    return gd_kernel_launch(gpu->queue, &kernels[level], transforms * (size_t)blocks, a);
}

gpudsp_status gd_convolver_gpu_transform(const gd_convolver_gpu* gpu,
                                         const gd_transform_arguments* given)
{
    gd_transform_arguments a = *given;
    const int last = gpu->plan.levels - 1;
    for (int level = 0; level <= last; level++) {
        a.twiddles[level] = gpu->twiddles[level];
        a.turns[level] = gpu->turns[level];
    }
    const size_t segments = a.g.rows * (size_t)a.segments;
    const bool is_left_to_multiply =
        a.takes_filter && last > 0 && segments == a.g.filter_rows;
    for (int level = 0; a.takes_filter && level <= last - is_left_to_multiply; level++)
        GD_TRY(launch(gpu, gpu->there, level, a.g.filter_rows, &a));
    a.takes_filter = false;
    for (int level = 0; level < last; level++)
        GD_TRY(launch(gpu, gpu->there, level, segments, &a));
    a.takes_filter = is_left_to_multiply;
    for (int level = last; level >= 0; level--)
        GD_TRY(launch(gpu, gpu->back, level, segments, &a));
    if (!a.has_spoiled)
        return GPUDSP_OK;
    return gd_kernel_launch(
        gpu->queue, &gpu->spoil, (size_t)gpu->spoil.resident_blocks, &a);
}

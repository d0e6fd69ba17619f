/* A plan's kernels, tables and scratch. Their size follows from the shape alone. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/welch/gpu.h"

#include <stdlib.h>

enum { usual_partial_bytes = 12 << 20 }; /* they stay in L2 until they are added up */

static gpudsp_status reserve(gd_welch_gpu* gpu, size_t bytes, void** made)
{
    gpu->scratch_bytes += bytes;
    return gpudsp_queue_alloc(gpu->queue, bytes, made);
}

static gpudsp_status load_kernels(gd_welch_gpu* gpu)
{
    const gd_welch_plan* plan = &gpu->plan;
    gd_program program;
    gd_welch_program(&gpu->shape, plan, &program);
    gpu->widen = (gd_kernel){ .threads = gd_welch_widen_threads,
                              .shared_bytes = plan->shared_bytes + 8 * plan->size };
    gpu->sum_units =
        (gd_kernel){ .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    gpu->find_means = gpu->stage = (gd_kernel){ .threads = gd_welch_staging_threads };
    gpu->finish = (gd_kernel){ .threads = gd_welch_finish_threads };
    if (plan->method == gd_welch_cluster)
        gpu->sum_units.cluster_blocks = plan->residues / plan->count;
    if (plan->strip.columns > 0)
        gpu->stage = (gd_kernel){ .threads = plan->strip.threads,
                                  .shared_bytes = plan->strip.shared_bytes };
    if (plan->staged) {
        GD_TRY(gd_kernel_load(gpu->queue, &program, "find_means", &gpu->find_means));
        GD_TRY(gd_kernel_load(gpu->queue, &program, "stage", &gpu->stage));
    }
    if (plan->method == gd_welch_lag)
        GD_TRY(gd_kernel_load(gpu->queue, &program, "widen", &gpu->widen));
    GD_TRY(gd_kernel_load(gpu->queue, &program, "finish", &gpu->finish));
    return gd_kernel_load(gpu->queue, &program, "sum_units", &gpu->sum_units);
}

static gpudsp_status prepare_transforms(gd_welch_gpu* gpu)
{
    const gd_welch_plan* plan = &gpu->plan;
    const int nfft = gpu->shape.nfft;
    if (plan->method == gd_welch_cufft)
        return gd_gpu_fft_create(gpu->queue, nfft, plan->staged, &gpu->cufft);
    if (plan->strip.columns > 0)
        GD_TRY(gd_fft_upload_twiddles(
            gpu->queue, &plan->strip.fft, &gpu->fixed.column_twiddles));
    if (plan->residues > 1) {
        const gd_fft_layout outer = { .size = plan->stage_points * plan->size,
                                      .passes = 2,
                                      .radix = { plan->stage_points, plan->size } };
        GD_TRY(gd_fft_upload_twiddles(gpu->queue, &outer, &gpu->fixed.split_twiddles));
    }
    return gd_fft_upload_twiddles(gpu->queue, &plan->fft, &gpu->fixed.twiddles);
}

static gpudsp_status reserve_sums(gd_welch_gpu* gpu)
{
    const gd_welch_shape* shape = &gpu->shape;
    const gd_welch_plan* plan = &gpu->plan;
    const size_t streams = (size_t)shape->streams.batch,
                 values = (size_t)gd_welch_values(shape);
    const bool widens = plan->method == gd_welch_lag;
    const size_t row_bytes =
        streams * (widens ? (size_t)plan->size * sizeof(double)
                          : values * (size_t)shape->nfft * sizeof(float));
    gpu->wave_units = plan->staged ? plan->staged / gd_welch_inputs(shape) / plan->max_run
                                   : (int64_t)gpu->sum_units.resident_blocks *
                                         plan->count / plan->residues;
    gpu->max_rows = GD_MAX((int64_t)(usual_partial_bytes / row_bytes),
                           GD_DIVIDE_UP(gpu->wave_units, (int64_t)streams));
    GD_TRY(reserve(gpu, (size_t)gpu->max_rows * row_bytes, &gpu->fixed.partials));
    if (widens)
        GD_TRY(reserve(gpu, (size_t)gpu->max_rows * row_bytes, &gpu->fixed.scratch));

    const size_t state_bytes =
        streams * (values + 1) * (size_t)gd_welch_summed_bins(gpu) * sizeof(double);
    GD_TRY(reserve(gpu, state_bytes, &gpu->fixed.state));
    return reserve(gpu, state_bytes, &gpu->fixed.next_state);
}

gpudsp_status gd_welch_gpu_create(gpudsp_queue* queue,
                                  const gd_welch_shape* shape,
                                  const gd_welch_weights* weights,
                                  const gd_welch_plan* plan,
                                  gd_welch_gpu** made)
{
    GD_NEW(*made, 1);
    gd_welch_gpu* gpu = *made;
    *gpu = (gd_welch_gpu){
        .queue = queue,
        .shape = *shape,
        .plan = *plan,
        .fixed = { .averages = shape->averages, .decay = weights->decay },
    };
    GD_TRY(gd_upload_table(queue,
                           weights->window,
                           (size_t)shape->nperseg * sizeof(float),
                           &gpu->fixed.window));
    GD_TRY(load_kernels(gpu));
    GD_TRY(prepare_transforms(gpu));
    if (plan->staged) {
        const size_t bytes = (size_t)plan->staged * 2 * sizeof(float);
        const size_t parts = (size_t)GD_DIVIDE_UP(shape->nperseg, gd_welch_mean_stretch);
        gpu->scratch_bytes += bytes * (size_t)shape->nfft;
        GD_TRY((gpu->cufft ? gd_alloc_zeros : gpudsp_queue_alloc)(
            queue, bytes * (size_t)shape->nfft, &gpu->fixed.scratch));
        GD_TRY(reserve(gpu, bytes * parts, &gpu->fixed.means));
    }
    return reserve_sums(gpu);
}

size_t gd_welch_gpu_scratch_bytes(const gd_welch_gpu* gpu) { return gpu->scratch_bytes; }

void gd_welch_gpu_destroy(gd_welch_gpu* gpu)
{
    if (!gpu)
        return;
    const gd_welch_arguments* a = &gpu->fixed;
    void* const owned[] = { a->window,          a->twiddles, a->split_twiddles,
                            a->column_twiddles, a->partials, a->state,
                            a->next_state,      a->scratch,  a->means };
    /* Freeing waits for the queue, as it must before cuFFT's plan goes. */
    for (size_t i = 0; i < GD_COUNT(owned); i++)
        gpudsp_queue_free(gpu->queue, owned[i]);
    gd_gpu_fft_destroy(gpu->cufft);
    free(gpu);
}

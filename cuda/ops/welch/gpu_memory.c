/* A plan's kernels, tables and scratch. Their size follows from the shape alone. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/welch/gpu.h"

#include <math.h>

enum { usual_partial_bytes = 12 << 20 }; /* they stay in L2 until they are added up */

static gpudsp_status reserve(gd_pool* pool, gd_welch_gpu* gpu, size_t bytes, void** made)
{
    gpu->scratch_bytes += bytes;
    return gd_alloc(pool, bytes, made);
}

static gpudsp_status load_kernels(gd_welch_gpu* gpu, const gd_program* program)
{
    const gd_welch_plan* plan = &gpu->plan;
    gpu->widen = (gd_kernel){ .threads = gd_welch_widen_threads,
                              .shared_bytes = plan->shared_bytes + 8 * plan->size };
    gpu->sum_units =
        (gd_kernel){ .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    gpu->sum_trends = gpu->join_trends = gpu->stage =
        (gd_kernel){ .threads = gd_welch_staging_threads };
    gpu->finish = gpu->mend_lobes = (gd_kernel){ .threads = gd_welch_finish_threads };
    if (plan->method == gd_welch_cluster)
        gpu->sum_units.cluster_blocks = plan->residues / plan->count;
    if (plan->strip.columns > 0)
        gpu->stage = (gd_kernel){ .threads = plan->strip.threads,
                                  .shared_bytes = plan->strip.shared_bytes };
    if (plan->trend_parts)
        GD_TRY(gd_kernel_load(gpu->queue, program, "sum_trends", &gpu->sum_trends));
    if (plan->joins_trends)
        GD_TRY(gd_kernel_load(gpu->queue, program, "join_trends", &gpu->join_trends));
    if (plan->lobe_bins)
        GD_TRY(gd_kernel_load(gpu->queue, program, "mend_lobes", &gpu->mend_lobes));
    if (plan->staged)
        GD_TRY(gd_kernel_load(gpu->queue, program, "stage", &gpu->stage));
    if (plan->method == gd_welch_lag)
        GD_TRY(gd_kernel_load(gpu->queue, program, "widen", &gpu->widen));
    GD_TRY(gd_kernel_load(gpu->queue, program, "finish", &gpu->finish));
    return gd_kernel_load(gpu->queue, program, "sum_units", &gpu->sum_units);
}

static gpudsp_status prepare_transforms(gd_pool* pool, gd_welch_gpu* gpu)
{
    const gd_welch_plan* plan = &gpu->plan;
    const int nfft = gpu->shape.nfft;
    if (plan->method == gd_welch_cufft)
        return gd_gpu_fft_create(
            pool, nfft, plan->staged, gpu->shape.streams.in_double, &gpu->cufft);
    if (plan->strip.fft.passes > 1)
        GD_TRY(
            gd_fft_upload_twiddles(pool, &plan->strip.fft, &gpu->fixed.column_twiddles));
    if (plan->method == gd_welch_cluster) {
        const gd_fft_layout outer = { .size = nfft,
                                      .passes = 2,
                                      .radix = { plan->residues, plan->size },
                                      .in_double = plan->fft.in_double };
        GD_TRY(gd_fft_upload_twiddles(pool, &outer, &gpu->fixed.split_twiddles));
    }
    return gd_fft_upload_twiddles(pool, &plan->fft, &gpu->fixed.twiddles);
}

static gpudsp_status reserve_sums(gd_pool* pool, gd_welch_gpu* gpu)
{
    const gd_welch_shape* shape = &gpu->shape;
    const gd_welch_plan* plan = &gpu->plan;
    const size_t streams = (size_t)shape->streams.batch,
                 values = (size_t)gd_welch_values(shape);
    const bool widens = plan->method == gd_welch_lag;
    const size_t row_bytes = gpu->row_bytes =
        streams * (widens ? (size_t)plan->size * sizeof(double)
                          : values * (size_t)shape->nfft * gd_welch_real_bytes(shape));
    gpu->wave_units = plan->staged ? plan->staged / gd_welch_inputs(shape) *
                                         gd_welch_at_once(plan) / plan->max_slice
                                   : (int64_t)gpu->sum_units.resident_blocks *
                                         plan->count / plan->residues;
    gpu->max_rows = GD_MAX((int64_t)(usual_partial_bytes / row_bytes),
                           GD_DIVIDE_UP(gpu->wave_units, (int64_t)streams));
    const bool keeps_rows = shape->mode == GPUDSP_AVERAGE_MEDIAN;
    if (keeps_rows)
        gpu->max_rows = GD_MAX(gpu->max_rows / shape->averages, 1) * shape->averages;
    GD_TRY(reserve(pool, gpu, (size_t)gpu->max_rows * row_bytes, &gpu->fixed.partials));
    if (widens)
        GD_TRY(
            reserve(pool, gpu, (size_t)gpu->max_rows * row_bytes, &gpu->fixed.scratch));
    if (keeps_rows || (shape->averages == 1 && !gd_welch_holds(shape)))
        return GPUDSP_OK;

    const size_t state_bytes = streams * (values + gd_welch_holds(shape)) *
                               (size_t)gd_welch_summed_bins(gpu) * sizeof(double);
    GD_TRY(reserve(pool, gpu, state_bytes, &gpu->fixed.state));
    return reserve(pool, gpu, state_bytes, &gpu->fixed.next_state);
}

/* A slot for each segment of the units that are summed at a time. */
static gpudsp_status reserve_trends(gd_pool* pool, gd_welch_gpu* gpu)
{
    const gd_welch_plan* plan = &gpu->plan;
    const int64_t slots = plan->staged
                              ? (int64_t)plan->staged * gd_welch_at_once(plan) *
                                    GD_DIVIDE_UP(plan->max_run, plan->max_slice)
                              : gpu->max_rows * gpu->shape.streams.batch * plan->max_run;
    const size_t bytes = (size_t)slots * 2 * gd_welch_real_bytes(&gpu->shape);
    const int terms = plan->trend_parts * (int)gpu->shape.detrend;
    GD_TRY(reserve(pool, gpu, bytes * (size_t)terms, &gpu->fixed.trends));
    const int record = 2 * plan->lobe_bins - 1 + plan->rest_parts;
    return plan->lobe_bins
               ? reserve(pool, gpu, bytes * (size_t)record, &gpu->fixed.records)
               : GPUDSP_OK;
}

static gpudsp_status upload_fades(gd_pool* pool, double decay, void** made)
{
    double powers[63];
    for (size_t bit = 0; bit < GD_COUNT(powers); bit++)
        powers[bit] = pow(decay, ldexp(1.0, (int)bit));
    return gd_upload_table(pool, powers, sizeof powers, made);
}

static gpudsp_status
upload_weights(gd_pool* pool, const gd_welch_weights* weights, gd_welch_gpu* gpu)
{
    const gd_welch_shape* shape = &gpu->shape;
    const size_t values = (size_t)shape->nperseg * gd_welch_window_parts(shape);
    if (weights->window.data)
        GD_TRY(gd_upload_reals(pool, weights->window, values, &gpu->fixed.window));
    if (shape->mode == GPUDSP_AVERAGE_EXPONENTIAL)
        GD_TRY(upload_fades(pool, weights->decay, &gpu->fixed.fades));
    if (gpu->plan.lobe_bins)
        GD_TRY(
            gd_upload_table(pool, weights->lobe, sizeof weights->lobe, &gpu->fixed.lobe));
    gd_reals shapes;
    GD_TRY(GD_PICK(shape->streams.in_double,
                   gd_welch_gamma_shapes)(pool, shape, weights, &shapes));
    const size_t bins = (size_t)shape->nfft / 2 + 1;
    return shapes.data ? gd_upload_reals(pool, shapes, bins, &gpu->fixed.gamma_shapes)
                       : GPUDSP_OK;
}

gpudsp_status gd_welch_gpu_create(gd_pool* pool,
                                  const gd_welch_shape* shape,
                                  const gd_welch_weights* weights,
                                  const gd_welch_plan* plan,
                                  const gd_program* program,
                                  gd_welch_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_welch_gpu* gpu = *made;
    *gpu = (gd_welch_gpu){
        .queue = pool->queue,
        .shape = *shape,
        .plan = *plan,
        .fixed = { .averages = shape->averages, .decay = weights->decay },
    };
    GD_TRY(upload_weights(pool, weights, gpu));
    GD_TRY(load_kernels(gpu, program));
    GD_TRY(prepare_transforms(pool, gpu));
    if (plan->staged) {
        const size_t bytes = (size_t)plan->staged * (size_t)plan->kept_residues *
                             (size_t)plan->row_pitch * 2 * gd_welch_real_bytes(shape);
        gpu->scratch_bytes += bytes;
        GD_TRY(
            (gpu->cufft ? gd_alloc_zeros : gd_alloc)(pool, bytes, &gpu->fixed.scratch));
    }
    if (plan->method == gd_welch_fused)
        GD_TRY(gd_alloc_zeros(pool, sizeof(unsigned), &gpu->fixed.blocks_done));
    GD_TRY(reserve_sums(pool, gpu));
    return plan->trend_parts ? reserve_trends(pool, gpu) : GPUDSP_OK;
}

size_t gd_welch_gpu_scratch_bytes(const gd_welch_gpu* gpu) { return gpu->scratch_bytes; }

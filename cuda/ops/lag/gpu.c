/* The lag correlator on a GPU: a batch of stretches at a time, in three kernels. */
#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"
#include "ops/lag/paths.h"

struct gd_lag_gpu {
    gpudsp_queue* queue;
    gd_lag_shape shape;
    gd_lag_plan plan;
    gd_kernel begin, multiply, end;
    gd_gpu_fft *of_inputs, *of_products;
    void *spectra, *products, *column_twiddles, *row_twiddles;
};

static gpudsp_status load_kernels(gd_lag_gpu* gpu, const gd_program* program)
{
    const gd_lag_plan* plan = &gpu->plan;
    gpu->begin = gpu->multiply = (gd_kernel){ .threads = gd_lag_threads };
    if (plan->four_step) {
        gpu->begin.threads = plan->strip.threads;
        gpu->begin.shared_bytes = plan->strip.shared_bytes;
        gpu->multiply.shared_bytes = gd_lag_row_shared_bytes(plan);
    }
    gpu->end = gpu->begin;
    GD_TRY(gd_kernel_load(gpu->queue, program, "begin", &gpu->begin));
    GD_TRY(gd_kernel_load(gpu->queue, program, "multiply", &gpu->multiply));
    return gd_kernel_load(gpu->queue, program, "end", &gpu->end);
}

gpudsp_status gd_lag_gpu_create(gd_pool* pool,
                                const gd_lag_shape* shape,
                                const gd_lag_plan* plan,
                                const gd_program* program,
                                gd_lag_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_lag_gpu* gpu = *made;
    *gpu = (gd_lag_gpu){ .queue = pool->queue, .shape = *shape, .plan = *plan };
    GD_TRY(load_kernels(gpu, program));
    const size_t bytes = 2 * (size_t)gd_real_bytes(shape->in_double) *
                         (size_t)shape->size * (size_t)plan->batch;
    if (plan->four_step) {
        GD_TRY(gd_alloc(pool, bytes * (size_t)shape->inputs, &gpu->spectra));
        GD_TRY(gd_fft_upload_twiddles(pool, &plan->strip.fft, &gpu->column_twiddles));
        return gd_fft_upload_twiddles(pool, &plan->row, &gpu->row_twiddles);
    }
    GD_TRY(gd_alloc_zeros(pool, bytes * (size_t)shape->inputs, &gpu->spectra));
    GD_TRY(gd_alloc_zeros(pool, bytes * (size_t)(shape->inputs - 1), &gpu->products));
    GD_TRY(gd_gpu_fft_create(pool,
                             shape->size,
                             plan->batch * shape->inputs,
                             shape->in_double,
                             &gpu->of_inputs));
    return gd_gpu_fft_create(pool,
                             shape->size,
                             plan->batch * (shape->inputs - 1),
                             shape->in_double,
                             &gpu->of_products);
}

static gpudsp_status run_batch(const gd_lag_gpu* gpu, const gd_lag_arguments* a)
{
    const gd_lag_plan* plan = &gpu->plan;
    gpudsp_queue* queue = gpu->queue;
    const size_t all = a->n_stretches * (size_t)gpu->shape.inputs,
                 others = all - a->n_stretches;
    if (plan->four_step) {
        const size_t strips = (size_t)(plan->row.size / plan->strip.columns);
        const size_t bands = (size_t)(plan->strip.fft.size / gd_lag_rows_in_block(plan));
        GD_TRY(gd_kernel_launch(queue, &gpu->begin, all * strips, a));
        GD_TRY(gd_kernel_launch(queue, &gpu->multiply, a->n_stretches * bands, a));
        return gd_kernel_launch(queue, &gpu->end, others * strips, a);
    }
    const size_t size = (size_t)gpu->shape.size,
                 blocks = GD_DIVIDE_UP(others * size, gd_lag_threads);
    GD_TRY(gd_kernel_launch(
        queue, &gpu->begin, GD_DIVIDE_UP(all * size, gd_lag_threads), a));
    GD_TRY(gd_gpu_fft_forward(gpu->of_inputs, a->spectra, a->spectra));
    GD_TRY(gd_kernel_launch(queue, &gpu->multiply, blocks, a));
    GD_TRY(gd_gpu_fft_forward(gpu->of_products, a->products, a->products));
    return gd_kernel_launch(queue, &gpu->end, blocks, a);
}

gpudsp_status gd_lag_gpu_run(gd_lag_gpu* gpu, gd_lag_arguments* a, size_t n_stretches)
{
    const gd_lag_shape* shape = &gpu->shape;
    const size_t bytes =
        (size_t)shape->length * gpudsp_internal_sample_bytes(shape->type);
    a->spectra = gpu->spectra;
    a->products = gpu->products;
    a->column_twiddles = gpu->column_twiddles;
    a->row_twiddles = gpu->row_twiddles;
    for (size_t left = n_stretches; left > 0; left -= a->n_stretches) {
        a->n_stretches = (unsigned)GD_MIN(left, (size_t)gpu->plan.batch);
        GD_TRY(run_batch(gpu, a));
        for (int i = 0; i < shape->inputs; i++)
            a->in[i] = (const char*)a->in[i] + a->n_stretches * bytes;
        a->out = (char*)a->out + a->n_stretches * gd_lag_output_bytes(shape);
    }
    return GPUDSP_OK;
}

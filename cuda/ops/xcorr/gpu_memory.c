/* Loading a correlator's kernels, and allocating for them. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/xcorr/gpu.h"

enum {
    max_float_run = 256, /* a float sum of so many equal terms is good to 4e-6 */
    partial_bytes = 32 << 20
};

static gpudsp_status load_fused(gd_xcorr_gpu* gpu,
                                const gd_program* program,
                                bool is_short,
                                gd_xcorr_summer* summer)
{
    const gd_xcorr_plan* plan = &gpu->plan;
    summer->kernel = (gd_kernel){
        .threads = plan->threads,
        .shared_bytes = is_short ? plan->short_shared_bytes : plan->shared_bytes,
    };
    GD_TRY(gd_kernel_load(gpu->queue,
                          program,
                          is_short ? "sum_short_units" : "sum_units",
                          &summer->kernel));
    summer->tile_frames = (is_short ? plan->short_run : plan->run) * plan->groups;
    const int sharers = GD_MAX(plan->threads / gpu->shape.bins, 1);
    summer->max_frames =
        GD_MAX(max_float_run * sharers / summer->tile_frames, 1) * summer->tile_frames;
    summer->unit_blocks = 1;
    summer->unit_cost = 1;
    return GPUDSP_OK;
}

static gpudsp_status load_x_stage(gd_xcorr_gpu* gpu, const gd_program* program)
{
    const gd_xcorr_plan* plan = &gpu->plan;
    gd_xcorr_summer* summer = &gpu->summer;
    summer->kernel =
        (gd_kernel){ .threads = plan->x_threads, .shared_bytes = plan->x_shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, "sum_units", &summer->kernel));
    summer->tile_frames = GD_MAX(plan->x_frames, 4 * plan->x_sharers);
    summer->max_frames = max_float_run * (plan->on_tensor_cores ? 4 : plan->x_sharers);
    summer->unit_blocks = GD_DIVIDE_UP(gpu->shape.bins, plan->x_bins);
    summer->unit_cost = gpu->shape.inputs + summer->tile_frames;
    return GPUDSP_OK;
}

static gpudsp_status load_kernels(gd_xcorr_gpu* gpu, const gd_program* program)
{
    const gd_xcorr_shape* shape = &gpu->shape;
    const gd_xcorr_plan* plan = &gpu->plan;
    const bool is_fused = plan->method == gd_xcorr_fused;
    const struct {
        const char* name;
        gd_kernel* kernel;
        bool is_used;
    } plain[] = {
        { "finish", &gpu->finish, true },
        { "keep", &gpu->keep, true },
        { "reduce", &gpu->reduce, shape->continuum || shape->normalize },
        { "sum_rows", &gpu->sum_rows, shape->remove_dc },
        { "find_means", &gpu->find_means, shape->remove_dc },
    };
    for (size_t i = 0; i < GD_COUNT(plain); i++) {
        plain[i].kernel->threads = gd_xcorr_plain_threads;
        if (plain[i].is_used)
            GD_TRY(gd_kernel_load(gpu->queue, program, plain[i].name, plain[i].kernel));
    }
    GD_TRY(is_fused ? load_fused(gpu, program, false, &gpu->summer)
                    : load_x_stage(gpu, program));
    gpu->short_summer = gpu->summer;
    if (is_fused && plan->run > plan->short_run)
        return load_fused(gpu, program, true, &gpu->short_summer);
    if (is_fused || shape->channelized)
        return GPUDSP_OK;
    gpu->make_spectra =
        (gd_kernel){ .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    return gd_kernel_load(gpu->queue, program, "make_spectra", &gpu->make_spectra);
}

static gpudsp_status allocate(gd_pool* pool, gd_xcorr_gpu* gpu, gd_reals reversed_taps)
{
    const gd_xcorr_shape* shape = &gpu->shape;
    const gd_xcorr_plan* plan = &gpu->plan;
    const size_t inputs = (size_t)shape->inputs, channels = (size_t)shape->channels,
                 frames = (size_t)plan->piece_frames, taps = (size_t)shape->branch_taps;
    const size_t point_bytes = (size_t)gd_xcorr_point_bytes(shape);
    const size_t unit_bytes = point_bytes * gd_xcorr_products(shape);

    /* Room for as many units as the card runs at once, and for at least four unless they
     * are huge, since each piece also reads and writes the whole state. */
    const size_t wave = (size_t)(GD_MAX(gpu->summer.kernel.resident_blocks,
                                        gpu->short_summer.kernel.resident_blocks) /
                                 gpu->summer.unit_blocks);
    const size_t few = unit_bytes <= partial_bytes ? 4 : 1;
    gpu->max_units = (int)GD_MAX(GD_MAX(wave, few), partial_bytes / unit_bytes);
    GD_TRY(gd_alloc(pool, (size_t)gpu->max_units * unit_bytes, &gpu->partials));
    GD_TRY(gd_alloc(pool, 16 * gd_xcorr_products(shape), &gpu->state));
    if (shape->channelized)
        return GPUDSP_OK;

    GD_TRY(gd_upload_reals(pool, reversed_taps, taps * channels + 1, &gpu->taps));
    if (plan->method != gd_xcorr_cufft)
        GD_TRY(gd_fft_upload_twiddles(pool, &plan->fft, &gpu->twiddles));
    if (plan->residues > 1) {
        const gd_fft_layout first = { .size = shape->channels,
                                      .passes = 2,
                                      .radix = { plan->residues, plan->fft.size },
                                      .in_double = shape->in_double };
        GD_TRY(gd_fft_upload_twiddles(pool, &first, &gpu->residue_twiddles));
    }
    if (shape->remove_dc) {
        GD_TRY(gd_alloc(pool, 16 * inputs * (frames + taps), &gpu->row_sums));
        GD_TRY(gd_alloc(pool, point_bytes * inputs * (frames + taps), &gpu->means));
    }
    if (plan->method == gd_xcorr_fused)
        return GPUDSP_OK;
    const size_t spectra_bytes = point_bytes * inputs * frames * (size_t)plan->row_pitch;
    if (plan->method != gd_xcorr_cufft)
        return gd_alloc(pool, spectra_bytes, &gpu->spectra);
    GD_TRY(gd_alloc_zeros(pool, spectra_bytes, &gpu->spectra));
    return gd_gpu_fft_create(
        pool, shape->channels, (int)(inputs * frames), shape->in_double, &gpu->cufft);
}

gpudsp_status gd_xcorr_gpu_create(gd_pool* pool,
                                  const gd_xcorr_shape* shape,
                                  gd_reals reversed_taps,
                                  const gd_xcorr_plan* plan,
                                  const gd_program* program,
                                  gd_xcorr_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    **made = (gd_xcorr_gpu){ .queue = pool->queue, .shape = *shape, .plan = *plan };
    GD_TRY(load_kernels(*made, program));
    return allocate(pool, *made, reversed_taps);
}

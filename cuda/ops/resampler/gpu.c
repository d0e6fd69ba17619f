/* Runs a resampler plan: owns its tables, and turns a call into one launch. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/resampler/paths.h"

struct gd_resampler_gpu {
    gpudsp_queue* queue;
    gd_resampler_shape shape;
    gd_resampler_plan plan;
    gd_kernel direct, planned;
    void *branches, *table, *twiddles;
};

gpudsp_status gd_resampler_gpu_create(gd_pool* pool,
                                      gd_pool* setup,
                                      const gd_resampler_filter* filter,
                                      const gd_resampler_plan* plan,
                                      const gd_program* program,
                                      gd_resampler_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_resampler_gpu* gpu = *made;
    const gd_resampler_shape* shape = &filter->shape;
    *gpu = (gd_resampler_gpu){
        .queue = pool->queue,
        .shape = *shape,
        .plan = *plan,
        .direct = { .threads = gd_resampler_direct_threads },
        .planned = { .threads = plan->tile.threads,
                     .shared_bytes = plan->tile.shared_bytes },
    };
    const size_t branch_floats =
        (size_t)shape->up * (size_t)shape->branch_taps * (size_t)gd_branch_floats(shape);
    GD_TRY(gd_upload_reals(pool, filter->branches, branch_floats, &gpu->branches));

    if (plan->method == gd_resampler_general)
        return gd_kernel_load(gpu->queue, program, "resample_generally", &gpu->direct);
    GD_TRY(gd_kernel_load(gpu->queue, program, "resample_directly", &gpu->direct));
    if (plan->method == gd_resampler_direct)
        return GPUDSP_OK;
    if (plan->method == gd_resampler_fft)
        GD_TRY(gd_fft_upload_twiddles(pool, &plan->fft, &gpu->twiddles));
    gd_reals table;
    size_t floats = gd_spectra_floats(shape, &plan->segments);
    GD_TRY(plan->method == gd_resampler_fft
               ? GD_PICK(shape->streams.in_double,
                         gd_spectra_make)(setup, filter, &plan->segments, &table)
               : gd_tiling_taps(setup, filter, &plan->tiling, &table, &floats));
    GD_TRY(gd_upload_reals(pool, table, floats, &gpu->table));
    return gd_kernel_load(gpu->queue, program, "resample", &gpu->planned);
}

static gpudsp_status launch(const gd_resampler_gpu* gpu,
                            const gd_kernel* kernel,
                            size_t blocks,
                            gd_resampler_arguments* a)
{
    blocks += gd_input_movers(&a->input, kernel);
    return blocks > 0 ? gd_kernel_launch(gpu->queue, kernel, blocks, a) : GPUDSP_OK;
}

static gpudsp_status launch_general(const gd_resampler_gpu* gpu,
                                    size_t outputs,
                                    const gd_resampler_arguments* a)
{
    const gd_resampler_shape* shape = &gpu->shape;
    gd_resampler_general_arguments all = { .call = *a,
                                           .up = shape->up,
                                           .down = shape->down,
                                           .branch_taps = shape->branch_taps,
                                           .long_branches = shape->long_branches,
                                           .is_interleaved = shape->streams.interleaved,
                                           .lanes = gpu->plan.direct_lanes };
    const size_t per_block = (size_t)(gpu->direct.threads / all.lanes);
    return launch(gpu, &gpu->direct, GD_DIVIDE_UP(outputs, per_block), &all.call);
}

gpudsp_status gd_resampler_gpu_process(gd_resampler_gpu* gpu, gd_resampler_arguments* a)
{
    const gd_resampler_plan* plan = &gpu->plan;
    const gd_resampler_tile* tile = &plan->tile;
    a->branches = gpu->branches;
    a->table = gpu->table;
    a->twiddles = gpu->twiddles;

    const size_t outputs = (size_t)a->n_out * a->input.n_streams,
                 slabs = (size_t)tile->slabs;
    if (plan->method == gd_resampler_general)
        return launch_general(gpu, outputs, a);
    if (plan->method != gd_resampler_direct && outputs > 0) {
        a->n_sets = GD_DIVIDE_UP(a->input.n_streams, (unsigned)tile->streams);
        a->n_tiles = (unsigned)GD_DIVIDE_UP(a->first + a->n_out,
                                            (long long)tile->periods * gpu->shape.up);
    }
    size_t places = (size_t)a->n_sets * a->n_tiles;
    if (places == 0 ||
        gd_resampler_call_is_short(&gpu->shape, plan, outputs, places * slabs)) {
        const size_t per_block = (size_t)(gpu->direct.threads / plan->direct_lanes);
        return launch(gpu, &gpu->direct, GD_DIVIDE_UP(outputs, per_block), a);
    }
    /* If blocks take several tiles each, launch a multiple of what the card runs at once,
     * so that no SM is idle at the end. */
    const size_t wave = GD_MAX((size_t)gpu->planned.resident_blocks / slabs, 1);
    places = GD_MIN(places, GD_DIVIDE_UP(places, (size_t)tile->per_block * wave) * wave);
    return launch(gpu, &gpu->planned, places * slabs, a);
}

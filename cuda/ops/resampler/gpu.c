/* Runs a resampler plan: owns its tables, and turns a call into launches. */
#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/level.h"
#include "ops/resampler/paths.h"

struct gd_resampler_gpu {
    gpudsp_queue* queue;
    gd_resampler_shape shape;
    gd_resampler_plan plan;
    gd_kernel direct, planned;
    gd_kernel multiply, end; /* of two levels, which begin with the planned one */
    void *branches, *table, *twiddles[2], *turns;
    void *scratch, *limits, *arrivals;
};

/* Each slot has so many limits, of a real each. */
static gpudsp_status make_scratch(gd_pool* pool, gd_resampler_gpu* gpu, int limits)
{
    const size_t slots = (size_t)gpu->plan.slots;
    GD_TRY(gd_alloc(pool, slots * (size_t)gpu->plan.slot_bytes, &gpu->scratch));
    return gd_alloc(pool,
                    slots *
                        (size_t)(limits * gd_real_bytes(gpu->shape.streams.in_double)),
                    &gpu->limits);
}

static gpudsp_status open_tiled(gd_pool* pool,
                                gd_pool* setup,
                                const gd_resampler_filter* filter,
                                gd_resampler_gpu* gpu)
{
    gd_reals table;
    size_t floats;
    GD_TRY(gd_tiling_taps(setup, filter, &gpu->plan.tiling, &table, &floats));
    return gd_upload_reals(pool, table, floats, &gpu->table);
}

static gpudsp_status open_on_chip(gd_pool* pool,
                                  gd_pool* setup,
                                  const gd_resampler_filter* filter,
                                  gd_resampler_gpu* gpu)
{
    const gd_on_chip* c = &gpu->plan.on_chip;
    gd_reals table;
    GD_TRY(GD_PICK(gpu->shape.streams.in_double,
                   gd_spectra_make)(setup, filter, &c->segments, &table));
    GD_TRY(gd_upload_reals(
        pool, table, gd_spectra_floats(&gpu->shape, &c->segments), &gpu->table));
    GD_TRY(gd_fft_upload_twiddles(pool, &c->forward, &gpu->twiddles[0]));
    gpu->twiddles[1] = gpu->twiddles[0]; /* one table takes up less of L1 */
    if (c->inverse.radix[0] != c->forward.radix[0])
        GD_TRY(gd_fft_upload_twiddles(pool, &c->inverse, &gpu->twiddles[1]));
    if (gpu->plan.slots == 0)
        return GPUDSP_OK;
    GD_TRY(make_scratch(pool, gpu, gpu->plan.tile.streams));
    return gd_alloc_zeros(
        pool, (size_t)gpu->plan.slots * sizeof(unsigned), &gpu->arrivals);
}

static int strips_of(const gd_two_levels* l)
{
    return l->rows.fft.size / l->columns.columns;
}

static gpudsp_status open_two_levels(gd_pool* pool,
                                     gd_pool* setup,
                                     const gd_resampler_filter* filter,
                                     const gd_program* program,
                                     gd_resampler_gpu* gpu)
{
    const gd_two_levels* l = &gpu->plan.two_levels;
    const int height = l->columns.fft.size, width = l->rows.fft.size;
    gd_reals table;
    GD_TRY(GD_PICK(gpu->shape.streams.in_double,
                   gd_spectra_make_whole)(setup, filter, l->lead, height, width, &table));
    GD_TRY(gd_upload_reals(pool, table, 2 * (size_t)height * (size_t)width, &gpu->table));
    if (l->columns.fft.passes > 1)
        GD_TRY(gd_fft_upload_twiddles(pool, &l->columns.fft, &gpu->twiddles[0]));
    GD_TRY(gd_fft_upload_twiddles(pool, &l->rows.fft, &gpu->twiddles[1]));
    GD_TRY(
        gd_fft_upload_turns(pool, &l->rows.fft, height, 0, -1.0 / height, &gpu->turns));
    GD_TRY(make_scratch(pool, gpu, strips_of(l)));
    gpu->end = gpu->planned;
    gpu->multiply =
        (gd_kernel){ .threads = l->rows.threads, .shared_bytes = l->rows.shared_bytes };
    GD_TRY(gd_kernel_load(gpu->queue, program, "begin", &gpu->planned));
    GD_TRY(gd_kernel_load(gpu->queue, program, "multiply", &gpu->multiply));
    return gd_kernel_load(gpu->queue, program, "end", &gpu->end);
}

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
    if (plan->method == gd_resampler_two_levels)
        return open_two_levels(pool, setup, filter, program, gpu);
    GD_TRY((plan->method == gd_resampler_fft ? open_on_chip
                                             : open_tiled)(pool, setup, filter, gpu));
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

/* Launches a piece of the call. The first piece also moves the history. */
static gpudsp_status
launch_piece(const gd_resampler_gpu* gpu, size_t blocks, gd_resampler_arguments* a)
{
    if (a->first_tile == 0)
        return launch(gpu, &gpu->planned, blocks, a);
    a->input.movers = 0;
    return gd_kernel_launch(gpu->queue, &gpu->planned, blocks, a);
}

/* Cuts the tiles into even pieces of at most so many. */
static size_t piece_of(size_t tiles, size_t most)
{
    const size_t pieces = GD_DIVIDE_UP(tiles, most);
    return GD_DIVIDE_UP(tiles, pieces);
}

static gpudsp_status
launch_on_chip(const gd_resampler_gpu* gpu, size_t tiles, gd_resampler_arguments* a)
{
    const gd_resampler_plan* plan = &gpu->plan;
    /* More shares can fill the card in a short call, or in a long one's last wave. */
    const size_t wave = (size_t)gpu->planned.resident_blocks,
                 least = (size_t)plan->on_chip.shares;
    const size_t filling =
        GD_MIN(GD_ROUND_UP(tiles * least, wave), (size_t)plan->slots) / tiles;
    const size_t shares = GD_MIN(GD_MAX(filling, least), (size_t)plan->tile.blocks);
    const size_t piece =
        shares > 1 ? piece_of(tiles, (size_t)plan->slots / shares) : tiles;
    a->shares = (unsigned)shares;
    for (; a->first_tile < tiles; a->first_tile += (unsigned)piece)
        GD_TRY(launch_piece(gpu, GD_MIN(piece, tiles - a->first_tile) * shares, a));
    return GPUDSP_OK;
}

static gpudsp_status
launch_two_levels(const gd_resampler_gpu* gpu, size_t tiles, gd_resampler_arguments* a)
{
    const gd_two_levels* l = &gpu->plan.two_levels;
    const size_t piece = piece_of(tiles, (size_t)gpu->plan.slots);
    for (; a->first_tile < tiles; a->first_tile += (unsigned)piece) {
        const size_t count = GD_MIN(piece, tiles - a->first_tile),
                     strips = count * (size_t)strips_of(l);
        GD_TRY(launch_piece(gpu, strips, a));
        GD_TRY(gd_kernel_launch(
            gpu->queue, &gpu->multiply, count * (size_t)l->columns.fft.size, a));
        GD_TRY(gd_kernel_launch(gpu->queue, &gpu->end, strips, a));
    }
    return GPUDSP_OK;
}

gpudsp_status gd_resampler_gpu_process(gd_resampler_gpu* gpu, gd_resampler_arguments* a)
{
    const gd_resampler_plan* plan = &gpu->plan;
    const gd_resampler_tile* tile = &plan->tile;
    a->branches = gpu->branches;
    a->table = gpu->table;
    a->twiddles[0] = gpu->twiddles[0];
    a->twiddles[1] = gpu->twiddles[1];
    a->turns = gpu->turns;
    a->scratch = gpu->scratch;
    a->limits = gpu->limits;
    a->arrivals = gpu->arrivals;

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
    if (plan->method == gd_resampler_fft)
        return launch_on_chip(gpu, places * slabs, a);
    if (plan->method == gd_resampler_two_levels)
        return launch_two_levels(gpu, places, a);
    /* If blocks take several tiles each, launch a multiple of what the card runs at once,
     * so that no SM is idle at the end. */
    const size_t wave = GD_MAX((size_t)gpu->planned.resident_blocks / slabs, 1);
    places = GD_MIN(places, GD_DIVIDE_UP(places, (size_t)tile->per_block * wave) * wave);
    return launch(gpu, &gpu->planned, places * slabs, a);
}

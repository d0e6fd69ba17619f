/* Runs an arb_resampler's plan: cuts a run of outputs into tiles, for one launch. */
#include "base/integers.h"
#include "ops/arb_resampler/clock.h"
#include "ops/arb_resampler/paths.h"

#include <math.h>

struct gd_arb_gpu {
    gpudsp_queue* queue;
    const gd_arb_filter* filter;
    gd_arb_plan plan;
    gd_kernel interpolator, decimator, polyphase;
    void* branches;
};

/* As [k / lanes][branch][k mod lanes], so that a warp reads from few cache lines. */
static gpudsp_status
upload_branches(gd_pool* pool, gd_pool* setup, gd_reals given, gd_arb_gpu* gpu)
{
    const gd_arb_filter* f = gpu->filter;
    const int lanes = gpu->plan.lanes, taps = GD_ROUND_UP(f->taps, lanes);
    const size_t floats = 2 * (size_t)taps * (size_t)f->branches;
    gd_reals table;
    GD_TRY(gd_new_reals(setup, floats, given.in_double, &table));
    size_t to = 0;
    for (int first = 0; first < taps; first += lanes)
        for (int branch = 0; branch < f->branches; branch++)
            for (int k = first; k < first + lanes; k++, to += 2) {
                const gd_arb_tap tap = gd_arb_branch_tap(f, given, branch, k);
                gd_set_real(table, to, tap.tap);
                gd_set_real(table, to + 1, tap.slope);
            }
    return gd_upload_reals(pool, table, floats, &gpu->branches);
}

gpudsp_status gd_arb_gpu_create(gd_pool* pool,
                                gd_pool* setup,
                                const gd_arb_filter* filter,
                                gd_reals given,
                                const gd_arb_plan* plan,
                                const gd_program* program,
                                gd_arb_gpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_arb_gpu* gpu = *made;
    *gpu = (gd_arb_gpu){
        .queue = pool->queue,
        .filter = filter,
        .plan = *plan,
        .interpolator = { .threads = plan->threads,
                          .shared_bytes = plan->interpolator_bytes },
        .decimator = { .threads = plan->threads, .shared_bytes = plan->decimator_bytes },
        .polyphase = { .threads = plan->threads },
    };
    if (given.data) {
        GD_TRY(upload_branches(pool, setup, given, gpu));
        return gd_kernel_load(gpu->queue, program, "polyphase", &gpu->polyphase);
    }
    GD_TRY(gd_kernel_load(gpu->queue, program, "interpolate", &gpu->interpolator));
    return gd_kernel_load(gpu->queue, program, "decimate", &gpu->decimator);
}

static gpudsp_status
launch(const gd_arb_gpu* gpu, const gd_kernel* kernel, size_t blocks, gd_arb_arguments* a)
{
    blocks += gd_input_movers(&a->input, kernel);
    struct {
        gd_arb_arguments common;
        union {
            gd_arb_design doubles;
            gd_arb_float_design floats;
        };
    } all;
    all.common = *a;
    if (gpu->filter->streams.in_double) {
        all.doubles = gpu->filter->design;
    } else {
        all.floats.rate = (float)a->rate;
        for (int j = 0; j < gd_arb_most_float_taps; j++)
            all.floats.sharp[j] = (float)gpu->filter->design.sharp[j];
    }
    return blocks > 0 ? gd_kernel_launch(gpu->queue, kernel, blocks, &all) : GPUDSP_OK;
}

static size_t sets_of(const gd_arb_gpu* gpu)
{
    return (size_t)GD_DIVIDE_UP(gpu->filter->streams.batch, gpu->plan.side);
}

/* Makes tiles shorter than they could be, if the card then has no idle SM at the end.
 * Returns the number of blocks. */
static size_t cut_into_tiles(const gd_arb_gpu* gpu,
                             const gd_kernel* kernel,
                             int least,
                             int most,
                             gd_arb_arguments* a)
{
    const size_t sets = sets_of(gpu), n_out = (size_t)a->n_out;
    const size_t fewest = sets * GD_DIVIDE_UP(n_out, (size_t)most);
    const size_t tiles =
        GD_MAX(GD_ROUND_UP(fewest, (size_t)kernel->resident_blocks) / sets, 1);
    const size_t outputs =
        GD_MAX(GD_DIVIDE_UP(n_out, tiles), (size_t)GD_MIN(least, most));
    a->tile_outputs = (int)GD_MAX(GD_MIN(outputs, n_out), 1);
    a->n_tiles = (unsigned)GD_DIVIDE_UP(n_out, (size_t)a->tile_outputs);
    return sets * a->n_tiles;
}

static gpudsp_status interpolate(const gd_arb_gpu* gpu, gd_arb_arguments* a)
{
    const gd_arb_plan* plan = &gpu->plan;
    /* In float, a thread's place gains a rounding error of 2^-32 with each of its
     * outputs. */
    const double outputs_each = 128;
    const int inputs = plan->rows * plan->run - gpu->filter->width / 2 - 1;
    const int most = (int)fmin(inputs * a->rate, outputs_each * plan->rows);
    const gd_kernel* kernel = &gpu->interpolator;
    return launch(gpu, kernel, cut_into_tiles(gpu, kernel, plan->rows, most, a), a);
}

/* How often threads that read staged samples so far apart will meet in a bank. */
static int bank_conflicts(const gd_arb_gpu* gpu, double stride, int skew)
{
    const int banks = 128 / gd_arb_sample_bytes(gpu->filter) / gpu->plan.side;
    int total = 0;
    for (int group = 0; group < 4; group++) {
        int readers[32] = { 0 }, worst = 0;
        for (int row = group * banks; row < (group + 1) * banks; row++) {
            const int at = (int)(row * stride),
                      bank = (at + at / 16 * skew) & (banks - 1);
            readers[bank]++;
            worst = GD_MAX(worst, readers[bank]);
        }
        total += worst;
    }
    return total;
}

static gpudsp_status decimate(const gd_arb_gpu* gpu, gd_arb_arguments* a)
{
    const gd_arb_plan* plan = &gpu->plan;
    const gd_kernel* kernel = &gpu->decimator;
    /* A thread takes as many cells as there is room to stage, or else a part of one. */
    const double room = (double)plan->staged / plan->rows;
    double part_samples = 0.5 / a->rate;
    for (a->halvings = 0; part_samples > room; a->halvings++)
        part_samples /= 2;
    const int cells_each = 2 * plan->run;
    const int fitting = a->halvings > 0 ? 1 : (int)(room / part_samples);
    const int rounds = GD_DIVIDE_UP(cells_each, fitting);
    a->parts_each = cells_each / rounds;

    const int halo_cells = 2 * gpu->filter->taps + gpu->filter->width - 3;
    const int most = (plan->rows * a->parts_each * rounds - halo_cells) / 2;
    /* Short tiles are mostly halo, so they are only for filling half of the card. */
    const size_t filling = GD_DIVIDE_UP(2 * sets_of(gpu) * (size_t)a->n_out,
                                        (size_t)kernel->resident_blocks);
    const int least = (int)GD_MIN(GD_MAX(filling, 8), (size_t)halo_cells);
    const size_t blocks = cut_into_tiles(gpu, kernel, least, most, a);
    /* A short tile still gives every thread work. */
    const int cells = 2 * a->tile_outputs + halo_cells;
    a->parts_each = GD_MIN(a->parts_each, GD_DIVIDE_UP(cells, plan->rows));

    a->part = gd_arb_split(gd_arb_joined(a->step) >> (a->halvings + 1));
    const double stride = part_samples * a->parts_each;
    a->skew = bank_conflicts(gpu, stride, 1) < bank_conflicts(gpu, stride, 0);
    return launch(gpu, kernel, blocks, a);
}

gpudsp_status gd_arb_gpu_process(gd_arb_gpu* gpu, gd_arb_arguments* a)
{
    if (gd_arb_is_designed(gpu->filter))
        return gd_arb_decimates(a) ? decimate(gpu, a) : interpolate(gpu, a);
    a->branches = gpu->branches;
    const size_t outputs = (size_t)a->n_out * a->input.n_streams;
    const size_t per_block = (size_t)(gpu->plan.threads / gpu->plan.lanes);
    return launch(gpu, &gpu->polyphase, GD_DIVIDE_UP(outputs, per_block), a);
}

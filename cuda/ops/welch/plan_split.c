/* The split plan: how to cut a transform in two, and how to fill the scratch. */
#include "base/integers.h"
#include "ops/welch/planners.h"

#include <math.h>

enum { max_residues = 2048, least_row = 256 };

/* The fewest threads that leave each with one butterfly, or with 16 points at most.
 * Bluestein's method takes its input in one turn. */
static int strip_threads(const gd_fft_layout* fft, int columns)
{
    int depth = 1;
    for (int pass = 0; pass < (fft->padded ? 1 : fft->passes); pass++) {
        const int turns = fft->padded ? 1 : GD_MAX(thread_points / fft->radix[pass], 1);
        depth = GD_MAX(depth, GD_DIVIDE_UP(gd_fft_points(fft) / fft->radix[pass], turns));
    }
    return GD_ROUND_UP(depth * columns, GD_MAX(columns, warp));
}

/* A strip is as wide as 256 threads make it, or with 512, at least a sector wide. */
static bool plan_strip(const gd_welch_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_welch_plan* plan)
{
    gd_fft_strip* strip = &plan->strip;
    gd_fft_layout* fft = &strip->fft;
    if (!gd_fft_factor_any(plan->residues, shape->streams.in_double, fft))
        return false;
    if (fft->passes == 2 && !fft->padded)
        gd_welch_even_out_last_passes(fft);
    const int bytes = gd_fft_point_bytes(fft), extra = gd_fft_extra_registers(fft);
    const int most_threads = 4096 / bytes / (extra ? 2 : 1);
    const int room = (limits->shared_bytes_per_block - 1024) / bytes;
    int columns = 128, threads;
    for (;; columns /= 2) {
        if (columns * bytes < 32)
            return false;
        threads = strip_threads(fft, columns);
        if (threads <= (columns * bytes > 64 ? most_threads / 2 : most_threads) &&
            columns * (gd_fft_points(fft) * 9 / 8 + 16) <= room)
            break;
    }
    strip->columns = columns;
    strip->threads = threads;
    plan->rest_parts = GD_DIVIDE_UP(plan->size, columns);
    /* A thread holds its points, their window and its twiddles. */
    const int held = 3 * gd_welch_points_taken(fft, 0, columns, threads) +
                     2 * gd_welch_points_taken(fft, fft->passes - 1, columns, threads);
    const int registers =
        GD_MIN(GD_ROUND_UP(GD_MIN(40 + held, 128) * bytes / 8 + extra, 8), 256);
    plan->strip_blocks =
        GD_MAX(GD_MIN(16384 / (warp * registers) * 4, 32) / (threads / warp), 1);
    return true;
}

/* In instructions for each point. Narrow strips waste sectors, and short columns leave
 * too few loads in flight. */
static double split_cost(const gd_welch_plan* plan)
{
    const gd_fft_strip* strip = &plan->strip;
    const int bytes = gd_fft_point_bytes(&plan->fft), width = strip->columns * bytes;
    const int covered = GD_ROUND_UP(plan->size, strip->columns);
    const double filled = (double)plan->size / covered;
    const double memory =
        (plan->size * bytes % 32 ? 2000.0 : 1000.0) / width + 100.0 / plan->residues;
    const double columns =
        gd_welch_passes_cost(&strip->fft, strip->columns, strip->threads) / filled +
        memory;
    /* Short rows make small blocks, and long ones leave room for few. */
    const double rows =
        gd_welch_passes_cost(&plan->fft, 1, plan->threads) + 4000.0 / plan->size +
        (plan->size > block_points ? 10.0 * plan->size / block_points : 0);
    return columns + rows * plan->kept_residues / plan->residues;
}

/*
 * A block sums one residue of a unit, so the scratch is shared among as many units as
 * make whole waves of blocks. The fewer the better, since each loads and stores its row.
 */
static int slice_for(int segments, int blocks_each, int wave)
{
    int best = 1;
    double least = INFINITY;
    for (int slice = 1; slice <= GD_MIN(segments, gd_welch_max_float_run); slice++) {
        const int units = segments / slice;
        const double waves = (double)units * blocks_each / wave;
        const double idling = (ceil(waves) + waves) / waves, rows = (slice + 1.5) / slice;
        const double launches = 1 + 0.1 * segments / (units * slice);
        const double cost = idling * rows * launches;
        if (cost < least) {
            least = cost;
            best = slice;
        }
    }
    return best;
}

bool gd_welch_plan_split(const gd_welch_shape* shape,
                         const gpudsp_internal_limits* limits,
                         gd_welch_plan* plan)
{
    const gd_welch_plan blank = *plan;
    double least = INFINITY;
    for (int residues = 2; residues <= max_residues; residues++) {
        gd_welch_plan trial = blank;
        trial.residues = residues;
        trial.kept_residues = gd_welch_is_real(shape) ? residues / 2 + 1 : residues;
        trial.size = shape->nfft / residues;
        if (shape->nfft % residues == 0 && trial.size >= least_row &&
            trial.size <= 2 * block_points && plan_strip(shape, limits, &trial) &&
            gd_welch_plan_on_chip(shape, limits, 1, &trial) &&
            split_cost(&trial) < least) {
            least = split_cost(&trial);
            *plan = trial;
        }
    }
    if (!isfinite(least))
        return false;
    /* Behind short columns, more blocks of 80 registers beat reading ahead. */
    const gd_fft_layout* fft = &plan->fft;
    if (plan->strip.fft.passes == 1 && !fft->in_double && !fft->padded &&
        gd_welch_values(shape) == 1 && gd_fft_largest_radix(fft) <= thread_points &&
        gd_welch_points_taken(fft, 0, 1, plan->threads) <= thread_points)
        plan->min_blocks = plan->min_blocks * 3 / 2;
    plan->row_pitch = GD_ROUND_UP(plan->size, thread_points);
    const int segments =
        gd_welch_plan_scratch(shape, gd_welch_large_scratch(shape), plan);
    plan->max_slice =
        slice_for(segments, plan->kept_residues, limits->sm_count * plan->min_blocks);
    plan->max_run = gd_welch_max_float_run / plan->max_slice * plan->max_slice;
    const double memory = 0.8 * shape->nfft + 1.2 * plan->kept_residues * plan->size;
    plan->cycles = fmax(memory, least / 85 * shape->nfft);
    return true;
}

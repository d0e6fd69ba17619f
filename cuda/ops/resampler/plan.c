/* Each method is priced in cycles of one SM of an H100, and the cheapest wins. */
#include "ops/resampler/plan.h"

#include "base/error.h"
#include "base/integers.h"
#include "ops/resampler/fft_plan.h"

#include <math.h>

enum { max_direct_chunk = 8, lanes_of_sm = 128 };

/* The FFT must be clearly faster, since it takes more memory, and has larger tiles. */
static const double fft_margin = 1.1;

static void plan_direct(const gd_resampler_shape* shape, gd_resampler_plan* plan)
{
    int lanes = 1;
    while (lanes < gd_resampler_direct_threads &&
           lanes * max_direct_chunk < shape->branch_taps)
        lanes *= 2;
    plan->direct_lanes = lanes;
    plan->direct_chunk =
        GD_MIN(GD_DIVIDE_UP(shape->branch_taps, lanes), max_direct_chunk);
}

static int direct_chunks(const gd_resampler_shape* shape, const gd_resampler_plan* plan)
{
    return GD_DIVIDE_UP(shape->branch_taps, plan->direct_lanes * plan->direct_chunk);
}

static double direct_output_cycles(const gd_resampler_shape* shape,
                                   const gd_resampler_plan* plan)
{
    const double loads =
        shape->streams.interleaved ? 0.3 : 0.025 + 0.065 * gd_input_words(shape);
    const double product = fmax(loads,
                                plan->product_cost * gd_input_floats(shape) *
                                    gd_branch_floats(shape) / lanes_of_sm);
    return plan->direct_lanes *
           (0.4 + product * plan->direct_chunk * direct_chunks(shape, plan));
}

bool gd_resampler_call_is_short(const gd_resampler_shape* shape,
                                const gd_resampler_plan* plan,
                                size_t outputs,
                                size_t tiles)
{
    if (plan->method == gd_resampler_direct || plan->forced)
        return plan->method == gd_resampler_direct;
    const double directly =
        gd_memory_latency * direct_chunks(shape, plan) +
        (double)outputs * direct_output_cycles(shape, plan) / plan->sm_count;
    const size_t blocks = (size_t)plan->tile.blocks,
                 rounds = GD_DIVIDE_UP(tiles * blocks, (size_t)plan->sm_count);
    return directly <
           plan->tile.latency + (double)rounds * plan->tile.cycles / (double)blocks;
}

static bool
plan_tiled(const gd_resampler_shape* shape, gd_search* search, gd_resampler_plan* plan)
{
    gd_tiling* t = &plan->tiling;
    if (!gd_tiling_search(shape, search, t))
        return false;
    /* How many tiles a block takes. With fewer, the SMs share the work more evenly, but
     * every new block has to load its taps. */
    const double samples = (double)gd_tile_periods(t) * t->streams *
                           (shape->up + shape->down) * gd_sum_words(shape) / t->slabs;
    const double turns = 1 + 4.0 * t->threads * gd_patch_words(shape, t) / samples;
    plan->method = gd_resampler_tiled;
    plan->tile = (gd_resampler_tile){
        .periods = gd_tile_periods(t),
        .streams = t->streams,
        .slabs = t->slabs,
        .blocks = 1,
        .threads = t->threads,
        .shared_bytes = t->shared_bytes,
        .min_blocks = t->blocks,
        .per_block = gd_tile_passes(t) > 1 ? 1 : (int)fmin(turns, 16),
        .cycles = t->cycles,
        .latency = gd_memory_latency * (1 + 4 * gd_tile_passes(t)),
    };
    return true;
}

double gd_resampler_period_cycles(const gd_resampler_shape* shape,
                                  const gd_resampler_plan* plan)
{
    if (plan->method == gd_resampler_direct)
        return shape->up * direct_output_cycles(shape, plan);
    const gd_resampler_tile* tile = &plan->tile;
    return tile->cycles * tile->slabs / tile->periods /
           GD_MIN(tile->streams, shape->streams.batch);
}

static bool
plan_forced(const gd_resampler_shape* shape, gd_search* search, gd_resampler_plan* plan)
{
    if (gd_search_is_forced_to(search, "general")) {
        plan->method = gd_resampler_general;
        plan->direct_lanes = GD_MIN(plan->direct_lanes, 32);
        return true;
    }
    return gd_search_is_forced_to(search, "direct") ||
           (gd_search_is_forced_to(search, "tiled") && plan_tiled(shape, search, plan)) ||
           (gd_search_is_forced_to(search, "fft") &&
            gd_resampler_plan_fft(shape, search, plan)) ||
           (gd_search_is_forced_to(search, "two_levels") &&
            gd_resampler_plan_two_levels(shape, search, plan));
}

/* Replaces the direct plan with any that is cheaper. */
static void
plan_cheapest(const gd_resampler_shape* shape, gd_search* search, gd_resampler_plan* plan)
{
    gd_resampler_plan tiled = *plan, fft = *plan, two_levels = *plan;
    if (plan_tiled(shape, search, &tiled) && gd_resampler_period_cycles(shape, &tiled) <
                                                 gd_resampler_period_cycles(shape, plan))
        *plan = tiled;
    const double to_beat = gd_resampler_period_cycles(shape, plan) / fft_margin;
    const double on_chip = gd_resampler_plan_fft(shape, search, &fft)
                               ? gd_resampler_period_cycles(shape, &fft)
                               : INFINITY;
    if (on_chip < to_beat)
        *plan = fft;
    /* A filter that fits well on chip stays there, since most cards have slower memory.
     */
    const gd_segments* s = &fft.on_chip.segments;
    if ((s->parts != 1 || 2 * s->periods < s->size) &&
        gd_resampler_plan_two_levels(shape, search, &two_levels) &&
        gd_resampler_period_cycles(shape, &two_levels) < fmin(on_chip, to_beat))
        *plan = two_levels;
}

gpudsp_status gd_resampler_choose_plan(const gd_resampler_shape* shape,
                                       const gpudsp_internal_options* options,
                                       gd_resampler_plan* plan)
{
    gd_search search;
    GD_TRY(gd_search_begin(options, &gpudsp_internal_resampler_usual, &search));
    *plan = (gd_resampler_plan){ .forced = search.forced,
                                 .sm_count = search.limits->sm_count,
                                 .product_cost = gd_product_cost(shape, search.limits) };
    plan_direct(shape, plan);
    if (!search.forced)
        plan_cheapest(shape, &search, plan);
    return gd_search_end(&search, !search.forced || plan_forced(shape, &search, plan));
}

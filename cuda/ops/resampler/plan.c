/* Each method is priced in cycles of one SM of an H100, and the cheapest wins. */
#include "ops/resampler/plan.h"

#include "base/error.h"
#include "base/integers.h"

#include <math.h>
#include <string.h>

enum { max_direct_chunk = 8, fft_points_per_thread = 16, lanes_of_sm = 128 };

static const double memory_latency = 700.0;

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
        memory_latency * direct_chunks(shape, plan) +
        (double)outputs * direct_output_cycles(shape, plan) / plan->sm_count;
    const size_t rounds = GD_DIVIDE_UP(tiles, (size_t)plan->sm_count);
    return directly < plan->tile.latency + (double)rounds * plan->tile.cycles;
}

static bool plan_tiled(const gd_resampler_shape* shape,
                       const gpudsp_internal_limits* limits,
                       const char* forced,
                       gd_resampler_plan* plan)
{
    gd_tiling* t = &plan->tiling;
    if (!gd_tiling_search(shape, limits, forced, t))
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
        .threads = t->threads,
        .shared_bytes = t->shared_bytes,
        .min_blocks = t->blocks,
        .per_block = gd_tile_passes(t) > 1 ? 1 : (int)fmin(turns, 16),
        .cycles = t->cycles,
        .latency = memory_latency * (1 + 4 * gd_tile_passes(t)),
    };
    return true;
}

static double period_cycles(const gd_resampler_shape* shape,
                            const gd_resampler_plan* plan)
{
    if (plan->method == gd_resampler_direct)
        return shape->up * direct_output_cycles(shape, plan);
    const gd_resampler_tile* tile = &plan->tile;
    return tile->cycles * tile->slabs / tile->periods /
           GD_MIN(tile->streams, shape->streams.batch);
}

/* The bytes that memory moves for each sample of a strided access, up to `most`. */
static double spanned(const gd_resampler_shape* shape, int stride, size_t bytes, int most)
{
    return fmin((double)stride * (shape->streams.interleaved ? shape->streams.batch : 1) *
                    (double)bytes,
                most);
}

static int max_points(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits)
{
    return limits->shared_bytes_per_block / (4 * gd_words(shape, 2));
}

static bool plan_fft_of(const gd_resampler_shape* shape,
                        const gpudsp_internal_limits* limits,
                        int size,
                        gd_resampler_plan* plan)
{
    /* A long filter is cut into parts, and parts of half a transform need the least work.
     * A filter that is only a little longer than that is left whole. */
    const int rows = gd_segment_rows(shape);
    const int parts = rows <= size * 2 / 3 ? 1 : GD_DIVIDE_UP(rows, size / 2);
    const int words = gd_words(shape, 1);
    if (size > max_points(shape, limits) || (int64_t)size * shape->down > 1 << 29 ||
        !gd_segments_of(shape, size, parts, &plan->segments))
        return false;
    gd_fft_factor(size, shape->streams.in_double, &plan->fft);

    const int floats = gd_output_floats(shape), segments = 2 / floats;
    const double terms = (double)parts * plan->segments.columns;
    /* Cycles for each point. A strided load is cheaper in a short transform, where its
     * cache lines stay in L1 until the next column needs them. */
    const double operations = 4.0 * log2(size);
    const double transform = fmax(words * (size * words <= 4096 ? 0.78 : 1.15),
                                  operations * plan->product_cost / lanes_of_sm);
    const size_t in_bytes = gpudsp_internal_sample_bytes(shape->streams.type);
    const size_t out_bytes = gpudsp_internal_sample_bytes(shape->output_type);
    const double load =
        segments * spanned(shape, shape->down, in_bytes, 128) / (size <= 1024 ? 44 : 18);
    const double store = segments * spanned(shape, shape->up, out_bytes, 32) / 16;
    const int threads = size / fft_points_per_thread;
    plan->method = gd_resampler_fft;
    plan->tile = (gd_resampler_tile){
        .periods = segments * plan->segments.periods,
        .streams = 1,
        .per_block = 1,
        .slabs = shape->up,
        .threads = threads,
        .min_blocks = GD_MAX((terms > 1 ? 512 : 768) / words / threads, 1),
        .cycles = size * (terms * fmax(transform, load) + fmax(transform, store)),
        .latency = 3 * memory_latency * (terms + 1),
    };
    return true;
}

static bool plan_fft(const gd_resampler_shape* shape,
                     const gpudsp_internal_limits* limits,
                     gd_resampler_plan* plan)
{
    gd_resampler_plan trial = *plan;
    for (int size = 1024; gd_words(shape, size) <= 8192; size *= 2)
        if (plan_fft_of(shape, limits, size, &trial) &&
            (plan->method != gd_resampler_fft ||
             period_cycles(shape, &trial) < period_cycles(shape, plan)))
            *plan = trial;
    if (plan->method != gd_resampler_fft)
        return false;
    const int size = plan->fft.size;
    gd_fft_pad(&plan->fft, 1, GD_MIN(size + size / 4, max_points(shape, limits)));
    plan->tile.shared_bytes = gd_fft_point_bytes(&plan->fft) * plan->fft.pitch;
    return true;
}

gpudsp_status gd_resampler_choose_plan(const gd_resampler_shape* shape,
                                       const gpudsp_internal_limits* limits,
                                       const char* forced_method,
                                       gd_resampler_plan* plan)
{
    *plan = (gd_resampler_plan){ .forced = forced_method,
                                 .sm_count = limits->sm_count,
                                 .product_cost = gd_product_cost(shape, limits) };
    plan_direct(shape, plan);
    if (forced_method && strcmp(forced_method, "general") == 0) {
        plan->method = gd_resampler_general;
        plan->direct_lanes = GD_MIN(plan->direct_lanes, 32);
        return GPUDSP_OK;
    }
    if (forced_method) {
        const bool fits =
            strcmp(forced_method, "direct") == 0 ||
            (strcmp(forced_method, "tiled") == 0 &&
             plan_tiled(shape, limits, NULL, plan)) ||
            (strncmp(forced_method, "tiled:", 6) == 0 &&
             plan_tiled(shape, limits, forced_method + 6, plan)) ||
            (strcmp(forced_method, "fft") == 0 && plan_fft(shape, limits, plan));
        return fits ? GPUDSP_OK
                    : GD_REFUSE("this card cannot run this shape by the method '%s'",
                                forced_method);
    }
    gd_resampler_plan tiled = *plan, fft = *plan;
    if (plan_tiled(shape, limits, NULL, &tiled) &&
        period_cycles(shape, &tiled) < period_cycles(shape, plan))
        *plan = tiled;
    if (plan_fft(shape, limits, &fft) &&
        period_cycles(shape, &fft) < period_cycles(shape, plan))
        *plan = fft;
    return GPUDSP_OK;
}

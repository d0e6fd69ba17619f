/* Each method is priced in cycles of one SM of an H100, and the cheapest wins. */
#include "ops/welch/plan.h"

#include "base/error.h"
#include "base/integers.h"

#include <math.h>
#include <string.h>

enum {
    warp = 32,
    block_points = 4096,
    thread_points = 16,
    max_float_run = 64, /* a float sum of so many equal terms is good to 1e-6 */
    thread_residues = 32,
    max_residues = 2048,
    cluster_blocks = 8,
    reserved_bytes = 8 << 10 /* of shared memory, at least, beside the transforms */
};

/* In double, an H200 took 188 us for 2^25 samples by 16 x 8 x 8 points, and 202 by
 * 16 x 16 x 4. */
static void even_out_last_passes(gd_fft_layout* fft)
{
    int* last = fft->radix + fft->passes - 1;
    if (fft->passes > 2 && last[-1] % 2 == 0 && last[-1] >= 4 * last[0]) {
        last[-1] /= 2;
        last[0] *= 2;
    }
}

/*
 * Plans `count` transforms in a block's shared memory. A thread's registers hold 16
 * points and their sums, and for two inputs, also the first input's bins.
 */
static bool plan_on_chip(const gd_welch_shape* shape,
                         const gpudsp_internal_limits* limits,
                         int count,
                         gd_welch_plan* plan)
{
    const bool one_input = gd_welch_inputs(shape) == 1;
    const bool in_double = shape->streams.in_double;
    const int point_bytes = 2 * gd_real_bytes(in_double);
    /* Each transform also has its unit, and the trends of two segments, in two parts. */
    const int trend_bytes = (int)shape->detrend * point_bytes;
    const int reserved = GD_MAX(reserved_bytes, count * (16 + 4 * trend_bytes) + 2048);
    const int room = (limits->shared_bytes_per_block - reserved) / point_bytes / count;
    if (!gd_fft_factor_any(plan->size, in_double, &plan->fft) || plan->fft.passes < 2 ||
        gd_fft_points(&plan->fft) > room)
        return false;
    if (in_double && !plan->fft.padded)
        even_out_last_passes(&plan->fft);
    const int radix = GD_MIN(gd_fft_first_radix(&plan->fft), thread_points);
    const int wanted = GD_ROUND_UP(GD_DIVIDE_UP(count * plan->size, radix), warp);
    const bool is_large = count * gd_fft_points(&plan->fft) > 2 * block_points ||
                          shape->streams.interleaved;
    plan->threads = GD_MIN(wanted, one_input && is_large && !in_double ? 512 : 256);
    if (count * plan->size > plan->threads * thread_points * (one_input ? 2 : 1))
        return false;

    const int points = gd_fft_points(&plan->fft);
    gd_fft_pad(&plan->fft, 1, GD_MIN(points + points / 4, room - 16));
    /* Interleaved streams are written side by side, so they start in different banks. */
    while (shape->streams.interleaved && count > 1 &&
           plan->fft.pitch % 4 != (count > 64 / point_bytes ? 1 : 2))
        plan->fft.pitch++;
    plan->count = count;
    plan->shared_bytes = point_bytes * count * plan->fft.pitch;
    /* In float, 128 registers beat 80 by 2-3%. In double, 168 beat 128 by as much, but
     * two blocks of 256 threads beat one by 12%. */
    const bool has_one_turn = count * plan->size <= plan->threads * thread_points;
    plan->min_blocks = !one_input     ? 1
                       : !in_double   ? 512 / plan->threads
                       : has_one_turn ? GD_DIVIDE_UP(384, plan->threads)
                                      : 1;
    plan->cycles =
        0.25 * plan->fft.passes * shape->nfft * (plan->size > block_points ? 1.4 : 1);
    /* Bluestein's method takes all its passes but the last twice. */
    if (plan->fft.padded)
        plan->cycles *= (2 - 1.0 / plan->fft.passes) * plan->fft.padded / plan->size;
    return true;
}

static bool plan_fused(const gd_welch_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_welch_plan* plan)
{
    plan->paired = gd_sample_floats(shape->streams.type) == 1 &&
                   shape->mode == GPUDSP_AVERAGE_MEAN &&
                   shape->result == GPUDSP_WELCH_POWER;
    plan->max_run = max_float_run * (plan->paired ? 2 : 1);
    /* Interleaved streams need several in a block, to use each sector that they read. */
    const int points = !shape->streams.interleaved ? block_points / 2
                       : shape->nfft > 512         ? 2 * block_points
                                                   : block_points;
    for (int count = GD_MAX((points >> shape->streams.in_double) / shape->nfft, 1);
         count > 0;
         count = count * 3 / 4)
        if (plan_on_chip(shape, limits, count, plan))
            return true;
    return false;
}

/*
 * Clusters are known to be faster only on Hopper. At 65536 points an H200 took 351 us,
 * against 494 by the split plan. Clusters of 16 blocks took 393, and 131072 points gained
 * little.
 */
static bool plan_cluster(const gd_welch_shape* shape,
                         const gpudsp_internal_limits* limits,
                         gd_welch_plan* plan)
{
    plan->size = block_points;
    plan->residues = plan->stage_points = shape->nfft / block_points;
    const int count = plan->residues / cluster_blocks;
    if (limits->arch != 90 || gd_welch_inputs(shape) > 1 || count > 2 ||
        shape->nfft != count * cluster_blocks * block_points ||
        !plan_on_chip(shape, limits, count, plan))
        return false;
    plan->threads = block_points / thread_points;
    plan->min_blocks = (shape->streams.in_double ? 2 : 4) / count;
    plan->max_run = max_float_run;
    plan->cycles = 1.5 * shape->nfft;
    return true;
}

static int64_t segment_bytes(const gd_welch_shape* shape)
{
    return 2LL * gd_real_bytes(shape->streams.in_double) * shape->nfft;
}

/*
 * Sizes the scratch at `bytes`, or less if a short average could not fill that. Returns
 * the segments that it holds.
 */
static int plan_scratch(const gd_welch_shape* shape, int64_t bytes, gd_welch_plan* plan)
{
    const int inputs = gd_welch_inputs(shape);
    const int64_t fit = GD_MIN(bytes / segment_bytes(shape) / inputs, 1 << 15);
    const int64_t useful = GD_MAX(GD_MIN(shape->averages, fit) * shape->streams.batch,
                                  (1 << 18) / shape->nfft);
    const int segments = (int)GD_MAX(GD_MIN(fit, useful), 1);
    plan->staged = segments * inputs;
    /* 2048 warps keep an H200's memory busy, even with a single segment. */
    plan->trend_parts = GD_MIN(GD_DIVIDE_UP(shape->nperseg, 2048), 2048);
    plan->joins_trends = shape->detrend && plan->trend_parts > warp;
    return segments;
}

static bool plan_split(const gd_welch_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_welch_plan* plan)
{
    for (int residues = GD_MAX(GD_DIVIDE_UP(shape->nfft, block_points), 2);
         residues <= max_residues;
         residues++) {
        gd_fft_layout outer;
        plan->residues = plan->stage_points = residues;
        plan->size = shape->nfft / residues;
        if (shape->nfft % (residues * warp) != 0 || plan->size < 1024 ||
            !gd_fft_factor(residues, false, &outer) ||
            !gd_fft_factor(plan->size, false, &outer) ||
            !plan_on_chip(shape, limits, 1, plan))
            continue;
        if (residues > thread_residues) {
            if (!gd_fft_plan_strip(residues,
                                   shape->streams.in_double,
                                   warp,
                                   limits->shared_bytes_per_block,
                                   &plan->strip))
                return false;
            plan->stage_points = plan->strip.fft.radix[plan->strip.fft.passes - 1];
        }
        /* A large scratch, and so few launches, beats one that stays in L2. At 65536
         * points an H100 took 1615 us with 16 MiB, and 1119 with 96 MiB. At 2^22 points
         * an H200 took 975 us with 96 MiB, and 753 with 192 MiB. It is cut into as many
         * units as the card runs at once. */
        const int segments =
            plan_scratch(shape, (shape->nfft > 1 << 20 ? 192 : 96) << 20, plan);
        if (!shape->streams.in_double)
            plan->min_blocks = plan->min_blocks * 3 / 2;
        const int units = GD_MAX(limits->sm_count * plan->min_blocks / residues, 1);
        plan->max_run = GD_MIN(GD_DIVIDE_UP(segments, units), max_float_run);
        plan->cycles = 2.0 * shape->nfft;
        return true;
    }
    return false;
}

static bool plan_cufft(const gd_welch_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_welch_plan* plan)
{
    /* Each batch writes a whole row of sums, which is costly if it has few segments. At
     * 2^20 points an H200 took 1722, 1318 and 1191 us in batches of 2, 8 and 16. But
     * cuFFT transforms a whole batch even for a short call, so 8 is the compromise. */
    const int64_t eight_segments = GD_MIN(8 * segment_bytes(shape), 64 << 20);
    const int64_t in_l2 = GD_MIN(limits->l2_bytes / 3, 16 << 20);
    const int segments = plan_scratch(shape, GD_MAX(in_l2, eight_segments), plan);
    plan->max_run = GD_MIN(segments, 16);
    plan->threads = gd_welch_staging_threads;
    plan->stage_points = GD_MIN(GD_DIVIDE_UP(shape->nfft, warp), 8);
    plan->cycles = 5.0 * shape->nfft;
    return true;
}

/* It needs twice the precision of its result, so it is only for streams in float. */
static bool plan_lag(const gd_welch_shape* shape,
                     const gpudsp_internal_limits* limits,
                     gd_welch_plan* plan)
{
    plan->size = 2 * warp;
    while (plan->size <= block_points && plan->size / 2 < shape->nperseg)
        plan->size *= 2;
    if (shape->streams.in_double || shape->mode != GPUDSP_AVERAGE_MEAN ||
        shape->result != GPUDSP_WELCH_POWER ||
        plan->size > GD_MIN(limits->shared_bytes_per_block / 28, 4096))
        return false;
    gd_fft_factor(plan->size, true, &plan->fft);
    gd_fft_pad(&plan->fft, 1, plan->size + plan->size / 4);
    plan->threads = GD_MAX(plan->size / thread_points, warp);
    plan->shared_bytes = 16 * plan->fft.pitch;
    plan->max_run = 1 << 20;
    plan->chains = (int)gd_gcd(shape->nfft, 4);

    const double rate = gd_doubles_per_cycle(limits->arch);
    /* An H100 took 625 us for 2^26 samples in segments of 1009. */
    const double transform = plan->size * log2(plan->size) * fmax(0.11, 4 / rate);
    const double widening =
        (double)shape->nfft / plan->chains *
        (4 * shape->nperseg / rate + transform / gd_welch_widen_threads);
    plan->cycles = transform + widening / (double)shape->averages;
    return true;
}

gpudsp_status gd_welch_choose_plan(const gd_welch_shape* shape,
                                   const gpudsp_internal_limits* limits,
                                   const char* forced_method,
                                   gd_welch_plan* plan)
{
    static bool (*const planners[])(
        const gd_welch_shape*, const gpudsp_internal_limits*, gd_welch_plan*) = {
        [gd_welch_fused] = plan_fused, [gd_welch_cluster] = plan_cluster,
        [gd_welch_split] = plan_split, [gd_welch_cufft] = plan_cufft,
        [gd_welch_lag] = plan_lag,
    };
    *plan = (gd_welch_plan){ .cycles = INFINITY };
    for (size_t i = 0; i < GD_COUNT(planners); i++) {
        gd_welch_plan trial = {
            .method = (gd_welch_method)i, .size = shape->nfft, .count = 1, .residues = 1
        };
        if ((!forced_method || strcmp(forced_method, gd_welch_method_names[i]) == 0) &&
            planners[i](shape, limits, &trial) && trial.cycles < plan->cycles)
            *plan = trial;
    }
    if (shape->mode == GPUDSP_AVERAGE_MEDIAN)
        plan->max_run = 1;
    return isfinite(plan->cycles)
               ? GPUDSP_OK
               : GD_REFUSE("this card cannot run this shape by the method '%s'",
                           forced_method);
}

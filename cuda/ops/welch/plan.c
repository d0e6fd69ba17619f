/* Each method is priced in cycles of one SM of an H100, and the cheapest wins. */
#include "ops/welch/planners.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"

#include <math.h>
#include <string.h>

enum { cluster_blocks = 8 };

static bool can_pair(const gd_welch_shape* shape)
{
    return gd_welch_is_real(shape) && shape->mode == GPUDSP_AVERAGE_MEAN &&
           shape->result == GPUDSP_WELCH_POWER;
}

static bool plan_fused(const gd_welch_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_welch_plan* plan)
{
    plan->paired = can_pair(shape);
    plan->max_run = gd_welch_max_float_run * gd_welch_at_once(plan);
    /* Interleaved streams need several in a block, to use each sector that they read. */
    const int points = !shape->streams.interleaved ? block_points / 2
                       : shape->nfft > 512         ? 2 * block_points
                                                   : block_points;
    for (int count = GD_MAX((points >> shape->streams.in_double) / shape->nfft, 1);
         count > 0;
         count = count * 3 / 4)
        if (gd_welch_plan_on_chip(shape, limits, count, plan)) {
            plan->cycles /= gd_welch_at_once(plan);
            return true;
        }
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
    plan->residues = plan->kept_residues = shape->nfft / block_points;
    const int count = plan->residues / cluster_blocks;
    if (limits->arch != 90 || gd_welch_inputs(shape) > 1 || count > 2 ||
        shape->nfft != count * cluster_blocks * block_points ||
        !gd_welch_plan_on_chip(shape, limits, count, plan))
        return false;
    plan->threads = block_points / thread_points;
    plan->min_blocks = (shape->streams.in_double ? 2 : 4) / count;
    plan->max_run = gd_welch_max_float_run;
    plan->rest_parts = cluster_blocks * plan->threads / warp;
    plan->cycles = 1.5 * shape->nfft;
    return true;
}

/* Of the scratch, for one transform of each input. */
static int64_t staged_bytes(const gd_welch_shape* shape, const gd_welch_plan* plan)
{
    return 2LL * gd_real_bytes(shape->streams.in_double) * gd_welch_inputs(shape) *
           plan->kept_residues * plan->row_pitch;
}

/* A large scratch, and so few launches, beats one that stays in L2. At 65536 points an
 * H100 took 1615 us with 16 MiB, and 1119 with 96 MiB. At 2^22 points an H200 took 975 us
 * with 96 MiB, and 753 with 192 MiB. */
int64_t gd_welch_large_scratch(const gd_welch_shape* shape)
{
    return (shape->nfft >= 1 << 20 ? 192LL : 96LL) << 20;
}

int gd_welch_plan_scratch(const gd_welch_shape* shape, int64_t bytes, gd_welch_plan* plan)
{
    const int64_t fit = GD_MIN(bytes / staged_bytes(shape, plan), 1 << 15);
    const int64_t in_average = GD_DIVIDE_UP(shape->averages, gd_welch_at_once(plan));
    const int64_t useful =
        GD_MAX(GD_MIN(in_average, fit) * shape->streams.batch, (1 << 18) / shape->nfft);
    const int transforms = (int)GD_MAX(GD_MIN(fit, useful), 1);
    plan->staged = transforms * gd_welch_inputs(shape);
    return transforms;
}

static bool plan_cufft(const gd_welch_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_welch_plan* plan)
{
    plan->paired = can_pair(shape) && shape->averages > 1;
    plan->row_pitch = shape->nfft;
    /* Each batch writes a whole row of sums, which is costly if it has few segments. At
     * 2^20 points an H200 took 1722, 1318 and 1191 us in batches of 2, 8 and 16. But
     * cuFFT transforms a whole batch even for a short call, so 8 is the compromise. */
    const int64_t eight = GD_MIN(8 * staged_bytes(shape, plan), 64 << 20);
    const int64_t in_l2 = GD_MIN(limits->l2_bytes / 3, 16 << 20);
    const int64_t bytes = gd_gpu_fft_chirps(shape->nfft) ? gd_welch_large_scratch(shape)
                                                         : GD_MAX(in_l2, eight);
    const int transforms = gd_welch_plan_scratch(shape, bytes, plan);
    const int slice = GD_DIVIDE_UP(transforms, GD_DIVIDE_UP(transforms, 16));
    plan->staged = transforms / slice * slice * gd_welch_inputs(shape);
    plan->max_slice = slice * gd_welch_at_once(plan);
    plan->max_run = gd_welch_max_float_run / slice * plan->max_slice;
    plan->threads = gd_welch_staging_threads;
    plan->stage_points = GD_MIN(GD_DIVIDE_UP(shape->nfft, warp), 8);
    plan->cycles = (gd_gpu_fft_chirps(shape->nfft) ? 9.0 : 5.0) * shape->nfft /
                   gd_welch_at_once(plan);
    return true;
}

/* The pass of trends.cuh, for the plans that have one. */
static void plan_trends(const gd_welch_shape* shape, int lobe_bins, gd_welch_plan* plan)
{
    plan->trend_spacing = warp;
    if (!shape->detrend || (plan->residues == 1 && !plan->staged))
        return;
    if (lobe_bins > 0 && plan->residues > GD_MAX(2 * lobe_bins - 2, 1)) {
        /* The guess is from 1 sample in 31, or 16,384 in all. Its spacing is odd, so that
         * it does not fall in step with pulses whose period is a power of two. */
        plan->lobe_bins = lobe_bins;
        plan->trend_spacing =
            (GD_MAX(31, GD_DIVIDE_UP(shape->nperseg, 512 * warp)) | 1) * warp;
        plan->trend_parts = GD_DIVIDE_UP(shape->nperseg, 16 * plan->trend_spacing);
    } else {
        /* 2048 warps keep an H200's memory busy, even with a single segment. */
        plan->trend_parts = GD_MIN(GD_DIVIDE_UP(shape->nperseg, 2048), 2048);
    }
    plan->joins_trends = plan->trend_parts > warp;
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
                                   int lobe_bins,
                                   const gpudsp_internal_limits* limits,
                                   const char* forced_method,
                                   gd_welch_plan* plan)
{
    static bool (*const planners[])(
        const gd_welch_shape*, const gpudsp_internal_limits*, gd_welch_plan*) = {
        [gd_welch_fused] = plan_fused,
        [gd_welch_cluster] = plan_cluster,
        [gd_welch_split] = gd_welch_plan_split,
        [gd_welch_cufft] = plan_cufft,
        [gd_welch_lag] = plan_lag,
    };
    *plan = (gd_welch_plan){ .cycles = INFINITY };
    for (size_t i = 0; i < GD_COUNT(planners); i++) {
        gd_welch_plan trial = { .method = (gd_welch_method)i,
                                .size = shape->nfft,
                                .count = 1,
                                .residues = 1,
                                .kept_residues = 1 };
        if ((!forced_method || strcmp(forced_method, gd_welch_method_names[i]) == 0) &&
            planners[i](shape, limits, &trial) && trial.cycles < plan->cycles)
            *plan = trial;
    }
    if (shape->mode == GPUDSP_AVERAGE_MEDIAN)
        plan->max_run = 1;
    plan_trends(shape, lobe_bins, plan);
    if (plan->fft.size > 0 && plan->method != gd_welch_lag)
        gd_welch_lay_out(shape, limits, plan);
    return isfinite(plan->cycles)
               ? GPUDSP_OK
               : GD_REFUSE("this card cannot run this shape by the method '%s'",
                           forced_method);
}

/* The methods are tried from the fastest to the slowest, and the first that fits wins. */
#include "ops/xcorr/plan.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"

#include <string.h>

enum {
    warp = 32,
    few_inputs = 8,
    x_stages = 3, /* in many_inputs.cuh */
    usual_tile_bytes = 64 << 10,
    max_own_sums = 64, /* of a thread's 128 registers */
    max_piece_frames = 1 << 24
};

static int frames_per_fft(const gd_xcorr_shape* shape)
{
    return shape->one_sided ? 2 : 1;
}

static int
tile_bytes(const gd_xcorr_shape* shape, const gd_xcorr_plan* plan, int inputs, int run)
{
    const int points =
        inputs * run * plan->groups / frames_per_fft(shape) * plan->fft.pitch;
    const int twiddles = plan->fft.padded ? 0 : gd_fft_twiddle_count(&plan->fft);
    return gd_xcorr_point_bytes(shape) * GD_MAX(points + twiddles, plan->threads);
}

/* A longer run reads the overlap less often, but leaves less room for L1. For 2 inputs of
 * 2^26 samples in 4096 channels, an H200 took 740, 605 and 630 us with runs of 1, 2
 * and 3. For 8 inputs in 1024 channels, one a tile, runs of 4 and 8 took 622 and 600. */
static bool plan_tile(const gd_xcorr_shape* shape,
                      const gpudsp_internal_limits* limits,
                      int inputs,
                      gd_xcorr_plan* plan)
{
    const int least = frames_per_fft(shape);
    const int room = limits->shared_bytes_per_block;
    const int tile_points = usual_tile_bytes / gd_xcorr_point_bytes(shape);
    if (shape->channels > room / gd_xcorr_point_bytes(shape) ||
        !gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    const int m = gd_fft_points(&plan->fft);
    gd_fft_pad(&plan->fft, 1, m + m / 8 + 1);
    plan->short_run = least;
    plan->run = least * (4 * inputs * m <= 2 * tile_points ? 4 : 2);
    if (inputs == 1 && 8 * m <= tile_points)
        plan->run *= 2;
    plan->groups = GD_MAX(tile_points * least / (inputs * plan->run * m), 1);
    const bool is_large = inputs * plan->run / least * m > tile_points;
    plan->threads = is_large ? 512 : 256;
    while (tile_bytes(shape, plan, inputs, plan->run) > room) {
        if (plan->groups > 1)
            plan->groups /= 2;
        else if (plan->run > least)
            plan->run -= least;
        else
            return false;
    }
    plan->min_blocks = 512 / plan->threads;
    plan->shared_bytes = tile_bytes(shape, plan, inputs, plan->run);
    plan->short_shared_bytes = tile_bytes(shape, plan, inputs, least);
    return true;
}

static bool plan_fused(const gd_xcorr_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_xcorr_plan* plan)
{
    if (shape->channelized || shape->inputs > few_inputs ||
        !plan_tile(shape, limits, shape->inputs, plan))
        return false;
    if (shape->remove_dc)
        plan->piece_frames = (1 << 19) / shape->inputs;
    const int own_bins = GD_DIVIDE_UP(shape->bins, plan->threads);
    return own_bins * shape->inputs * shape->inputs * (1 + shape->in_double) <=
           max_own_sums;
}

static bool plan_x_stage(const gd_xcorr_shape* shape,
                         const gpudsp_internal_limits* limits,
                         gd_xcorr_plan* plan)
{
    plan->x_threads = 256;
    plan->x_min_blocks = (shape->inputs <= 4 ? 3 : 2) - shape->in_double;
    if (shape->inputs <= few_inputs)
        return true;
    const int team = shape->in_double ? 4 : 8,
              most_threads = shape->in_double ? 512 : 256;
    const int teams = GD_DIVIDE_UP(shape->inputs, team);
    const int pairs = teams * (teams - 1) / 2, singles = GD_DIVIDE_UP(teams, 2);
    for (plan->x_bins = warp;; plan->x_bins /= 2) {
        plan->x_threads = GD_ROUND_UP(pairs * plan->x_bins, warp) +
                          GD_ROUND_UP(singles * plan->x_bins, warp);
        if (plan->x_threads <= most_threads &&
            (plan->x_bins < 2 * shape->bins || plan->x_bins <= team))
            break;
    }
    const int frame_bytes =
        gd_xcorr_point_bytes(shape) * teams * team * (plan->x_bins + 1);
    const int sharers = most_threads / plan->x_threads;
    plan->x_frames = GD_MAX(
        GD_MIN(limits->shared_bytes_per_block / sharers / x_stages / frame_bytes, 8), 1);
    plan->x_shared_bytes = x_stages * plan->x_frames * frame_bytes;
    return true;
}

/* Each piece writes and reads all its sums, so long pieces beat a scratch that stays in
 * L2: for 8 inputs, an H200 took 600 us with 128 MiB. Twice the memory gave 542. */
static void
plan_scratch(const gd_xcorr_shape* shape, int64_t least_bytes, gd_xcorr_plan* plan)
{
    const int64_t frame_bytes =
        (int64_t)gd_xcorr_point_bytes(shape) * shape->inputs * plan->row_pitch;
    const int64_t wanted = GD_MIN(4LL * shape->inputs, shape->averages) * frame_bytes;
    const int64_t bytes = GD_MIN(GD_MAX(wanted, least_bytes), 512LL << 20);
    plan->piece_frames =
        (int)GD_MAX(GD_MIN(bytes / frame_bytes, (1 << 19) / shape->inputs), 1);
}

static bool plan_spectra(const gd_xcorr_shape* shape,
                         const gpudsp_internal_limits* limits,
                         gd_xcorr_plan* plan)
{
    /* Long rows start on a line of the cache, and short ones on a sector. */
    plan->row_pitch = GD_ROUND_UP(shape->bins,
                                  shape->bins > 128 ? 16
                                  : shape->bins > 4 ? 4
                                                    : 1);
    plan_scratch(shape, 128 << 20, plan);
    return !shape->channelized && plan_tile(shape, limits, 1, plan) &&
           plan_x_stage(shape, limits, plan);
}

/* cuFFT transforms the whole scratch even for a short call, so the scratch is small,
 * unless the transform is our own. */
static bool plan_cufft(const gd_xcorr_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_xcorr_plan* plan)
{
    const bool chirps = gd_gpu_fft_chirps(shape->channels);
    plan_scratch(
        shape, chirps ? 128 << 20 : GD_MIN(limits->l2_bytes / 3, 16 << 20), plan);
    plan->run = plan->short_run = 4;
    plan->threads = gd_xcorr_plain_threads;
    return !shape->channelized && plan_x_stage(shape, limits, plan);
}

static bool plan_x_engine(const gd_xcorr_shape* shape,
                          const gpudsp_internal_limits* limits,
                          gd_xcorr_plan* plan)
{
    return shape->channelized && plan_x_stage(shape, limits, plan);
}

gpudsp_status gd_xcorr_choose_plan(const gd_xcorr_shape* shape,
                                   const gpudsp_internal_limits* limits,
                                   const char* forced_method,
                                   gd_xcorr_plan* plan)
{
    static bool (*const planners[])(
        const gd_xcorr_shape*, const gpudsp_internal_limits*, gd_xcorr_plan*) = {
        [gd_xcorr_fused] = plan_fused,
        [gd_xcorr_spectra] = plan_spectra,
        [gd_xcorr_cufft] = plan_cufft,
        [gd_xcorr_x_engine] = plan_x_engine,
    };
    for (size_t i = 0; i < GD_COUNT(planners); i++) {
        *plan = (gd_xcorr_plan){ .method = (gd_xcorr_method)i,
                                 .row_pitch = shape->channels,
                                 .groups = 1,
                                 .piece_frames = max_piece_frames };
        if (forced_method && strcmp(forced_method, gd_xcorr_method_names[i]) != 0)
            continue;
        /* A fused tile serves one integration, so a short one would waste most of it. */
        if (planners[i](shape, limits, plan) &&
            (forced_method || i != gd_xcorr_fused ||
             2 * shape->averages >= plan->short_run * plan->groups))
            return GPUDSP_OK;
    }
    return GD_REFUSE("this card cannot run this shape by the method '%s'", forced_method);
}

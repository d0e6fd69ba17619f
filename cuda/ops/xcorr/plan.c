/* The methods are tried from the fastest to the slowest, and the first that fits wins. */
#include "ops/xcorr/plan.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"
#include "internal/weights.h"
#include "ops/xcorr/arguments.h"
#include "ops/xcorr/tiling.h"

enum { warp = 32, few_inputs = 8, max_piece_frames = 1 << 24 };

static bool
plan_fused(const gd_xcorr_shape* shape, gd_search* search, gd_xcorr_plan* plan)
{
    if (shape->remove_dc)
        plan->piece_frames = (1 << 19) / shape->inputs;
    return !shape->channelized &&
           gd_xcorr_choose_tile(shape, search, shape->inputs, plan);
}

/* The data-centre cards. On others, three products of TF32 take longer than one of
 * floats. */
static bool has_fast_tensor_cores(int arch) { return gd_doubles_per_cycle(arch) > 2; }

/* A lane has 8 to 128 sums for each of its bins. These sizes were the fastest of some
 * dozens on an H100. */
static bool plan_tensor_cores(const gd_xcorr_shape* shape,
                              const gpudsp_internal_limits* limits,
                              gd_xcorr_plan* plan)
{
    const int n = shape->inputs;
    if (shape->in_double || !has_fast_tensor_cores(limits->arch))
        return false;
    static const struct {
        int most_inputs, threads, blocks, bins, frames, stages;
    } sizes[] = {
        { 16, 256, 2, 16, 16, 3 },
        { 32, 512, 1, 16, 8, 4 },
        { 40, 256, 2, 8, 8, 2 },
        { gd_xcorr_max_inputs, 256, 1, 8, 8, 4 },
    };
    size_t i = 0;
    while (n > sizes[i].most_inputs)
        i++;
    plan->x_threads = sizes[i].threads;
    plan->x_min_blocks = sizes[i].blocks;
    plan->x_bins = sizes[i].bins;
    plan->x_frames = sizes[i].frames;
    plan->x_stages = sizes[i].stages;
    const int stage_bytes = 8 * plan->x_frames * GD_ROUND_UP(n, 8) * (plan->x_bins + 2);
    const int matrix_bytes = 4 * (n * (n | 1) + 2 * warp);
    plan->x_shared_bytes =
        GD_MAX(plan->x_stages * stage_bytes, plan->x_bins * matrix_bytes);
    return plan->x_shared_bytes <= limits->shared_bytes_per_block;
}

/* Threads that share a bin add their sums up on chip, so fewer reach memory. That pays
 * if each has some frames to sum. */
static void plan_few_inputs(const gd_xcorr_shape* shape, gd_xcorr_plan* plan)
{
    const int most = 256;
    int sharers = 1;
    while (sharers < most && 32LL * sharers <= shape->averages)
        sharers *= 2;
    plan->x_bins = GD_MIN(shape->bins, GD_MAX(most / sharers, warp));
    plan->x_threads = GD_MIN(GD_ROUND_UP(plan->x_bins * sharers, warp), most);
    plan->x_sharers = plan->x_threads / plan->x_bins;
    const int sm_threads = most * ((shape->inputs <= 4 ? 3 : 2) - shape->in_double);
    plan->x_min_blocks = GD_MIN(sm_threads / plan->x_threads, 16);
    if (plan->x_sharers > 1)
        plan->x_shared_bytes =
            gd_xcorr_point_bytes(shape) * shape->inputs * plan->x_threads;
}

static bool plan_x_stage(const gd_xcorr_shape* shape,
                         const gpudsp_internal_limits* limits,
                         gd_xcorr_plan* plan)
{
    if (shape->inputs <= few_inputs) {
        plan_few_inputs(shape, plan);
        return true;
    }
    plan->on_tensor_cores = plan_tensor_cores(shape, limits, plan);
    if (plan->on_tensor_cores)
        return true;
    plan->x_stages = 3;
    plan->x_min_blocks = 1;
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
        GD_MIN(limits->shared_bytes_per_block / sharers / plan->x_stages / frame_bytes,
               8),
        1);
    plan->x_shared_bytes = plan->x_stages * plan->x_frames * frame_bytes;
    return true;
}

/* Each piece starts two kernels and adds to all its sums, so long pieces beat a scratch
 * that stays in L2, the more so on a large card. */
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

static bool
plan_spectra(const gd_xcorr_shape* shape, gd_search* search, gd_xcorr_plan* plan)
{
    /* Long rows start on a line of the cache, and short ones on a sector. */
    plan->row_pitch = GD_ROUND_UP(shape->bins,
                                  shape->bins > 128 ? 16
                                  : shape->bins > 4 ? 4
                                                    : 1);
    plan_scratch(shape, search->limits->sm_count < 100 ? 128 << 20 : 256 << 20, plan);
    return !shape->channelized && gd_xcorr_choose_tile(shape, search, 1, plan) &&
           plan_x_stage(shape, search->limits, plan);
}

/* cuFFT transforms the whole scratch even for a short call, so the scratch is small,
 * unless the transform is our own. */
static bool
plan_cufft(const gd_xcorr_shape* shape, gd_search* search, gd_xcorr_plan* plan)
{
    const bool chirps = gd_gpu_fft_chirps(shape->channels);
    plan_scratch(
        shape, chirps ? 128 << 20 : GD_MIN(search->limits->l2_bytes / 3, 16 << 20), plan);
    plan->run = plan->short_run = 4;
    plan->threads = gd_xcorr_plain_threads;
    return !shape->channelized && plan_x_stage(shape, search->limits, plan);
}

static bool
plan_x_engine(const gd_xcorr_shape* shape, gd_search* search, gd_xcorr_plan* plan)
{
    return shape->channelized && plan_x_stage(shape, search->limits, plan);
}

gpudsp_status gd_xcorr_choose_plan(const gd_xcorr_shape* shape,
                                   const gpudsp_internal_options* options,
                                   gd_xcorr_plan* plan)
{
    static bool (*const planners[])(const gd_xcorr_shape*, gd_search*, gd_xcorr_plan*) = {
        [gd_xcorr_fused] = plan_fused,
        [gd_xcorr_spectra] = plan_spectra,
        [gd_xcorr_cufft] = plan_cufft,
        [gd_xcorr_x_engine] = plan_x_engine,
    };
    gd_search search;
    GD_TRY(gd_search_begin(options, &gpudsp_internal_xcorr_usual, &search));
    bool found = false;
    for (size_t i = 0; i < GD_COUNT(planners) && !found; i++) {
        *plan = (gd_xcorr_plan){ .method = (gd_xcorr_method)i,
                                 .residues = 1,
                                 .row_pitch = shape->channels,
                                 .x_sharers = 1,
                                 .groups = 1,
                                 .piece_frames = max_piece_frames };
        if (search.forced && !gd_search_is_forced_to(&search, gd_xcorr_method_names[i]))
            continue;
        /* A fused tile serves one integration, so a short one would waste most of it. */
        found = planners[i](shape, &search, plan) &&
                (search.forced || i != gd_xcorr_fused ||
                 2 * shape->averages >= plan->short_run * plan->groups);
    }
    return gd_search_end(&search, found);
}

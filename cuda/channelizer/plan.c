#include "channelizer/plan.h"

#include "common/error.h"
#include "common/integers.h"

#include <string.h>

enum {
    complex_bytes = 8,
    max_threads = 1024,
    registers_per_sm = 65536,
    max_registers = 255,
    sector_bytes = 32,
};

typedef struct {
    const gd_channelizer_shape* shape;
    const gpudsp_internal_limits* limits;
    gpudsp_internal_channelizer_choice forced;
} request;

static int either(int forced, int otherwise) { return forced ? forced : otherwise; }

static int sample_floats(const request* r)
{
    return (int)gd_sample_floats(r->shape->input_type);
}

/* What every method starts from: the longest run of frames that share their samples. */
static void
start_plan(const request* r, gd_channelizer_method method, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    const int common = gd_gcd(shape->channels, shape->decimation);
    const int per_sector =
        sector_bytes / (int)gpudsp_internal_sample_bytes(shape->input_type);
    *plan = (gd_channelizer_plan){
        .method = method,
        .period = shape->channels / common,
        .advance = shape->decimation / common,
        .chunk = GD_DIVIDE_UP(shape->branch_taps, GD_DIVIDE_UP(shape->branch_taps, 16)),
        .groups = 1,
        .streams = shape->interleaved ? GD_MIN(shape->batch, GD_MIN(per_sector, 8)) : 1,
        .frames_per_fft = gd_frames_are_real(shape) ? 2 : 1,
        .waves = 1,
    };
}

/* A run of one shares nothing, so its frames need no period. */
static void set_run(gd_channelizer_plan* plan, int run)
{
    plan->run = run;
    if (run == 1) {
        plan->period = 1;
        plan->advance = 0;
    }
}

/* Keeps the window, which grows by `advance` rows a frame, as short as a plain run's. */
static int run_within(const gd_channelizer_plan* plan, int rows)
{
    return plan->advance >= plan->chunk && plan->advance > 1
               ? 1
               : GD_DIVIDE_UP(rows, plan->advance);
}

/* A tile of real frames must hold whole pairs. */
static int paired_groups(const gd_channelizer_plan* plan, int groups)
{
    return plan->run * plan->period * groups % plan->frames_per_fft ? groups + 1 : groups;
}

static int blocks_for_registers(int threads, int registers)
{
    return GD_MAX(1,
                  GD_MIN(registers_per_sm / (GD_ROUND_UP(threads, 32) * registers),
                         max_threads / GD_ROUND_UP(threads, 32)));
}

/* Lays the block's frames out in what shared memory the extra bytes leave. */
static bool place_frames(const request* r,
                         gd_channelizer_plan* plan,
                         long long frames,
                         int extra_bytes)
{
    const long long transforms = frames / plan->frames_per_fft;
    const long long max_pitch =
        (r->limits->shared_bytes_per_block - extra_bytes) / complex_bytes / transforms;
    if (max_pitch < r->shape->channels)
        return false;
    gd_fft_pad(&plan->fft,
               GD_MAX(1, plan->run * plan->period / plan->frames_per_fft),
               (int)max_pitch);
    plan->shared_bytes =
        (int)(transforms * plan->fft.pitch * complex_bytes) + extra_bytes;
    return true;
}

static bool factor(const request* r, gd_channelizer_plan* plan)
{
    return gd_fft_factor(r->shape->channels, either(r->forced.max_radix, 20), &plan->fft);
}

static bool plan_sliding(const request* r, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_sliding, plan);
    if (plan->advance != 1 || plan->period > 8 || shape->interleaved ||
        shape->branch_taps > 64 || !factor(r, plan))
        return false;

    plan->run =
        either(r->forced.run, GD_DIVIDE_UP(16 * plan->frames_per_fft, plan->period));
    plan->waves = either(r->forced.waves, 1);
    const int held = shape->branch_taps *
                     (plan->period * (int)gd_tap_floats(shape) + sample_floats(r));
    const int registers = held + plan->run * sample_floats(r) + 56;
    plan->groups =
        paired_groups(plan, either(r->forced.groups, GD_MAX(1, 128 / shape->channels)));
    plan->threads = shape->channels * plan->groups;
    plan->min_blocks =
        either(r->forced.min_blocks, blocks_for_registers(plan->threads, registers));
    if (plan->threads > max_threads || registers > max_registers)
        return false;
    return place_frames(r,
                        plan,
                        plan->run * plan->period * plan->groups,
                        gd_fft_twiddle_count(&plan->fft) * complex_bytes);
}

static bool plan_staged(const request* r, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_staged, plan);
    if (!factor(r, plan))
        return false;
    /* With runs of 17, the threads of a warp read from different banks with no padding.
     */
    const bool period_fits =
        (long long)plan->streams * shape->channels * plan->period <= 512;
    set_run(plan, either(r->forced.run, period_fits ? run_within(plan, 17) : 1));

    const long long group_threads =
        (long long)plan->streams * shape->channels * plan->period;
    plan->groups = paired_groups(
        plan, either(r->forced.groups, (int)GD_MAX(1, 256 / group_threads)));
    if (group_threads * plan->groups > max_threads)
        return false;
    plan->threads = (int)group_threads * plan->groups;
    plan->min_blocks =
        either(r->forced.min_blocks, blocks_for_registers(plan->threads, 80));

    const int frames = plan->run * plan->period * plan->groups;
    const long long staged =
        ((frames - 1LL) * shape->decimation + gd_padded_taps(shape)) * plan->streams;
    const long long staged_bytes = staged * sample_floats(r) * (int)sizeof(float);
    if (staged > 48LL * plan->threads ||
        staged_bytes > r->limits->shared_bytes_per_block ||
        !place_frames(r, plan, (long long)frames * plan->streams, 0))
        return false;
    plan->shared_bytes = GD_MAX(plan->shared_bytes, (int)staged_bytes);
    return true;
}

static bool plan_tiled(const request* r, gd_channelizer_plan* plan)
{
    const int channels = r->shape->channels;
    start_plan(r, gd_channelizer_tiled, plan);
    /* Frames that fit, with an eighth to spare for padding. */
    int room = r->limits->shared_bytes_per_block / (complex_bytes + 1) / channels *
               plan->frames_per_fft;
    if (room == 0 || !factor(r, plan))
        return false;
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, room / 8));
    room /= plan->streams;

    int run = GD_MAX(1, GD_MIN(run_within(plan, 16), room / plan->period));
    if (run > 1 && run * plan->period % plan->frames_per_fft)
        run--;
    set_run(plan, either(r->forced.run, run));
    plan->prefetch = r->forced.prefetch;
    plan->all_phases = r->forced.cluster && plan->advance == 1 && plan->period > 1;
    const long long group_items =
        (long long)plan->streams * channels * (plan->all_phases ? 1 : plan->period);
    const long long groups =
        GD_MIN((run == 1 ? 4096 : 256) / group_items, room / (plan->run * plan->period));
    plan->groups = paired_groups(plan, either(r->forced.groups, (int)GD_MAX(1, groups)));

    const long long items = group_items * plan->groups;
    const long long frames =
        (long long)plan->run * plan->period * plan->groups * plan->streams;
    if (!place_frames(r, plan, frames, 0))
        return false;
    const int blocks_in_memory = r->limits->shared_bytes_per_block / plan->shared_bytes;
    const int most_threads = either(r->forced.threads, blocks_in_memory > 1 ? 256 : 512);
    plan->threads = (int)GD_DIVIDE_UP(items, GD_DIVIDE_UP(items, most_threads));
    plan->min_blocks =
        either(r->forced.min_blocks,
               GD_MIN(blocks_in_memory, blocks_for_registers(plan->threads, 128)));
    return true;
}

static bool plan_cufft(const request* r, gd_channelizer_plan* plan)
{
    const int channels = r->shape->channels;
    start_plan(r, gd_channelizer_cufft, plan);
    /* A quarter of L2 leaves room for the input and output that pass through beside it.
     */
    const int in_l2 = GD_MIN(r->limits->l2_bytes / 4, 16 << 20) / complex_bytes /
                      channels * plan->frames_per_fft;
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, in_l2 / 16));
    const int room = GD_MAX(in_l2 / plan->streams, 16);
    set_run(plan,
            either(r->forced.run,
                   GD_MAX(1, GD_MIN(run_within(plan, 16), room / plan->period))));
    plan->groups = paired_groups(plan, 1);

    const long long granule = (long long)plan->run * plan->period * plan->groups;
    const long long frames = GD_MAX(room / granule, 1) * granule * plan->streams;
    plan->piece_frames = (int)frames;
    plan->threads = either(r->forced.threads, 128);
    plan->min_blocks = either(r->forced.min_blocks, 4);
    return frames * channels <= 1 << 30;
}

static bool (*const planners[])(const request*, gd_channelizer_plan*) = {
    [gd_channelizer_sliding] = plan_sliding,
    [gd_channelizer_staged] = plan_staged,
    [gd_channelizer_tiled] = plan_tiled,
    [gd_channelizer_cufft] = plan_cufft,
};

gpudsp_status gd_channelizer_choose_plan(const gd_channelizer_shape* shape,
                                         const gpudsp_internal_limits* limits,
                                         const gpudsp_internal_channelizer_choice* choice,
                                         gd_channelizer_plan* plan)
{
    request r = { shape, limits, { 0 } };
    if (choice)
        r.forced = *choice;
    if (r.forced.method) {
        for (size_t i = 0; i < GD_COUNT(planners); i++)
            if (strcmp(r.forced.method, gd_channelizer_method_names[i]) == 0 &&
                planners[i](&r, plan))
                return GPUDSP_OK;
    } else if ((shape->channels < 32 && plan_staged(&r, plan)) ||
               plan_sliding(&r, plan) || plan_tiled(&r, plan) || plan_cufft(&r, plan)) {
        return GPUDSP_OK;
    }
    return GD_REFUSE(
        "channelizer: the plan that was forced does not fit this shape and card");
}

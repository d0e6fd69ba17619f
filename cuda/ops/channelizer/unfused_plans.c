/* The sizes of the plans whose frames go through memory: split.cu and around_cufft.cu. */
#include "dsp/fft/library.h"
#include "ops/channelizer/planning.h"

#include <math.h>

enum {
    band_columns = 16384,   /* at most */
    l2_for_a_column = 1024, /* bytes, for its taps and its recent rows */
    least_split_channels = 1024,
    most_height = 512,
};

/* Cuts `width` columns into strips of `lanes`, and those into even bands. */
static void set_strips(const request* r, gd_channelizer_plan* plan, int width, int lanes)
{
    const int columns = GD_MIN(band_columns, r->limits->l2_bytes / l2_for_a_column);
    const int bands = GD_DIVIDE_UP(r->shape->channels, columns);
    plan->width = width;
    plan->lanes = lanes;
    plan->band = GD_DIVIDE_UP(GD_DIVIDE_UP(width, lanes), bands);
}

/* A scratch for whole runs of a set of streams, of about so many bytes. */
static void set_scratch(const request* r, gd_channelizer_plan* plan, int bytes)
{
    const int frames =
        bytes / complex_bytes(r) / r->shape->channels * plan->frames_per_fft;
    const int granule = plan->run * plan->streams;
    plan->scratch_frames = GD_MAX(frames / granule, 1) * granule;
}

/* So that a run of each fits in a scratch of about so many bytes. */
static void limit_streams(const request* r, gd_channelizer_plan* plan, int bytes)
{
    const int runs = bytes / (16 * 8) / r->shape->channels;
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, runs));
}

/*
 * Lays out `count` transforms, which neighbouring threads take `across` at a time. Gives
 * their bytes. The search for the best padding is slow, so a mere trial goes without.
 */
static int
place_side_by_side(const request* r, gd_fft_layout* fft, int across, int count, bool pads)
{
    const int points = gd_fft_points(fft);
    const int most = r->limits->shared_bytes_per_block / complex_bytes(r) / count;
    if (pads)
        gd_fft_pad(fft, 1, points + points / 8);
    gd_fft_layout staggered = *fft;
    gd_fft_stagger(&staggered, across);
    if (staggered.pitch <= most)
        *fft = staggered;
    return count * fft->pitch * complex_bytes(r);
}

static bool
plan_first_level(const request* r, gd_channelizer_plan* plan, int height, bool pads)
{
    const gd_channelizer_shape* shape = r->shape;
    const int width = shape->channels / height;
    if (!gd_fft_factor_any(height, shape->in_double, &plan->fft))
        return false;
    /* A row of a strip is at least a sector of taps, and a block about 256 columns. */
    const int points = gd_fft_points(&plan->fft);
    int across = 8;
    while (2 * across * points <= 256 && 2 * across <= width)
        across *= 2;
    set_strips(r, plan, width, GD_MAX(across / plan->streams, 1));
    across = plan->lanes * plan->streams;
    plan->prefetch = !shape->interleaved;
    plan->taps_by_strip = shape->decimation % width == 0;

    set_run(plan, GD_MIN(16 / real_words(r), room_for(r, points * across)));
    if (plan->run == 0)
        return false;
    join_chunks(r, plan);
    plan->shared_bytes =
        place_side_by_side(r, &plan->fft, across, plan->run * across, pads);
    if (blocks_in_memory(r, plan) == 0)
        return false;
    set_threads(r,
                plan,
                blocks_in_memory(r, plan) > 1 ? 256 : 512,
                shape->branch_taps <= 8 ? few_registers(r, plan) : many_registers);
    return true;
}

static bool plan_second_level(const request* r, gd_channelizer_plan* plan, bool pads)
{
    gd_fft_strip* strip = &plan->second;
    if (!gd_fft_factor_any(plan->width, r->shape->in_double, &strip->fft) ||
        strip->fft.passes < 2)
        return false;
    const int points = gd_fft_points(&strip->fft);
    const int most =
        GD_MIN(GD_MAX(4096 / points, 8) / real_words(r), room_for(r, points));
    strip->columns = warp_threads;
    while (strip->columns > most)
        strip->columns /= 2;
    if (strip->columns * complex_bytes(r) < sector_bytes)
        return false;
    strip->shared_bytes =
        place_side_by_side(r, &strip->fft, strip->columns, strip->columns, pads);

    /* The threads share the largest butterflies out evenly, and leave room for a second
     * block. */
    const int registers = 64 * real_words(r) + gd_fft_extra_registers(&strip->fft) +
                          (strip->fft.padded ? 16 : 0);
    const int in_memory = r->limits->shared_bytes_per_block / strip->shared_bytes;
    const int most_threads = gd_blocks_for_registers(warp_threads, registers) /
                             (in_memory > 1 ? 2 : 1) * warp_threads;
    const int butterflies =
        strip->columns * points / GD_MAX(gd_fft_largest_radix(&strip->fft), 10);
    strip->threads = GD_ROUND_UP(
        GD_DIVIDE_UP(butterflies, GD_DIVIDE_UP(butterflies, most_threads)), warp_threads);
    plan->second_blocks =
        GD_MIN(in_memory, gd_blocks_for_registers(strip->threads, registers));
    return plan->second_blocks > 0;
}

static bool
plan_levels(const request* r, gd_channelizer_plan* plan, int height, bool pads)
{
    const int bytes = GD_MIN(r->limits->l2_bytes, 16 << 20) * 4;
    start_plan(r, gd_channelizer_split, plan);
    plan->frames_per_fft = 1;
    if (!gd_output_holds_points(r->shape))
        limit_streams(r, plan, bytes);
    if (!plan_first_level(r, plan, height, pads) || !plan_second_level(r, plan, pads))
        return false;
    if (!gd_output_holds_points(r->shape))
        set_scratch(r, plan, bytes);
    return true;
}

bool gd_channelizer_plan_split(const request* r, gd_channelizer_plan* plan)
{
    if (r->shape->channels < least_split_channels)
        return false;
    int best = 0;
    double least = INFINITY;
    for (int height = 2; height <= most_height; height++) {
        const gd_choices choices = { { height } };
        if (r->shape->channels % height == 0 && gd_search_takes(r->search, choices) &&
            plan_levels(r, plan, height, false) &&
            gd_search_offer(r->search, choices, gd_channelizer_cost(r, plan), &least))
            best = height;
    }
    return best && plan_levels(r, plan, best, true);
}

bool gd_channelizer_plan_cufft(const request* r, gd_channelizer_plan* plan)
{
    const int channels = r->shape->channels;
    start_plan(r, gd_channelizer_cufft, plan);
    /* Long calls gain from large batches, but cuFFT does a whole one for a short call. */
    const int in_l2 = GD_MIN(r->limits->l2_bytes, 64 << 20) / 4;
    const int bytes = gd_gpu_fft_chirps(channels) ? 64 << 20
                      : channels < 8192           ? in_l2
                                                  : 4 * in_l2;
    plan->run = 16 / real_words(r);
    join_chunks(r, plan);
    limit_streams(r, plan, 64 << 20);
    set_scratch(r, plan, bytes);
    set_strips(r, plan, channels, GD_MIN(warp_threads / plan->streams, channels));
    /* L1 has room for the taps of only one block, if each frame has many of its own. */
    const bool has_many_taps =
        GD_MIN(plan->period, plan->run) * r->shape->branch_taps > 256;
    plan->groups = (has_many_taps ? 512 : 256) / (plan->lanes * plan->streams);
    plan->threads = plan->groups * plan->lanes * plan->streams;
    plan->min_blocks = gd_blocks_for_registers(plan->threads, many_registers);
    return true;
}

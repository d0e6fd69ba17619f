/*
 * The thresholds here come from timing calls of 2^26 samples on an H200. Judge a change
 * by `gpudsp bench synthesize`.
 */
#include "ops/synthesizer/plan.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/filter_bank.h"

#include <string.h>

enum {
    warp_threads = 32,
    small_block_threads = 128, /* many small blocks hide each other's barriers */
    max_threads = 512,
    streams_in_a_sector = 4,
    fft_values = 16, /* that a thread transforms at a time, at most */
};

typedef struct {
    const gd_synthesizer_shape* shape;
    const gpudsp_internal_limits* limits;
} request;

/* The registers that a number takes. */
static int words(const request* r) { return r->shape->in_double ? 2 : 1; }
static int complex_bytes(const request* r) { return 8 * words(r); }

static void
start_plan(const request* r, gd_synthesizer_method method, gd_synthesizer_plan* plan)
{
    const gd_synthesizer_shape* shape = r->shape;
    *plan = (gd_synthesizer_plan){
        .method = method,
        .period = shape->channels / (int)gd_gcd(shape->channels, shape->hop),
        .groups = 1,
        .columns = 1,
        .streams = shape->interleaved ? GD_MIN(shape->batch, streams_in_a_sector) : 1,
        .min_blocks = 1,
    };
}

/* Cuts the taps of each phase into equal chunks that fit in registers. */
static void set_chunks(const request* r, gd_synthesizer_plan* plan)
{
    const int taps = GD_DIVIDE_UP(r->shape->depth, plan->period);
    plan->chunks = GD_DIVIDE_UP(taps, (r->shape->complex_taps ? 8 : 16) / words(r));
    plan->chunk = GD_DIVIDE_UP(taps, plan->chunks);
}

/* Registers are handed out in eights. */
static int blocks_for(int threads, int registers)
{
    return gd_blocks_for_registers(threads, GD_ROUND_UP(registers, 8));
}

/* Lays so many transforms out in shared memory, beside extra_bytes. False if they do not
 * fit. */
static bool place_frames(const request* r,
                         gd_synthesizer_plan* plan,
                         long long transforms,
                         int writer_step,
                         int extra_bytes)
{
    plan->shared_bytes =
        gd_place_transforms(&plan->fft, r->limits, transforms, writer_step, extra_bytes);
    return plan->shared_bytes > 0;
}

static void set_min_blocks(const request* r, gd_synthesizer_plan* plan, int registers)
{
    const int in_memory = r->limits->shared_bytes_per_block / plan->shared_bytes;
    plan->min_blocks = GD_MAX(1, GD_MIN(in_memory, blocks_for(plan->threads, registers)));
}

static bool plan_tiled(const request* r, gd_synthesizer_plan* plan)
{
    const gd_synthesizer_shape* shape = r->shape;
    start_plan(r, gd_synthesizer_tiled, plan);
    const long long span = (long long)plan->period * shape->hop;
    if (shape->interleaved || span > max_threads ||
        !gd_fft_factor_any(shape->channels, r->shape->in_double, &plan->fft))
        return false;
    set_chunks(r, plan);
    /* With odd runs, the threads of a warp read from different banks. */
    plan->run = (plan->period > 1 ? 8 : plan->chunks > 1 ? 12 : 16) / words(r) + 1;
    const int halo = gd_synthesizer_halo(plan), frames = plan->run * plan->period;
    /* A small block, or one of up to twice that if the halo would be over a fifth of it.
     */
    const long long for_halo = GD_DIVIDE_UP(4LL * halo, frames) * span;
    const long long threads =
        GD_MAX(GD_MIN(for_halo, 2LL * small_block_threads), small_block_threads);
    while ((plan->groups + 1) * span <= threads)
        plan->groups++;
    plan->threads = plan->groups * (int)span;
    if (!place_frames(r, plan, halo + (long long)frames * plan->groups, 1, 0))
        return false;
    set_min_blocks(
        r,
        plan,
        plan->chunks > 1 || shape->in_double || gd_fft_extra_registers(&plan->fft) ? 128
                                                                                   : 80);
    return true;
}

/* What a thread of sliding.cu needs: its unfinished rows, and the FFT's or the filter's.
 */
static int sliding_registers(const request* r, const gd_synthesizer_plan* plan)
{
    const gd_synthesizer_shape* shape = r->shape;
    const int kept = GD_DIVIDE_UP((shape->depth - 1) * shape->hop, shape->channels);
    const int advance = plan->period * shape->hop / shape->channels;
    const int open_rows = plan->period > 1 ? plan->run * advance : 2;
    const int for_filter = (kept + 2) * (shape->complex_taps ? 2 : 1) + 2 * open_rows;
    const int for_fft = 2 * gd_fft_largest_radix(&plan->fft) + 8, for_addresses = 24;
    return words(r) * (2 * kept * plan->columns + GD_MAX(for_filter, for_fft)) +
           for_addresses;
}

static bool place_sliding(const request* r,
                          gd_synthesizer_plan* plan,
                          int columns,
                          int frames,
                          int most_threads)
{
    const int channels = r->shape->channels, width = channels / columns * plan->streams;
    if (channels % columns)
        return false;
    plan->columns = columns;
    plan->run = GD_MAX(frames / plan->period, 1);
    plan->groups = plan->streams * GD_MAX(small_block_threads / width, 1);
    plan->threads = channels / columns * plan->groups;
    const int registers = sliding_registers(r, plan);
    if (plan->threads > most_threads || blocks_for(plan->threads, registers) == 0 ||
        !gd_fft_factor_any(channels, r->shape->in_double, &plan->fft) ||
        !place_frames(r,
                      plan,
                      2LL * plan->groups * plan->run * plan->period,
                      1,
                      gd_fft_twiddle_count(&plan->fft) * complex_bytes(r)))
        return false;
    set_min_blocks(r, plan, registers);
    return true;
}

static bool plan_sliding(const request* r, gd_synthesizer_plan* plan)
{
    enum { most_period = 32, most_depth = 256, most_columns = 4 }; /* all are unrolled */
    start_plan(r, gd_synthesizer_sliding, plan);
    if (plan->period > most_period || r->shape->depth > most_depth ||
        !gd_fft_factor_any(r->shape->channels, r->shape->in_double, &plan->fft))
        return false;
    /* A tile should give each thread a whole butterfly, or failing that half of one. Two
     * blocks on an SM beat one of twice the size: 305 us to 338, at 512 channels. */
    for (int values = fft_values; values >= fft_values / 2; values /= 2)
        for (int threads = max_threads / 2; threads <= max_threads; threads *= 2)
            for (int columns = 1; columns <= most_columns; columns++)
                if (place_sliding(r, plan, columns, values / columns, threads))
                    return true;
    return false;
}

/* Of the runs that share their taps. A short hop has no better kind of run. */
static int longest_period(const request* r)
{
    return 4 * r->shape->hop >= r->shape->channels ? 8 : r->shape->channels;
}

/* The filter kernel of split.cu, and the scratch that it reads. */
static void plan_pieces(const request* r, gd_synthesizer_plan* plan)
{
    const int channels = r->shape->channels, depth = r->shape->depth;
    /* A quarter of L2 leaves room for the input and output that pass beside it. Each
     * piece transforms its halo again, so it is long beside that even if it must leave
     * L2. */
    const int in_l2 =
        GD_MIN(r->limits->l2_bytes / 4, 16 << 20) / complex_bytes(r) / channels;
    const int long_enough = (int)GD_MAX(
        depth, GD_MIN(4LL * depth, (128 << 20) / complex_bytes(r) / channels));
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, 4 * in_l2 / (depth + long_enough)));
    const int frames = GD_MAX(in_l2 / plan->streams - depth, long_enough);

    /* Outputs a long period apart would share few samples. */
    if (plan->period > GD_MIN(GD_MAX(depth / 2, 1), longest_period(r))) {
        const int hop = r->shape->hop;
        plan->run = GD_MAX(GD_MIN(frames, 16 / words(r)) * hop / channels, 1);
        plan->stride = plan->run > 1 ? plan->run * channels / hop : 1;
        plan->period = 1;
    } else {
        plan->run = GD_MIN(frames / plan->period, 16 / words(r));
    }
    set_chunks(r, plan);
    const int granule = gd_synthesizer_granule(plan);
    plan->scratch_frames =
        plan->streams * (gd_synthesizer_halo(plan) + frames / granule * granule);
}

static bool plan_split(const request* r, gd_synthesizer_plan* plan)
{
    const int channels = r->shape->channels;
    start_plan(r, gd_synthesizer_split, plan);
    if (!gd_fft_factor_any(channels, r->shape->in_double, &plan->fft))
        return false;
    plan->groups = GD_MAX(2048 / channels, 1);
    const int butterflies =
        GD_DIVIDE_UP(plan->groups * channels, GD_MAX(gd_fft_first_radix(&plan->fft), 8));
    plan->threads = GD_MIN(GD_ROUND_UP(butterflies, warp_threads), max_threads);
    if (!place_frames(r, plan, plan->groups, 1, 0))
        return false;
    set_min_blocks(r, plan, 64 * words(r) + gd_fft_extra_registers(&plan->fft));
    plan_pieces(r, plan);
    return true;
}

static bool plan_cufft(const request* r, gd_synthesizer_plan* plan)
{
    start_plan(r, gd_synthesizer_cufft, plan);
    plan->threads = 256;
    plan->groups = 8;
    plan_pieces(r, plan);
    return true;
}

/*
 * Where both fused plans fit, tiled is the faster if its filter is one step and its halo
 * is a small part of its tile. So it is with under four channels, where a warp of sliding
 * would write only parts of sectors.
 */
static bool prefers_tiles(const request* r)
{
    const gd_synthesizer_shape* shape = r->shape;
    const bool is_one_step = shape->hop == shape->channels && shape->depth <= 16;
    return shape->channels < 4 || (is_one_step && shape->channels <= 64);
}

/* Tiles that are shorter than their halo do most of their transforms over again. */
static bool is_wasteful(const gd_synthesizer_plan* plan)
{
    return plan->method == gd_synthesizer_tiled &&
           gd_synthesizer_halo(plan) > plan->run * plan->period * plan->groups;
}

gpudsp_status gd_synthesizer_choose_plan(const gd_synthesizer_shape* shape,
                                         const gpudsp_internal_limits* limits,
                                         const char* forced_method,
                                         gd_synthesizer_plan* plan)
{
    const request r = { shape, limits };
    const bool tiles_first = prefers_tiles(&r);
    bool (*const planners[])(const request*, gd_synthesizer_plan*) = {
        tiles_first ? plan_tiled : plan_sliding,
        tiles_first ? plan_sliding : plan_tiled,
        plan_split,
        plan_cufft,
    };
    for (size_t i = 0; i < GD_COUNT(planners); i++) {
        if (!planners[i](&r, plan))
            continue;
        const char* name = gd_synthesizer_method_names[plan->method];
        if (forced_method ? strcmp(forced_method, name) == 0 : !is_wasteful(plan))
            return GPUDSP_OK;
    }
    return GD_REFUSE("the plan that was forced does not fit this shape and card");
}

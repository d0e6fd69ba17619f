/*
 * The thresholds here come from timing about 2000 launch shapes on an H200, at 2^20 and
 * 2^26 samples. Judge a change by `gpudsp bench channelize`.
 */
#include "ops/channelizer/plan.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/filter_bank.h"

#include <string.h>

enum {
    sector_bytes = 32,
    warp_threads = 32,
    max_threads = 1024,        /* in a block, and on an SM of the smallest card */
    small_block_threads = 128, /* many small blocks hide each other's barriers */
    many_registers = 128,      /* four such blocks on an SM */
};

typedef struct {
    const gd_channelizer_shape* shape;
    const gpudsp_internal_limits* limits;
} request;

/* Registers and shared memory are counted in words of 4 bytes. */
static int real_words(const request* r) { return r->shape->in_double ? 2 : 1; }
static int complex_bytes(const request* r) { return 8 * real_words(r); }
static int tap_words(const request* r)
{
    return (int)gd_tap_floats(r->shape) * real_words(r);
}

/* Six small blocks on an SM, where the FFT leaves room for that. */
static int few_registers(const request* r, const gd_channelizer_plan* plan)
{
    return r->shape->in_double || gd_fft_extra_registers(&plan->fft) ? many_registers
                                                                     : 84;
}

static int sample_words(const request* r)
{
    return (int)gd_sample_floats(r->shape->input_type) * real_words(r);
}

/* Fills in what all methods share, such as how far apart frames use the same taps. */
static void
start_plan(const request* r, gd_channelizer_method method, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    const int common = (int)gd_gcd(shape->channels, shape->decimation);
    const int per_sector =
        sector_bytes / (int)gpudsp_internal_sample_bytes(shape->input_type);
    *plan = (gd_channelizer_plan){
        .method = method,
        .period = shape->channels / common,
        .advance = shape->decimation / common,
        .chunk = GD_DIVIDE_UP(shape->branch_taps,
                              GD_DIVIDE_UP(shape->branch_taps, 16 / real_words(r))),
        .groups = 1,
        .streams = shape->interleaved ? GD_MIN(shape->batch, GD_MIN(per_sector, 8)) : 1,
        .frames_per_fft = gd_frames_are_real(shape) ? 2 : 1,
    };
}

/* A run of one frame reuses no taps or samples, so the period no longer matters. */
static void set_run(gd_channelizer_plan* plan, int run)
{
    plan->run = GD_MAX(run, 1);
    if (plan->run == 1) {
        plan->period = 1;
        plan->advance = 0;
    }
}

/*
 * The longest run that needs only about `rows` rows of input, if each frame moves on by
 * `advance` rows.
 */
static int run_within(const gd_channelizer_plan* plan, int rows)
{
    if (plan->advance <= 1)
        return rows;
    return plan->advance >= plan->chunk ? 1 : GD_DIVIDE_UP(rows, plan->advance);
}

/* Sets at least one group. Real frames go in pairs, so a tile needs an even number. */
static void set_groups(gd_channelizer_plan* plan, long long wanted)
{
    plan->groups = (int)GD_MAX(wanted, 1);
    if (plan->run * plan->period * plan->groups % plan->frames_per_fft)
        plan->groups++;
}

static int blocks_in_memory(const request* r, const gd_channelizer_plan* plan)
{
    return r->limits->shared_bytes_per_block / plan->shared_bytes;
}

/*
 * Lays the block's frames out in shared memory, beside extra_bytes of other data. False
 * if they do not fit.
 */
static bool place_frames(const request* r, gd_channelizer_plan* plan, int extra_bytes)
{
    const long long transforms = (long long)plan->run * plan->period * plan->groups *
                                 plan->streams / plan->frames_per_fft;
    const int writer_step = GD_MAX(1, plan->run * plan->period / plan->frames_per_fft);
    plan->shared_bytes =
        gd_place_transforms(&plan->fft, r->limits, transforms, writer_step, extra_bytes);
    return plan->shared_bytes > 0;
}

static bool plan_staged(const request* r, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_staged, plan);
    if (!gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    /* With odd runs, the threads of a warp read from different banks with no padding. */
    const long long columns = (long long)plan->streams * shape->channels;
    const int rows = (shape->branch_taps > plan->chunk ? 12 : 16) / real_words(r) + 1;
    set_run(plan, columns * plan->period <= 512 ? run_within(plan, rows) : 1);
    set_groups(plan, small_block_threads / (columns * plan->period));
    if (columns * plan->period * plan->groups > max_threads)
        return false;
    plan->threads = (int)columns * plan->period * plan->groups;
    plan->min_blocks =
        GD_MAX(1, gd_blocks_for_registers(plan->threads, few_registers(r, plan)));

    /* The input passes through registers, so each thread can stage only so much. */
    const int frames = plan->run * plan->period * plan->groups;
    const long long staged =
        ((frames - 1LL) * shape->decimation + gd_padded_taps(shape)) * plan->streams;
    const long long staged_bytes = staged * sample_words(r) * 4;
    if (staged * real_words(r) > 48LL * plan->threads ||
        staged_bytes > r->limits->shared_bytes_per_block || !place_frames(r, plan, 0))
        return false;
    plan->shared_bytes = GD_MAX(plan->shared_bytes, (int)staged_bytes);
    return true;
}

static int sliding_blocks(const request* r, const gd_channelizer_plan* plan, int run)
{
    const int for_fft_and_addresses =
                  24 + 32 * real_words(r) + gd_fft_extra_registers(&plan->fft),
              taps = r->shape->branch_taps;
    return gd_blocks_for_registers(plan->threads,
                                   taps * plan->period * tap_words(r) +
                                       (taps + run) * sample_words(r) +
                                       for_fft_and_addresses);
}

static bool plan_sliding(const request* r, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_sliding, plan);
    if (plan->advance != 1 || plan->period > 8 || shape->interleaved ||
        shape->branch_taps > 64 ||
        !gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    plan->groups = shape->channels % warp_threads
                       ? GD_MAX(1, small_block_threads / shape->channels)
                       : 1;
    plan->threads = shape->channels * plan->groups;

    /* Halve the run only if that takes an SM from no block to one, or from one to two. */
    const int half = GD_DIVIDE_UP(8 / real_words(r), plan->period) * plan->frames_per_fft;
    const int blocks = sliding_blocks(r, plan, 2 * half);
    plan->run = blocks <= 1 && sliding_blocks(r, plan, half) > blocks ? half : 2 * half;
    plan->min_blocks = sliding_blocks(r, plan, plan->run);
    return plan->min_blocks > 0 &&
           place_frames(r, plan, gd_fft_twiddle_count(&plan->fft) * complex_bytes(r));
}

static long long tile_items(const request* r, const gd_channelizer_plan* plan)
{
    return (long long)plan->streams * r->shape->channels * plan->groups *
           (plan->all_phases ? 1 : plan->period);
}

/* A tile in which one window of samples gives about `frames` frames. */
static bool place_tile(const request* r, gd_channelizer_plan* plan, int frames)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_tiled, plan);
    if (!gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    /* Frames that fit, with an eighth to spare for padding. */
    int room = r->limits->shared_bytes_per_block / (complex_bytes(r) * 9 / 8) /
               gd_fft_points(&plan->fft) * plan->frames_per_fft;
    if (room == 0)
        return false;
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, room / 8));
    room /= plan->streams;

    const bool one_window =
        plan->advance == 1 && plan->period <= 4 && shape->branch_taps == plan->chunk;
    const int run = GD_MIN(one_window ? frames / plan->period : run_within(plan, frames),
                           room / plan->period);
    set_run(plan, run - run * plan->period % plan->frames_per_fft);
    plan->all_phases = one_window && plan->period > 1;
    set_groups(plan,
               GD_MIN((plan->run == 1 ? 4096 : small_block_threads) / tile_items(r, plan),
                      room / (plan->run * plan->period)));
    plan->prefetch = shape->channels > 256 && !shape->interleaved;
    return place_frames(r, plan, 0);
}

/* Shares the tile's items out evenly. */
static void
set_threads(const request* r, gd_channelizer_plan* plan, int most_threads, int registers)
{
    const long long items = tile_items(r, plan);
    plan->threads = (int)GD_DIVIDE_UP(items, GD_DIVIDE_UP(items, most_threads));
    plan->min_blocks = GD_MIN(blocks_in_memory(r, plan),
                              gd_blocks_for_registers(plan->threads, registers));
}

/*
 * Large transforms want all the threads that an SM can hold, in two blocks, so that one
 * loads while the other transforms. That leaves each thread 64 registers, and short runs.
 */
static bool plan_short_tiles(const request* r, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    const int transforms = GD_MAX(8192 / shape->channels, 3);
    if (shape->channels <= 512 || shape->interleaved || shape->in_double ||
        !place_tile(r, plan, transforms * (gd_frames_are_real(shape) ? 2 : 1)))
        return false;
    const int rows = shape->branch_taps + plan->run - !plan->all_phases;
    const long long held =
        (long long)rows * sample_words(r) + (long long)shape->branch_taps * tap_words(r);
    if (plan->run == 1 || (plan->period > 1 && !plan->all_phases) ||
        shape->branch_taps > plan->chunk || held > 52 || blocks_in_memory(r, plan) < 2 ||
        gd_fft_extra_registers(&plan->fft))
        return false;
    set_threads(r, plan, max_threads / 2, 64);
    return true;
}

static bool plan_tiled(const request* r, gd_channelizer_plan* plan)
{
    if (plan_short_tiles(r, plan))
        return true;
    if (!place_tile(r, plan, 16 / real_words(r)))
        return false;
    const int blocks = blocks_in_memory(r, plan);
    if (r->shape->channels > 256 || blocks < 4)
        set_threads(r, plan, blocks > 1 ? 256 : 512, many_registers);
    else if (plan->all_phases)
        set_threads(r, plan, small_block_threads, few_registers(r, plan));
    else
        set_threads(r,
                    plan,
                    256,
                    r->shape->branch_taps <= 8 ? few_registers(r, plan) : many_registers);
    return true;
}

static bool plan_cufft(const request* r, gd_channelizer_plan* plan)
{
    const int channels = r->shape->channels;
    start_plan(r, gd_channelizer_cufft, plan);
    /* A quarter of L2 leaves room for the input and output that pass beside it. */
    const int in_l2 = GD_MIN(r->limits->l2_bytes / 4, 16 << 20) / complex_bytes(r) /
                      channels * plan->frames_per_fft;
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, in_l2 / 16));
    const int room = GD_MAX(in_l2 / plan->streams, 16);
    set_run(plan, GD_MIN(run_within(plan, 16 / real_words(r)), room / plan->period));
    set_groups(plan, 1);

    const long long granule = (long long)plan->run * plan->period * plan->groups;
    const long long frames = GD_MAX(room / granule, 1) * granule * plan->streams;
    plan->piece_frames = (int)frames;
    plan->threads = small_block_threads;
    plan->min_blocks = gd_blocks_for_registers(plan->threads, many_registers);
    return frames * channels <= 1 << 30;
}

/* Whether to try a method. They are tried in order, and the first that fits is used. */
static bool suits(const gd_channelizer_shape* shape, gd_channelizer_method method)
{
    const int channels = shape->channels, taps = shape->branch_taps;
    /* With halves or integers both ways, instructions are the limit and not memory.
     * Sliding has the fewest: for 64 channels of 8 taps, 152 us to staged's 203. */
    const bool is_narrow =
        gd_sample_is_narrow(shape->input_type) && gd_sample_is_narrow(shape->output_type);
    const int period = channels / (int)gd_gcd(channels, shape->decimation);
    const bool oversampled = period > 1, ragged_warps = channels % warp_threads != 0;
    switch (method) {
    case gd_channelizer_staged:
        return channels <= 32 || (!is_narrow && (long long)channels * period <= 64 &&
                                  taps <= (shape->in_double ? 8 : 16));
    case gd_channelizer_sliding:
        return (is_narrow || taps > (oversampled && ragged_warps ? 4 : 8)) &&
               (channels <= 256 || !oversampled);
    default:
        return true;
    }
}

gpudsp_status gd_channelizer_choose_plan(const gd_channelizer_shape* shape,
                                         const gpudsp_internal_limits* limits,
                                         const char* forced_method,
                                         gd_channelizer_plan* plan)
{
    static bool (*const planners[])(const request*, gd_channelizer_plan*) = {
        [gd_channelizer_staged] = plan_staged,
        [gd_channelizer_sliding] = plan_sliding,
        [gd_channelizer_tiled] = plan_tiled,
        [gd_channelizer_cufft] = plan_cufft,
    };
    const request r = { shape, limits };
    for (size_t i = 0; i < GD_COUNT(planners); i++) {
        const bool wanted =
            forced_method ? strcmp(forced_method, gd_channelizer_method_names[i]) == 0
                          : suits(shape, (gd_channelizer_method)i);
        if (wanted && planners[i](&r, plan))
            return GPUDSP_OK;
    }
    return GD_REFUSE("the plan that was forced does not fit this shape and card");
}

/*
 * The thresholds here come from timing about 2000 launch shapes on an H200, at 2^20 and
 * 2^26 samples. Judge a change by `gpudsp bench channelize`.
 */
#include "base/error.h"
#include "ops/channelizer/planning.h"

#include <math.h>

/* Sets at least one group. Real frames go in pairs, so a tile needs an even number. */
static void set_groups(gd_channelizer_plan* plan, long long wanted)
{
    plan->groups = (int)GD_MAX(wanted, 1);
    if (gd_channelizer_tile_frames(plan) % plan->frames_per_fft)
        plan->groups++;
}

/*
 * Lays the block's frames out in shared memory, beside extra_bytes of other data. False
 * if they do not fit.
 */
static bool place_frames(const request* r, gd_channelizer_plan* plan, int extra_bytes)
{
    const int frames = gd_channelizer_tile_frames(plan);
    const long long transforms = (long long)frames * plan->streams / plan->frames_per_fft;
    const int writer_step = GD_MAX(1, frames / plan->groups / plan->frames_per_fft);
    plan->shared_bytes =
        gd_place_transforms(&plan->fft, r->limits, transforms, writer_step, extra_bytes);
    return plan->shared_bytes > 0;
}

/* The cycles of shared memory and L1 that a warp of the staged plan takes for each frame.
 */
static double staged_cycles(const request* r, const gd_channelizer_plan* plan, int run)
{
    const int banks = warp_threads / sample_words(r);
    const int columns = plan->streams * r->shape->channels;
    const int from_run_to_run = run * plan->step * r->shape->decimation * plan->streams;
    int turns = 0;
    for (int first = 0; first < small_block_threads; first += banks) {
        int hits[warp_threads] = { 0 }, worst = 0;
        for (int thread = first; thread < first + banks; thread++) {
            const int bank =
                (thread / columns * from_run_to_run + thread % columns) % banks;
            hits[bank]++;
            worst = GD_MAX(worst, hits[bank]);
        }
        turns += worst;
    }
    const double for_samples = (double)turns * warp_threads / small_block_threads *
                               rows_of_run(r, (run - 1) * plan->step + 1, plan->chunk);
    return (for_samples + GD_MIN(run, plan->period / plan->step) * plan->chunk) / run;
}

static bool plan_staged(const request* r, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_staged, plan);
    if (!gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    const long long columns = (long long)plan->streams * shape->channels;
    if (columns > max_threads / plan->frames_per_fft)
        return false;
    /* Where D divides M, frames a row apart have the same taps. */
    if (shape->channels % shape->decimation == 0 && columns * plan->period <= 512)
        plan->step = plan->period;
    /* Of the longer runs, take one whose threads read from different banks. */
    const int longest = (shape->branch_taps > plan->chunk ? 12 : 16) / real_words(r) + 1;
    plan->run = longest;
    for (int run = longest - 1; run > longest / 2; run--)
        if (staged_cycles(r, plan, run) < staged_cycles(r, plan, plan->run))
            plan->run = run;
    set_groups(plan, small_block_threads / (columns * plan->step));
    plan->threads = (int)columns * plan->step * plan->groups;
    const int registers =
        GD_MAX(few_registers(r, plan), plan->step < plan->period ? 96 : 0);
    plan->min_blocks = GD_MAX(1, gd_blocks_for_registers(plan->threads, registers));

    /* The input passes through registers, so each thread can stage only so much. */
    const long long last_run =
        gd_channelizer_tile_frames(plan) - 1 - (plan->run - 1) * plan->step;
    const long long staged =
        last_run * shape->decimation * plan->streams +
        rows_of_run(r, (plan->run - 1) * plan->step + 1, shape->branch_taps) * columns;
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
    if (shape->channels % shape->decimation || plan->period > 8 || shape->interleaved ||
        shape->branch_taps > 64 ||
        !gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    plan->step = plan->period;
    plan->groups = shape->channels % warp_threads
                       ? GD_MAX(1, small_block_threads / shape->channels)
                       : 1;
    plan->threads = shape->channels * plan->groups;

    /* Halve the run only if that takes an SM from no block to one, or from one to two. */
    const int half = GD_DIVIDE_UP(8 / real_words(r), plan->period) * plan->frames_per_fft;
    const int blocks = sliding_blocks(r, plan, 2 * half);
    plan->run = blocks <= 1 && sliding_blocks(r, plan, half) > blocks ? half : 2 * half;
    plan->min_blocks = sliding_blocks(r, plan, plan->run);
    /* An SM that holds fewer threads is left waiting, and tiles are faster. */
    const int least_threads = r->search->forced ? 1 : 192;
    return plan->min_blocks * plan->threads >= least_threads &&
           place_frames(r, plan, gd_fft_twiddle_count(&plan->fft) * complex_bytes(r));
}

/* A tile whose runs have about so many frames. */
static bool place_tile(const request* r, gd_channelizer_plan* plan, int frames)
{
    const gd_channelizer_shape* shape = r->shape;
    start_plan(r, gd_channelizer_tiled, plan);
    if (!gd_fft_factor_any(shape->channels, shape->in_double, &plan->fft))
        return false;
    int room = room_for(r, gd_fft_points(&plan->fft)) * plan->frames_per_fft;
    if (room == 0)
        return false;
    plan->streams = GD_MAX(1, GD_MIN(plan->streams, room / 8));
    room /= plan->streams;

    set_run(plan, GD_MIN(frames, room));
    set_groups(plan, GD_MIN(small_block_threads / tile_items(plan), room / plan->run));
    plan->prefetch = shape->channels > 256 && !shape->interleaved;
    return place_frames(r, plan, 0);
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
    /* Short runs read each sample from L2 many times. Over four, that costs more. */
    const long long rows = rows_of_run(r, plan->run, shape->branch_taps);
    const long long held =
        rows * sample_words(r) + (long long)shape->branch_taps * tap_words(r);
    if (plan->run < 2 * GD_MIN(plan->period, 2) || shape->branch_taps > plan->chunk ||
        held > 52 || rows > 4LL * plan->run || blocks_in_memory(r, plan) < 2 ||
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
    /* A second block is worth half the run, where a long run saves no loads of taps, or
     * where the FFT is most of the work. */
    gd_channelizer_plan half;
    if (blocks_in_memory(r, plan) == 1 &&
        (plan->period > plan->run || plan->fft.padded) &&
        place_tile(r, &half, 8 / real_words(r)) && blocks_in_memory(r, &half) > 1)
        *plan = half;
    const int blocks = blocks_in_memory(r, plan);
    /* Small blocks get few registers, which two columns and a large radix overflow. */
    if (r->shape->channels > (gd_fft_largest_radix(&plan->fft) > 18 ? 128 : 256) ||
        blocks < 4)
        set_threads(r, plan, blocks > 1 ? 256 : 512, many_registers);
    else if (plan->period > 1 && r->shape->branch_taps == plan->chunk)
        set_threads(r, plan, small_block_threads, few_registers(r, plan));
    else
        set_threads(r,
                    plan,
                    256,
                    r->shape->branch_taps <= 8 ? few_registers(r, plan) : many_registers);
    if (r->shape->channels > 256)
        join_chunks(r, plan);
    return true;
}

/* Whether to try a method. */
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

static double cost_to_compare(const request* r, const gd_channelizer_plan* plan)
{
    if (plan->method < gd_channelizer_tiled)
        return 0;
    double cost = INFINITY;
    gd_search_offer(r->search, (gd_choices){ 0 }, gd_channelizer_cost(r, plan), &cost);
    /* A short call would notice a second launch, so that must be a clear gain. */
    return plan->method == gd_channelizer_tiled ? cost : 1.08 * cost;
}

gpudsp_status gd_channelizer_choose_plan(const gd_channelizer_shape* shape,
                                         const gpudsp_internal_options* options,
                                         gd_channelizer_plan* plan)
{
    static bool (*const planners[])(const request*, gd_channelizer_plan*) = {
        [gd_channelizer_staged] = plan_staged,
        [gd_channelizer_sliding] = plan_sliding,
        [gd_channelizer_tiled] = plan_tiled,
        [gd_channelizer_split] = gd_channelizer_plan_split,
        [gd_channelizer_cufft] = gd_channelizer_plan_cufft,
    };
    gd_search search;
    GD_TRY(gd_search_begin(options, &gpudsp_internal_channelizer_usual, &search));
    const request r = { shape, search.limits, &search };
    /* The first two are used where they suit and fit. Of the rest the cheapest is, and no
     * plan that goes through memory twice can cost less than 2. */
    double least = INFINITY;
    for (size_t i = 0; i < GD_COUNT(planners) && least > 2; i++) {
        const bool wanted =
            search.forced
                ? gd_search_is_forced_to(&search, gd_channelizer_method_names[i])
                : suits(shape, (gd_channelizer_method)i);
        gd_channelizer_plan trial;
        if (!wanted || !planners[i](&r, &trial))
            continue;
        const double cost = cost_to_compare(&r, &trial);
        if (cost < least) {
            *plan = trial;
            least = cost;
        }
    }
    return gd_search_end(&search, isfinite(least));
}

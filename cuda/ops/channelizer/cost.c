/*
 * Estimates a plan's time by counting what it moves and computes for each output. The
 * unit is a trip through memory: reading a complex point, and writing it. The rates are
 * an H100's. They only rank plans, and other cards' have much the same proportions.
 */
#include "dsp/fft/library.h"
#include "ops/channelizer/planning.h"

#include <math.h>

/* What can be done for each point in the time of that trip. */
static const double l2_words = 9.5;       /* moved between L2 and the SMs */
static const double l1_lines = 30.0;      /* of 128 bytes, read by its warp */
static const double instructions = 125.0; /* of arithmetic, in practice */

enum { line_bytes = 128, instructions_in_a_pass = 20 };

/* A large butterfly counts as several passes. */
static double fft_instructions(const gd_fft_layout* fft)
{
    const double passes = fft->padded ? 2.0 * fft->passes * fft->padded / fft->size
                                      : fft->passes + gd_fft_extra_registers(fft) / 32.0;
    return passes * instructions_in_a_pass;
}

/* A kernel's limits overlap, but not wholly, and less so with one block on an SM. */
static double kernel_cost(double memory, double l2, double on_chip, int blocks)
{
    const double longest = fmax(memory, fmax(l2, on_chip));
    return longest + (blocks > 1 ? 0.1 : 0.2) * (memory + l2 + on_chip - longest);
}

/* What it costs a warp to read one value for each of its threads. */
typedef struct {
    double words; /* for each thread, in whole sectors from L2 */
    double lines; /* of L1 */
} load;

/* So many values of so many words lie together. */
static load load_of(int together, int words, bool is_aligned)
{
    const int bytes = 4 * together * words;
    const int fetched =
        is_aligned ? GD_ROUND_UP(bytes, sector_bytes) : bytes + sector_bytes;
    const int lines = GD_DIVIDE_UP(bytes, line_bytes);
    return (load){ fetched / (4.0 * together), (double)lines * warp_threads / together };
}

/* The different strips of taps that the frames of a run use. */
static int strips_of_taps(const request* r, const gd_channelizer_plan* plan)
{
    for (int frames = 1; frames < plan->run; frames++) {
        const int drift = frames * r->shape->decimation % plan->width;
        if (GD_MIN(drift, plan->width - drift) * plan->run <= plan->lanes * frames)
            return frames;
    }
    return plan->run;
}

/* How often a run's taps come from L2. L1 has the room that shared memory leaves. */
static double tap_fetches(const request* r, const gd_channelizer_plan* plan, load tap)
{
    const int phases = GD_MIN(plan->period, plan->run);
    if (plan->method == gd_channelizer_cufft)
        return (double)phases / plan->groups;
    const int strips = plan->width ? GD_MIN(strips_of_taps(r, plan), phases) : 1;
    const double warps = (double)plan->fft.size * GD_MAX(plan->lanes, 1) / warp_threads;
    const int l1_and_shared = r->limits->shared_bytes_per_block / 8 * 9;
    const int room = l1_and_shared / GD_MAX(plan->min_blocks, 1) - plan->shared_bytes;
    return warps * tap.lines * line_bytes * plan->chunk * strips <= room ? strips
                                                                         : phases;
}

/* The kernel that filters, with any FFT beside it. */
static double filter_cost(const request* r, const gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    const int taps = shape->branch_taps, words = real_words(r);
    const int lanes = plan->method == gd_channelizer_split
                          ? GD_MIN(plan->lanes, warp_threads)
                          : warp_threads;
    const int alignment =
        (int)gd_gcd(plan->width ? plan->width : shape->channels, shape->decimation);
    const load sample =
        load_of(lanes * plan->streams, sample_words(r), alignment % 4 == 0);
    const load tap = plan->taps_by_strip
                         ? load_of(warp_threads, tap_words(r), true)
                         : load_of(lanes, tap_words(r), alignment % 8 == 0);

    /* For each frame of a run. */
    const double rows = (double)rows_of_run(r, plan->run, taps) / plan->run;
    const double tap_rows = (double)taps / plan->run;
    const double from_l2 = rows * sample.words + tap_fetches(r, plan, tap) * tap_rows *
                                                     tap.words / plan->streams;
    const double lines =
        rows * sample.lines + GD_MIN(plan->period, plan->run) * tap_rows * tap.lines;
    const double products =
        (double)taps * sample_words(r) * tap_words(r) / (words * words);
    const double fft = fft_instructions(&plan->fft) / plan->frames_per_fft;
    return kernel_cost(0.5 + 0.5 * shape->decimation / shape->channels,
                       (from_l2 / words + 2) / l2_words,
                       (products + fft) / instructions + lines / words / l1_lines,
                       plan->min_blocks);
}

static double second_level_cost(const request* r, const gd_channelizer_plan* plan)
{
    const gd_fft_strip* strip = &plan->second;
    const int bytes = strip->columns * complex_bytes(r);
    const bool is_aligned = plan->fft.size * complex_bytes(r) % sector_bytes == 0;
    /* Short pieces of a row are slower to move, and more so if they share sectors. */
    return kernel_cost(1 + 12.0 / bytes,
                       (is_aligned ? 4.0 : 4.0 + 12.0 * sector_bytes / bytes) / l2_words,
                       (fft_instructions(&strip->fft) + instructions_in_a_pass) /
                           instructions,
                       plan->second_blocks);
}

/* The library makes one pass over a short frame, and more over a long or an odd one. */
static double library_cost(const request* r, const gd_channelizer_plan* plan)
{
    const int channels = r->shape->channels, words = channels * real_words(r);
    const bool is_power_of_two = (channels & (channels - 1)) == 0;
    const double passes = gd_gpu_fft_chirps(channels) ? (words <= 8192 ? 2.6 : 5.5)
                          : is_power_of_two           ? (words <= 16384 ? 1.5 : 2.6)
                                                      : (words <= 4096 ? 1.7 : 3.2);
    const bool in_place = gd_output_holds_points(r->shape) && !r->shape->interleaved &&
                          plan->frames_per_fft == 1;
    return passes / plan->frames_per_fft + (in_place ? 0 : 1);
}

double gd_channelizer_cost(const request* r, const gd_channelizer_plan* plan)
{
    /* The longest transforms leave an SM a few frames, whose passes hide no loads. */
    if (plan->method == gd_channelizer_tiled)
        return filter_cost(r, plan) + (plan->fft.passes > 3 ? 0.4 + 0.5 / plan->run : 0);
    /* A short call would notice a second launch, so that must be a clear gain. */
    const double margin = 1.08;
    return margin * (filter_cost(r, plan) + (plan->method == gd_channelizer_split
                                                 ? second_level_cost(r, plan)
                                                 : library_cost(r, plan)));
}

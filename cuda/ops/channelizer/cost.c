/*
 * Estimates a plan's time by counting what it moves and computes for each output. The
 * unit is a trip through memory: reading a complex point, and writing it. The rates are
 * an H100's. They only rank plans, and other cards' have much the same proportions.
 */
#include "dsp/fft/library.h"
#include "ops/channelizer/planning.h"

#include <math.h>

typedef gpudsp_internal_channelizer_weights weights;

/* These are estimates. docs/testing.md says how well they choose, and how to fit them. */
GPUDSP_EXPORT const weights gpudsp_internal_channelizer_usual = {
    /* What can be done for each point in the time of that trip */
    .l2_words = 9.5,     /* moved between L2 and the SMs */
    .l1_lines = 30,      /* of 128 bytes, read by its warp */
    .instructions = 125, /* of arithmetic, in practice */
    .pass_instructions = 20,
    /* The part of a kernel's other limits that its worst does not hide */
    .overlap_shared = 0.1,
    .overlap_alone = 0.2, /* with one block on an SM */
    /* The longest transforms leave an SM a few frames, whose passes hide no loads. */
    .long_transform = 0.4,
    .long_transform_run = 0.5,
    /* Short pieces of a row are slower to move, and more so if they share sectors. */
    .short_piece = 12,
    .shared_sector = 12,
    /* Tall strips crowd L1 in the first level, and long transforms do in the second. */
    .strip_row = 0.001,
    .strip_point = 0.00005,
    /* The library makes one pass over a short frame, and more over a long or an odd one.
     */
    .library_short = 1.9,
    .library_long = 2.6,
    .library_odd_short = 1.7,
    .library_odd_long = 3.2,
    .chirp_short = 2.6,
    .chirp_long = 5.5,
};

enum { line_bytes = 128 };

/* A large butterfly counts as several passes. */
static double fft_instructions(const weights* w, const gd_fft_layout* fft)
{
    const double passes = fft->padded ? 2.0 * fft->passes * fft->padded / fft->size
                                      : fft->passes + gd_fft_extra_registers(fft) / 32.0;
    return passes * w->pass_instructions;
}

static double
kernel_cost(const weights* w, double memory, double l2, double on_chip, int blocks)
{
    const double longest = fmax(memory, fmax(l2, on_chip));
    return longest + (blocks > 1 ? w->overlap_shared : w->overlap_alone) *
                         (memory + l2 + on_chip - longest);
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
    const weights* w = r->search->weights;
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
    const double fft = fft_instructions(w, &plan->fft) / plan->frames_per_fft;
    return kernel_cost(w,
                       0.5 + 0.5 * shape->decimation / shape->channels,
                       (from_l2 / words + 2) / w->l2_words,
                       (products + fft) / w->instructions + lines / words / w->l1_lines,
                       plan->min_blocks);
}

static double second_level_cost(const request* r, const gd_channelizer_plan* plan)
{
    const weights* w = r->search->weights;
    const gd_fft_strip* strip = &plan->second;
    const int bytes = strip->columns * complex_bytes(r);
    const bool is_aligned = plan->fft.size * complex_bytes(r) % sector_bytes == 0;
    return kernel_cost(
        w,
        1 + w->short_piece / bytes,
        (is_aligned ? 4.0 : 4.0 + w->shared_sector * sector_bytes / bytes) / w->l2_words,
        (fft_instructions(w, &strip->fft) + w->pass_instructions) / w->instructions,
        plan->second_blocks);
}

static double library_cost(const request* r, const gd_channelizer_plan* plan)
{
    const weights* w = r->search->weights;
    const int channels = r->shape->channels, words = channels * real_words(r);
    const bool is_power_of_two = (channels & (channels - 1)) == 0;
    const double passes =
        gd_gpu_fft_chirps(channels) ? (words <= 8192 ? w->chirp_short : w->chirp_long)
        : is_power_of_two ? (words <= 16384 ? w->library_short : w->library_long)
                          : (words <= 4096 ? w->library_odd_short : w->library_odd_long);
    const bool in_place = gd_output_holds_points(r->shape) && !r->shape->interleaved &&
                          plan->frames_per_fft == 1;
    return passes / plan->frames_per_fft + (in_place ? 0 : 1);
}

double gd_channelizer_cost(const request* r, const gd_channelizer_plan* plan)
{
    const weights* w = r->search->weights;
    const double filter = filter_cost(r, plan);
    if (plan->method == gd_channelizer_split)
        return filter + second_level_cost(r, plan) + w->strip_row * plan->fft.size +
               w->strip_point * plan->width;
    if (plan->method == gd_channelizer_cufft)
        return filter + library_cost(r, plan);
    return filter + (plan->fft.passes > 3
                         ? w->long_transform + w->long_transform_run / plan->run
                         : 0);
}

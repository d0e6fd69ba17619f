/* What the files that make the channelizer's plans share. */
#ifndef GD_CHANNELIZER_PLANNING_H
#define GD_CHANNELIZER_PLANNING_H

#include "base/integers.h"
#include "dsp/filter_bank.h"
#include "internal/weights.h"
#include "ops/channelizer/plan.h"
#include "stream/search.h"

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
    gd_search* search;
} request;

/* Registers and shared memory are counted in words of 4 bytes. */
static inline int real_words(const request* r) { return r->shape->in_double ? 2 : 1; }
static inline int complex_bytes(const request* r) { return 8 * real_words(r); }
static inline int tap_words(const request* r)
{
    return (int)gd_tap_floats(r->shape) * real_words(r);
}

/* Six small blocks on an SM, where the FFT leaves room for that. */
static inline int few_registers(const request* r, const gd_channelizer_plan* plan)
{
    return r->shape->in_double || gd_fft_extra_registers(&plan->fft) ? many_registers
                                                                     : 84;
}

static inline int sample_words(const request* r)
{
    return (int)gd_sample_floats(r->shape->input_type) * real_words(r);
}

/* Fills in what all methods share, such as how far apart frames use the same taps. */
static inline void
start_plan(const request* r, gd_channelizer_method method, gd_channelizer_plan* plan)
{
    const gd_channelizer_shape* shape = r->shape;
    const int per_sector =
        sector_bytes / (int)gpudsp_internal_sample_bytes(shape->input_type);
    *plan = (gd_channelizer_plan){
        .method = method,
        .period = shape->channels / (int)gd_gcd(shape->channels, shape->decimation),
        .chunk = GD_DIVIDE_UP(shape->branch_taps,
                              GD_DIVIDE_UP(shape->branch_taps, 16 / real_words(r))),
        .step = 1,
        .groups = 1,
        .streams = shape->interleaved ? GD_MIN(shape->batch, GD_MIN(per_sector, 8)) : 1,
        .frames_per_fft = gd_frames_are_real(shape) ? 2 : 1,
    };
}

/* Whole periods, where that is not much shorter: each frame then reuses some taps. */
static inline void set_run(gd_channelizer_plan* plan, int most)
{
    const int step = GD_MAX(plan->period <= 4 ? plan->period : 1, plan->frames_per_fft);
    plan->run = most >= 2 * step ? most - most % step : most;
    plan->run -= plan->run > 1 ? plan->run % plan->frames_per_fft : 0;
}

/* The rows of input that a run reads for so many taps of each frame. */
static inline int rows_of_run(const request* r, int run, int taps)
{
    return (int)GD_DIVIDE_UP((run - 1LL) * r->shape->decimation, r->shape->channels) +
           taps;
}

/*
 * Chunks read the rows that they share again, so a filter is taken whole if its window
 * leaves a few of many_registers for the rest.
 */
static inline void join_chunks(const request* r, gd_channelizer_plan* plan)
{
    const int taps = r->shape->branch_taps, for_window = r->shape->in_double ? 80 : 96;
    if (taps * tap_words(r) <= 32 &&
        rows_of_run(r, plan->run, taps) * sample_words(r) <= for_window)
        plan->chunk = taps;
}

static inline int blocks_in_memory(const request* r, const gd_channelizer_plan* plan)
{
    return r->limits->shared_bytes_per_block / plan->shared_bytes;
}

static inline long long tile_items(const gd_channelizer_plan* plan)
{
    return (long long)plan->streams * GD_MAX(plan->lanes, 1) * plan->fft.size *
           plan->groups;
}

/* The transforms that fit in shared memory, with an eighth to spare for padding. */
static inline int room_for(const request* r, int points)
{
    return r->limits->shared_bytes_per_block / (complex_bytes(r) * 9 / 8) / points;
}

/* Shares the tile's items out evenly. */
static inline void
set_threads(const request* r, gd_channelizer_plan* plan, int most_threads, int registers)
{
    const long long items = tile_items(plan);
    plan->threads = (int)GD_DIVIDE_UP(items, GD_DIVIDE_UP(items, most_threads));
    plan->min_blocks = GD_MIN(blocks_in_memory(r, plan),
                              gd_blocks_for_registers(plan->threads, registers));
}

/* The two plans that are not fused. False if one does not fit. */
bool gd_channelizer_plan_split(const request* r, gd_channelizer_plan* plan);
bool gd_channelizer_plan_cufft(const request* r, gd_channelizer_plan* plan);

/* The time of a tiled, split or cufft plan, over that of copying its output. */
double gd_channelizer_cost(const request* r, const gd_channelizer_plan* plan);

#endif

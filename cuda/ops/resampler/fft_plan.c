/* Tries each size of the plans that use the FFT, and keeps the cheapest. */
#include "ops/resampler/fft_plan.h"

#include "base/integers.h"
#include "dsp/fft/level.h"

#include <math.h>

enum {
    warp = 32,
    registers_of_sm = 1 << 16,
    most_lanes = 16,
    most_products = 128, /* of a thread in one group, since they are unrolled */
    most_turns = 6,
    usual_shares = 16,
    most_shares = 64, /* unless there are many groups; one block must add them all up */
    scratch_bytes = 64 << 20,
};

/* The call that sizes are judged on, in samples of all its streams and of one. */
static const double long_call = 1 << 25, shortest_stream = 1 << 16;

/* The radices of the forward transforms. The inverse takes them in reverse. */
static const int radices[][3] = {
    { 16, 8, 4 },  { 16, 8, 8 },   { 16, 16, 4 },  { 16, 4, 16 },  { 16, 16, 8 },
    { 16, 8, 16 }, { 16, 16, 16 }, { 16, 16, 32 }, { 16, 32, 32 },
};

typedef struct {
    const gd_resampler_shape* shape;
    gd_search* search;
    gd_resampler_plan* best;
    double least_cost;
} request;

/* The cost has the part of a tile that is wasted at the end of each stream of a long
 * call. */
static void offer(request* r, gd_choices choices, const gd_resampler_plan* trial)
{
    const double samples = fmax(long_call / r->shape->streams.batch, shortest_stream);
    const double cost = gd_resampler_period_cycles(r->shape, trial) *
                        (1 + 0.5 * trial->tile.periods * r->shape->down / samples);
    if (gd_search_takes(r->search, choices) &&
        gd_search_offer(r->search, choices, cost, &r->least_cost))
        *r->best = *trial;
}

static gd_fft_layout
layout_of(const gd_resampler_shape* shape, int first, int second, int third)
{
    return (gd_fft_layout){ .size = first * second * third,
                            .passes = 3,
                            .radix = { first, second, third },
                            .in_double = shape->streams.in_double };
}

/* A long filter is cut into parts, and parts of half a transform need the least work. A
 * filter that is only a little longer than that is left whole. */
static bool cut_segments(const gd_resampler_shape* shape, int size, gd_segments* s)
{
    const int rows = gd_segment_rows(shape);
    const int parts = rows <= size * 2 / 3 ? 1 : GD_DIVIDE_UP(rows, size / 2);
    if ((int64_t)size * shape->down > 1 << 29 || !gd_segments_of(shape, size, parts, s))
        return false;
    if (shape->down == 1) /* so that each warp's stores are aligned */
        s->periods -= s->periods % 16;
    if (!shape->complex_taps)
        s->kept_bins = size / 2 + 16;
    return true;
}

static int terms_of(const gd_on_chip* c)
{
    return c->segments.parts * c->segments.columns;
}

/* Shares that run side by side should cover many whole lines of each row. They drift
 * apart, so each takes only a few turns. That also limits the rounding error of its plain
 * sum. */
static int shares_of(int groups)
{
    const int turns = GD_MIN(GD_DIVIDE_UP(groups, usual_shares), most_turns);
    return GD_DIVIDE_UP(groups, turns);
}

static void try_on_chip(request* r, int streams, gd_resampler_plan* plan)
{
    const gd_resampler_shape* shape = r->shape;
    gd_on_chip* c = &plan->on_chip;
    const int* radix = c->forward.radix;
    const int size = c->forward.size, words = gd_words(shape, 2), terms = terms_of(c);
    const int threads = streams * size / radix[2],
              lanes = streams * GD_MAX(c->term_lanes, c->branch_lanes);
    const int shared_bytes = 4 * words * lanes * (size + size / 16 + 48),
              peak_bytes = 2 * words * (threads + streams);
    const int sums = terms > 1 ? c->branch_lanes : c->branch_lanes > 1;
    const int registers =
        words * (GD_MAX(radix[0], radix[2]) + sums * radix[2]) + (words == 2 ? 32 : 48);
    const int blocks =
        GD_MIN(GD_MIN((r->search->limits->shared_bytes_per_block + gd_reserved_bytes) /
                          (shared_bytes + peak_bytes + gd_reserved_bytes),
                      registers_of_sm / GD_ROUND_UP(registers, 8) / threads),
               GD_MIN(1024 / threads, 16));
    if (blocks == 0 || registers > 255 ||
        c->term_lanes * c->branch_lanes * radix[2] > most_products)
        return;

    const int groups = GD_DIVIDE_UP(terms, c->term_lanes);
    c->shares = shares_of(groups);
    c->segments.kept_terms = groups * c->term_lanes;
    plan->method = gd_resampler_fft;
    plan->tile = (gd_resampler_tile){
        .periods = gd_segments_in_point(shape) * c->segments.periods,
        .streams = streams,
        .slabs = GD_DIVIDE_UP(shape->up, c->branch_lanes),
        .per_block = 1,
        .blocks = GD_MIN(groups, GD_MAX(c->shares * 3 / 2, most_shares)),
        .threads = threads,
        .shared_bytes = shared_bytes,
        .latency = 6 * gd_memory_latency,
    };
    /* Fewer blocks leave more of L1. They take more registers, which keeps others out. */
    for (int count = blocks; count == blocks || count * threads >= 512; count--) {
        plan->tile.min_blocks = count;
        plan->tile.cycles = gd_on_chip_cycles(shape, r->search, plan);
        const gd_choices choices = { { radix[0],
                                       radix[1],
                                       radix[2],
                                       streams,
                                       c->term_lanes,
                                       c->branch_lanes,
                                       count } };
        offer(r, choices, plan);
    }
}

static void try_lanes(request* r, gd_resampler_plan trial)
{
    const gd_resampler_shape* shape = r->shape;
    gd_on_chip* c = &trial.on_chip;
    const int terms = terms_of(c);
    const int most_streams =
        shape->streams.interleaved ? GD_MIN(2 * shape->streams.batch - 1, most_lanes) : 1;
    for (int streams = 1; streams <= most_streams; streams *= 2)
        for (c->term_lanes = 1; c->term_lanes <= GD_MIN(terms, most_lanes / streams);
             c->term_lanes++)
            for (c->branch_lanes = 1;
                 c->branch_lanes <= GD_MIN(shape->up, most_lanes / streams);
                 c->branch_lanes++)
                try_on_chip(r, streams, &trial);
}

/* Pads so many transforms side by side, within the room, and gives the bytes that they
 * take. */
static int pad(gd_fft_layout* layout, int count, bool takes_across, int room)
{
    const int bytes = gd_fft_point_bytes(layout) * count;
    gd_fft_pad_across(layout, count, takes_across, room / bytes);
    return bytes * layout->pitch;
}

bool gd_resampler_plan_fft(const gd_resampler_shape* shape,
                           gd_search* search,
                           gd_resampler_plan* plan)
{
    request r = { shape, search, plan, INFINITY };
    gd_resampler_plan trial = *plan;
    for (size_t i = 0; i < GD_COUNT(radices); i++) {
        trial.on_chip.forward =
            layout_of(shape, radices[i][0], radices[i][1], radices[i][2]);
        if (cut_segments(shape, trial.on_chip.forward.size, &trial.on_chip.segments))
            try_lanes(&r, trial);
    }
    if (isinf(r.least_cost))
        return false;

    gd_on_chip* c = &plan->on_chip;
    gd_resampler_tile* tile = &plan->tile;
    c->inverse =
        layout_of(shape, c->forward.radix[2], c->forward.radix[1], c->forward.radix[0]);
    const int room = tile->shared_bytes;
    const int there = pad(&c->forward, tile->streams * c->term_lanes, false, room);
    const int back = pad(&c->inverse, tile->streams * c->branch_lanes, true, room);
    tile->shared_bytes = GD_MAX(there, back);
    if (tile->blocks > 1) {
        plan->slot_bytes = gd_fft_point_bytes(&c->forward) * c->forward.size *
                           tile->streams * c->branch_lanes;
        /* A launch should fill the card several times. With one share, only short calls
         * use the scratch. */
        const int wave = plan->sm_count * tile->min_blocks;
        const int wanted = c->shares > 1 ? 8 * wave : plan->sm_count;
        plan->slots =
            GD_MAX(GD_MIN(wanted, scratch_bytes / plan->slot_bytes), tile->blocks);
    }
    return true;
}

static void try_two_levels(request* r, int height, int width, gd_resampler_plan* plan)
{
    const gd_resampler_shape* shape = r->shape;
    gd_two_levels* l = &plan->two_levels;
    const bool in_double = shape->streams.in_double;
    const int room = r->search->limits->shared_bytes_per_block - gd_reserved_bytes,
              size = height * width;
    l->lead = shape->up == 1 ? -(shape->branch_taps - 1) & (warp - 1) : 0;
    int64_t periods = (size - (int64_t)shape->up * (l->lead + shape->branch_taps) + 1) /
                      shape->up / shape->down;
    if (periods > 32 * warp)
        periods -= periods % warp;
    if (periods < 1 ||
        !gd_fft_level_fits(
            height, gd_fft_level_columns(height, in_double), in_double, room) ||
        !gd_fft_level_fits(width, 1, in_double, room))
        return;
    l->columns.fft.size = height;
    l->rows.fft.size = width;
    l->periods = (int)periods;
    plan->method = gd_resampler_two_levels;
    plan->tile = (gd_resampler_tile){
        .periods = gd_segments_in_point(shape) * (int)periods,
        .streams = 1,
        .slabs = 1,
        .per_block = 1,
        .blocks = height,
        .cycles = gd_two_levels_cycles(shape, r->search, plan),
        .latency = 20 * gd_memory_latency,
    };
    offer(r, (gd_choices){ { height } }, plan);
}

bool gd_resampler_plan_two_levels(const gd_resampler_shape* shape,
                                  gd_search* search,
                                  gd_resampler_plan* plan)
{
    const bool in_double = shape->streams.in_double;
    const int width = in_double ? 2048 : 4096;
    request r = { shape, search, plan, INFINITY };
    gd_resampler_plan trial = *plan;
    for (int height = 16; height <= 1024; height *= 2)
        try_two_levels(&r, height, width, &trial);
    if (isinf(r.least_cost))
        return false;
    gd_two_levels* l = &plan->two_levels;
    l->columns = gd_fft_level_of(l->columns.fft.size, false, in_double);
    l->rows = gd_fft_level_of(width, true, in_double);
    plan->tile.threads = l->columns.threads;
    plan->tile.shared_bytes = l->columns.shared_bytes;
    plan->tile.min_blocks = GD_MAX((in_double ? 512 : 1024) / l->columns.threads, 1);
    l->row_blocks = (in_double ? 512 : 768) / l->rows.threads;
    plan->slot_bytes = gd_fft_point_bytes(&l->rows.fft) * l->columns.fft.size * width;
    plan->slots = GD_MAX(scratch_bytes / plan->slot_bytes, 1);
    return true;
}

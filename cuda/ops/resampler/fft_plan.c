/* Sizes are compared by a model of the cycles that an SM of an H100 takes. */
#include "ops/resampler/fft_plan.h"

#include "base/integers.h"
#include "dsp/fft/level.h"

#include <math.h>

enum {
    warp = 32,
    lanes_of_sm = 128,
    registers_of_sm = 1 << 16,
    reserved_bytes = 1024, /* of shared memory, by the driver for each block */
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

static gd_fft_layout
layout_of(const gd_resampler_shape* shape, int first, int second, int third)
{
    return (gd_fft_layout){ .size = first * second * third,
                            .passes = 3,
                            .radix = { first, second, third },
                            .in_double = shape->streams.in_double };
}

static int segments_in_point(const gd_resampler_shape* shape)
{
    return 2 / gd_output_floats(shape);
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

typedef struct {
    double bytes, lines; /* in whole sectors, and the lines of cache that those are in */
} traffic;

/* For each sample, where so many neighbours are taken from each row of memory. */
static traffic traffic_of(int lanes, int64_t row, gpudsp_sample_type type)
{
    const int bytes = (int)gpudsp_internal_sample_bytes(type);
    const double run = (double)GD_MIN(lanes, row) * bytes, pitch = (double)row * bytes;
    const double aligned = (double)gd_gcd(gd_gcd(lanes, row) * bytes, 32);
    return (traffic){ fmin(run + 32 - aligned, pitch) / run * bytes,
                      fmin(run + 128 - aligned, pitch) / run * bytes / 128 };
}

static int terms_of(const gd_on_chip* c)
{
    return c->segments.parts * c->segments.columns;
}

/* L1 has what is left by the shared memory of an SM's blocks, which comes in steps. */
static int l1_bytes(const gpudsp_internal_limits* limits, const gd_resampler_tile* t)
{
    const int step = 32 << 10, taken = t->min_blocks * (t->shared_bytes + reserved_bytes);
    return (28 << 10) +
           (limits->shared_bytes_per_block + reserved_bytes - taken) / step * step;
}

static double cube(double x) { return x * x * x; }

/* Of one slab of a tile, with all its shares. */
static double on_chip_cycles(const gd_resampler_shape* shape,
                             const gpudsp_internal_limits* limits,
                             const gd_resampler_plan* plan)
{
    const gd_on_chip* c = &plan->on_chip;
    const gd_resampler_tile* t = &plan->tile;
    const int batch = shape->streams.interleaved ? shape->streams.batch : 1;
    const double point_bytes = gd_fft_point_bytes(&c->forward),
                 halves = segments_in_point(shape);

    /* Points, for each row of a stream */
    const double there = c->segments.kept_terms, back = c->branch_lanes;
    const double products = there * back,
                 shared_out = c->shares > 1 ? c->shares * back : 0;
    const double stored = halves * back * c->segments.periods / c->segments.size;
    const traffic load = traffic_of(t->streams * (t->streams < batch ? 1 : c->term_lanes),
                                    (int64_t)batch * shape->down,
                                    shape->streams.type);
    const traffic store =
        traffic_of(t->streams * (t->streams < batch ? 1 : c->branch_lanes),
                   (int64_t)batch * shape->up,
                   shape->output_type);

    /* The four things that an SM can run short of, as in tiling_cost.c. */
    const double transform = 2.5 * log2(c->segments.size) + 14;
    const double issue =
        (((there + back) * transform + 4 * products) * plan->product_cost +
         7 * (there + back) + products + 12 * shared_out) /
        150;
    const double conflicts = c->forward.radix[2] < 16 ? 2 * back : 0;
    const double l1 = (4.75 * (there + back) + conflicts + products + 2 * shared_out) *
                          point_bytes / 150 +
                      0.8 * (halves * there * load.lines + stored * store.lines);
    const double gains = products * c->segments.kept_bins / c->segments.size / t->streams;
    const double l2 = (halves * there * load.bytes + 2 * stored * store.bytes +
                       (gains + 2 * shared_out) * point_bytes) /
                      40;
    const double in_bytes = (double)gpudsp_internal_sample_bytes(shape->streams.type),
                 out_bytes = (double)gpudsp_internal_sample_bytes(shape->output_type);
    const double memory = (halves * c->segments.columns * in_bytes / t->slabs +
                           stored * out_bytes + shared_out * point_bytes) /
                          20;
    /* A load holds whole lines of L1 until it is answered. So a small L1 limits
     * how many are under way. */
    const double loading =
        halves * there * load.lines * 8 * (28 << 10) / l1_bytes(limits, t);
    const double busiest =
        cbrt(cube(issue) + cube(l1) + cube(l2) + cube(memory) + cube(loading));
    const double waits = (0.4 + 1.0 * warp / t->threads) / t->min_blocks;
    return busiest * (1 + waits) * c->segments.size * t->streams;
}

/* Shares that run side by side should cover many whole lines of each row. They drift
 * apart, so each takes only a few turns. That also limits the rounding error of its plain
 * sum. */
static int shares_of(int groups)
{
    const int turns = GD_MIN(GD_DIVIDE_UP(groups, usual_shares), most_turns);
    return GD_DIVIDE_UP(groups, turns);
}

static bool try_on_chip(const gd_resampler_shape* shape,
                        const gpudsp_internal_limits* limits,
                        int streams,
                        gd_resampler_plan* plan)
{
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
        GD_MIN(GD_MIN((limits->shared_bytes_per_block + reserved_bytes) /
                          (shared_bytes + peak_bytes + reserved_bytes),
                      registers_of_sm / GD_ROUND_UP(registers, 8) / threads),
               GD_MIN(1024 / threads, 16));
    if (blocks == 0 || registers > 255 ||
        c->term_lanes * c->branch_lanes * radix[2] > most_products)
        return false;

    const int groups = GD_DIVIDE_UP(terms, c->term_lanes);
    c->shares = shares_of(groups);
    c->segments.kept_terms = groups * c->term_lanes;
    plan->method = gd_resampler_fft;
    plan->tile = (gd_resampler_tile){
        .periods = segments_in_point(shape) * c->segments.periods,
        .streams = streams,
        .slabs = GD_DIVIDE_UP(shape->up, c->branch_lanes),
        .per_block = 1,
        .blocks = GD_MIN(groups, GD_MAX(c->shares * 3 / 2, most_shares)),
        .threads = threads,
        .shared_bytes = shared_bytes,
        .min_blocks = blocks,
        .latency = 6 * gd_memory_latency,
    };
    plan->tile.cycles = on_chip_cycles(shape, limits, plan);
    /* Fewer blocks leave more of L1. They take more registers, which keeps others out. */
    gd_resampler_plan fewer = *plan;
    for (int count = blocks - 1; count * threads >= 512; count--) {
        fewer.tile.min_blocks = count;
        fewer.tile.cycles = on_chip_cycles(shape, limits, &fewer);
        if (fewer.tile.cycles < plan->tile.cycles)
            plan->tile = fewer.tile;
    }
    return true;
}

/* With the part of a tile that is wasted at the end of each stream of a long call. */
static double cost_of(const gd_resampler_shape* shape, const gd_resampler_plan* plan)
{
    const double samples = fmax(long_call / shape->streams.batch, shortest_stream);
    return gd_resampler_period_cycles(shape, plan) *
           (1 + 0.5 * plan->tile.periods * shape->down / samples);
}

static void keep_if_cheaper(const gd_resampler_shape* shape,
                            const gd_resampler_plan* trial,
                            gd_resampler_plan* best)
{
    if (best->method != trial->method || cost_of(shape, trial) < cost_of(shape, best))
        *best = *trial;
}

static void try_lanes(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits,
                      gd_resampler_plan trial,
                      gd_resampler_plan* best)
{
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
                if (try_on_chip(shape, limits, streams, &trial))
                    keep_if_cheaper(shape, &trial, best);
}

/* Pads so many transforms side by side, within the room, and gives the bytes that they
 * take. */
static int pad(gd_fft_layout* layout, int count, bool takes_across, int room)
{
    const int bytes = gd_fft_point_bytes(layout) * count;
    gd_fft_pad_across(layout, count, takes_across, room / bytes);
    return bytes * layout->pitch;
}

static bool try_plain(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits,
                      int size,
                      gd_resampler_plan* plan)
{
    gd_on_chip* c = &plan->on_chip;
    *c =
        (gd_on_chip){ .term_lanes = 1, .branch_lanes = 1, .shares = 1, .is_plain = true };
    const int words = gd_words(shape, 1),
              most_points = limits->shared_bytes_per_block / (8 * words);
    if (size > most_points || shape->branch_taps > size * 2 / 3 ||
        !gd_segments_of(shape, size, 1, &c->segments))
        return false;
    gd_fft_factor(size, shape->streams.in_double, &c->forward);
    gd_fft_pad(&c->forward, 1, GD_MIN(size + size / 4, most_points));
    c->inverse = c->forward;
    const double transform = fmax(words * (size * words <= 4096 ? 0.78 : 1.15),
                                  4.0 * log2(size) * plan->product_cost / lanes_of_sm);
    const int threads = size / c->forward.radix[0];
    plan->method = gd_resampler_fft;
    plan->tile = (gd_resampler_tile){
        .periods = segments_in_point(shape) * c->segments.periods,
        .streams = 1,
        .slabs = 1,
        .per_block = 1,
        .blocks = 1,
        .threads = threads,
        .shared_bytes = gd_fft_point_bytes(&c->forward) * c->forward.pitch,
        .min_blocks = GD_MAX(768 / words / threads, 1),
        .cycles = 2 * size * transform,
        .latency = 6 * gd_memory_latency,
    };
    return true;
}

static bool plan_plain(const gd_resampler_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_resampler_plan* plan)
{
    if (shape->up > 1 || shape->down > 1 || shape->streams.interleaved ||
        gd_words(shape, shape->branch_taps) > 1024)
        return false;
    gd_resampler_plan trial = *plan;
    for (int size = 1024; gd_words(shape, size) <= 8192; size *= 2)
        if (try_plain(shape, limits, size, &trial))
            keep_if_cheaper(shape, &trial, plan);
    return plan->method == gd_resampler_fft;
}

bool gd_resampler_plan_fft(const gd_resampler_shape* shape,
                           const gpudsp_internal_limits* limits,
                           gd_resampler_plan* plan)
{
    if (plan_plain(shape, limits, plan))
        return true;
    gd_resampler_plan trial = *plan;
    for (size_t i = 0; i < GD_COUNT(radices); i++) {
        trial.on_chip.forward =
            layout_of(shape, radices[i][0], radices[i][1], radices[i][2]);
        if (cut_segments(shape, trial.on_chip.forward.size, &trial.on_chip.segments))
            try_lanes(shape, limits, trial, plan);
    }
    if (plan->method != gd_resampler_fft)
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
        const int wave = limits->sm_count * tile->min_blocks;
        const int wanted = c->shares > 1 ? 8 * wave : limits->sm_count;
        plan->slots =
            GD_MAX(GD_MIN(wanted, scratch_bytes / plan->slot_bytes), tile->blocks);
    }
    return true;
}

static bool try_two_levels(const gd_resampler_shape* shape,
                           const gpudsp_internal_limits* limits,
                           int height,
                           int width,
                           gd_resampler_plan* plan)
{
    gd_two_levels* l = &plan->two_levels;
    const bool in_double = shape->streams.in_double;
    const int room = limits->shared_bytes_per_block - reserved_bytes,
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
        return false;
    l->columns.fft.size = height;
    l->rows.fft.size = width;
    l->periods = (int)periods;
    const int batch = shape->streams.interleaved ? shape->streams.batch : 1;
    const double lines = traffic_of(1, batch, shape->streams.type).lines / shape->up +
                         2 * traffic_of(1, batch, shape->output_type).lines / shape->down;
    const double point = segments_in_point(shape) * lines +
                         fmax(gd_words(shape, 1) * (3.3 + height / 512.0),
                              8.0 * log2(size) * plan->product_cost / lanes_of_sm);
    plan->method = gd_resampler_two_levels;
    plan->tile = (gd_resampler_tile){
        .periods = segments_in_point(shape) * (int)periods,
        .streams = 1,
        .slabs = 1,
        .per_block = 1,
        .blocks = height,
        .cycles = size * point,
        .latency = 20 * gd_memory_latency,
    };
    return true;
}

bool gd_resampler_plan_two_levels(const gd_resampler_shape* shape,
                                  const gpudsp_internal_limits* limits,
                                  gd_resampler_plan* plan)
{
    const bool in_double = shape->streams.in_double;
    const int width = in_double ? 2048 : 4096;
    gd_resampler_plan trial = *plan;
    for (int height = 16; height <= 1024; height *= 2)
        if (try_two_levels(shape, limits, height, width, &trial))
            keep_if_cheaper(shape, &trial, plan);
    if (plan->method != gd_resampler_two_levels)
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

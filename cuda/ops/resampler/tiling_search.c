/* Tries some thousands of tilings, in a few milliseconds, and keeps the cheapest. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/resampler/tiling.h"

#include <math.h>
#include <stdio.h>

enum {
    line_words = 32,
    max_outputs = 8,
    max_columns = 48,
    max_folded_columns = 16,
    max_patch_words = 132,
    max_sum_words = 64,
    max_products = 2200 /* unrolled, which costs compile time and instruction cache */
};

/*
 * The call that tilings are judged on, in samples of input or output, whichever has more.
 * Larger tiles would suit longer calls, and smaller ones shorter calls.
 */
static const double usual_call = 1 << 23;

typedef struct search {
    const gd_resampler_shape* shape;
    const gpudsp_internal_limits* limits;
    const gpudsp_internal_tiling_weights* weights;
    void (*visit)(struct search*, gd_tiling); /* for each one that the card can run */

    gd_tiling best; /* for keep_best */
    double best_cost;

    gpudsp_internal_tiling* list; /* for add_to_list */
    size_t count, capacity;
} search;

static void keep_best(search* s, gd_tiling t)
{
    const gd_resampler_shape* shape = s->shape;
    const double periods = usual_call / GD_MAX(shape->up, shape->down) / t.streams;
    /* The tiles of an SM, and the time that it is part idle at the call's ends. */
    const double tiles =
        periods * t.slabs / gd_tile_periods(&t) / s->limits->sm_count + 0.2 * t.blocks;
    if (tiles * gd_tiling_cycles(shape, s->limits, s->weights, &t, 1.0) >= s->best_cost)
        return;
    t.cycles = gd_tiling_cycles(
        shape, s->limits, s->weights, &t, gd_tiling_conflicts(shape, &t));
    if (tiles * t.cycles < s->best_cost) {
        s->best_cost = tiles * t.cycles;
        s->best = t;
    }
}

static void add_to_list(search* s, gd_tiling t)
{
    if (s->count < s->capacity)
        s->list[s->count] =
            (gpudsp_internal_tiling){ t.outputs, t.rows,       t.columns,    t.run,
                                      t.runs,    t.max_splits, t.max_threads };
    s->count++;
}

static void consider(search* s, gd_tiling t)
{
    if (gd_tiling_derive(s->shape, s->limits, &t))
        s->visit(s, t);
}

static void try_blocks(search* s, gd_tiling t, int64_t patches)
{
    for (t.max_threads = 64; t.max_threads <= 256; t.max_threads *= 2)
        for (t.max_splits = 64; t.max_splits >= 8; t.max_splits /= 2)
            if (t.max_splits == 64 || patches > t.max_splits)
                consider(s, t);
}

static void try_runs(search* s, gd_tiling t, int64_t patches)
{
    /* Mostly odd, which puts neighbouring runs in different banks. */
    static const int runs[] = { 1, 2, 3, 4, 5, 7, 9, 13, 17 };
    const int patch_floats = gd_patch_floats(s->shape, &t);
    for (size_t i = 0;
         i < GD_COUNT(runs) && gd_patch_words(s->shape, &t) <= max_patch_words;
         i++) {
        t.run = runs[i];
        if (t.run * patch_floats * gd_input_floats(s->shape) > max_products ||
            t.run * t.outputs * gd_sum_words(s->shape) > max_sum_words)
            break;
        for (t.runs = 1; t.runs <= 8; t.runs *= 2)
            try_blocks(s, t, patches);
    }
}

/*
 * Whether `part` wastes little: parts that are smaller by `less` would have to be more in
 * number to cover `count`.
 */
static bool cuts_evenly(int64_t count, int part, int less)
{
    return part <= less || GD_DIVIDE_UP(count, part - less) > GD_DIVIDE_UP(count, part);
}

static void try_folded_patches(search* s, gd_tiling t, int64_t band)
{
    const int64_t rows = GD_DIVIDE_UP(band, s->shape->down);
    for (int most = 128, tried = 0; most >= 2; most = most * 2 / 3, tried = t.rows) {
        const int64_t down = GD_DIVIDE_UP(rows, most);
        t.rows = (int)GD_DIVIDE_UP(rows, down);
        if (t.rows != tried && t.rows > 1 && (down == 1 || t.rows >= 12))
            try_runs(s, t, down * GD_DIVIDE_UP(s->shape->down, t.columns));
    }
}

static void try_patches(search* s, gd_tiling t)
{
    const int widest = t.streams > 1 ? 1 : 4 / gd_input_words(s->shape);
    for (t.columns = 1; t.columns <= max_columns; t.columns++) {
        const int vector = (int)gd_gcd(t.columns, widest);
        const int64_t band = gd_band_samples(s->shape, t.outputs, vector);
        /* A patch may be one vector wider than it needs, as that can avoid bank
         * conflicts. */
        if ((vector == widest || t.columns == band) && t.columns >= GD_MIN(band, 8) &&
            cuts_evenly(band, t.columns, 2 * vector))
            try_runs(s, t, GD_DIVIDE_UP(band, t.columns));
        if (t.columns <= max_folded_columns &&
            cuts_evenly(s->shape->down, t.columns, vector))
            try_folded_patches(s, t, band);
    }
}

/*
 * A block takes enough interleaved streams to fill a cache line. With a quarter of a
 * line, an H100 took 1.3 to 1.6 times as long.
 */
static int streams_in_block(const gd_resampler_shape* shape)
{
    int streams = 1;
    while (shape->streams.interleaved && streams < shape->streams.batch &&
           streams * gd_input_words(shape) < line_words)
        streams *= 2;
    return streams;
}

static void try_all(search* s)
{
    gd_tiling t = { .rows = 1, .streams = streams_in_block(s->shape) };
    for (t.outputs = 1; t.outputs <= GD_MIN(s->shape->up, max_outputs); t.outputs++)
        if (cuts_evenly(s->shape->up, t.outputs, 1))
            try_patches(s, t);
}

static bool is_within(int value, int least, int most)
{
    return value >= least && value <= most;
}

/* The bounds are those of the loops above. */
static void try_one(search* s, gpudsp_internal_tiling c)
{
    if (is_within(c.outputs, 1, GD_MIN(s->shape->up, max_outputs)) &&
        is_within(c.rows, 1, 128) && is_within(c.columns, 1, max_columns) &&
        is_within(c.run, 1, 17) && is_within(c.runs, 1, 8) &&
        is_within(c.max_splits, 8, 64) && is_within(c.max_threads, 64, 256))
        consider(s,
                 (gd_tiling){ c.outputs,
                              c.rows,
                              c.columns,
                              c.run,
                              c.runs,
                              c.max_splits,
                              c.max_threads,
                              .streams = streams_in_block(s->shape) });
}

bool gd_tiling_search(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits,
                      const char* forced,
                      gd_tiling* best)
{
    search s = {
        shape, limits, gpudsp_internal_tiling_shipped(), keep_best, .best_cost = INFINITY
    };
    gpudsp_internal_tiling c;
    if (!forced)
        try_all(&s);
    else if (sscanf(forced,
                    "%3d,%3d,%3d,%3d,%3d,%3d,%3d",
                    &c.outputs,
                    &c.rows,
                    &c.columns,
                    &c.run,
                    &c.runs,
                    &c.max_splits,
                    &c.max_threads) == 7)
        try_one(&s, c);
    *best = s.best;
    return isfinite(s.best_cost);
}

size_t gpudsp_internal_tiling_usual_call(void) { return (size_t)usual_call; }

static gpudsp_status shape_of(const gpudsp_resampler_config* config,
                              gd_resampler_shape* shape)
{
    gd_resampler_filter filter;
    gd_pool pool = { 0 };
    const gpudsp_status status = gd_resampler_filter_make(&pool, config, true, &filter);
    *shape = filter.shape;
    gd_pool_free(&pool);
    return status;
}

gpudsp_status gpudsp_internal_tiling_list(const gpudsp_resampler_config* config,
                                          const gpudsp_internal_limits* limits,
                                          gpudsp_internal_tiling* tilings,
                                          size_t capacity,
                                          size_t* count)
{
    gd_resampler_shape shape;
    GD_TRY(shape_of(config, &shape));
    search s = {
        &shape, limits, .visit = add_to_list, .list = tilings, .capacity = capacity
    };
    try_all(&s);
    *count = s.count;
    return GPUDSP_OK;
}

gpudsp_status
gpudsp_internal_tiling_predict(const gpudsp_resampler_config* config,
                               const gpudsp_internal_limits* limits,
                               const gpudsp_internal_tiling_weights* weights,
                               const gpudsp_internal_tiling* tilings,
                               size_t count,
                               double* cycles)
{
    gd_resampler_shape shape;
    GD_TRY(shape_of(config, &shape));
    for (size_t i = 0; i < count; i++) {
        search s = { &shape, limits, weights, keep_best, .best_cost = INFINITY };
        try_one(&s, tilings[i]);
        cycles[i] = s.best_cost;
    }
    return GPUDSP_OK;
}

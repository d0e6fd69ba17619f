/* Tries some thousands of tilings, in a few milliseconds, and keeps the cheapest. */
#include "base/integers.h"
#include "ops/resampler/tiling.h"

#include <math.h>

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

typedef struct {
    const gd_resampler_shape* shape;
    gd_search* search;
    gd_tiling best;
    double least_cost;
} request;

/* Its cost is the cycles of an SM for one period of one stream. */
static void consider(request* r, gd_tiling t)
{
    const gd_resampler_shape* shape = r->shape;
    const gd_choices choices = {
        { t.outputs, t.rows, t.columns, t.run, t.runs, t.max_splits, t.max_threads }
    };
    if (!gd_search_takes(r->search, choices) ||
        !gd_tiling_derive(shape, r->search->limits, &t))
        return;
    const double periods = usual_call / GD_MAX(shape->up, shape->down) / t.streams /
                           r->search->limits->sm_count;
    /* An SM is also part idle at the call's ends. */
    const double tiles =
        ((double)t.slabs / gd_tile_periods(&t) + 0.2 * t.blocks / periods) /
        GD_MIN(t.streams, shape->streams.batch);
    /* Bank conflicts are slow to count, and most tilings lose without them. */
    if (!r->search->listing &&
        tiles * gd_tiling_cycles(shape, r->search, &t, 1.0) >= r->least_cost)
        return;
    t.cycles = gd_tiling_cycles(shape, r->search, &t, gd_tiling_conflicts(shape, &t));
    if (gd_search_offer(r->search, choices, tiles * t.cycles, &r->least_cost))
        r->best = t;
}

static void try_blocks(request* r, gd_tiling t, int64_t patches)
{
    for (t.max_threads = 64; t.max_threads <= 256; t.max_threads *= 2)
        for (t.max_splits = 64; t.max_splits >= 8; t.max_splits /= 2)
            if (t.max_splits == 64 || patches > t.max_splits)
                consider(r, t);
}

static void try_runs(request* r, gd_tiling t, int64_t patches)
{
    /* Mostly odd, which puts neighbouring runs in different banks. */
    static const int runs[] = { 1, 2, 3, 4, 5, 7, 9, 13, 17 };
    const int patch_floats = gd_patch_floats(r->shape, &t);
    for (size_t i = 0;
         i < GD_COUNT(runs) && gd_patch_words(r->shape, &t) <= max_patch_words;
         i++) {
        t.run = runs[i];
        if (t.run * patch_floats * gd_input_floats(r->shape) > max_products ||
            t.run * t.outputs * gd_sum_words(r->shape) > max_sum_words)
            break;
        for (t.runs = 1; t.runs <= 8; t.runs *= 2)
            try_blocks(r, t, patches);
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

static void try_folded_patches(request* r, gd_tiling t, int64_t band)
{
    const int64_t rows = GD_DIVIDE_UP(band, r->shape->down);
    for (int most = 128, tried = 0; most >= 2; most = most * 2 / 3, tried = t.rows) {
        const int64_t down = GD_DIVIDE_UP(rows, most);
        t.rows = (int)GD_DIVIDE_UP(rows, down);
        if (t.rows != tried && t.rows > 1 && (down == 1 || t.rows >= 12))
            try_runs(r, t, down * GD_DIVIDE_UP(r->shape->down, t.columns));
    }
}

static void try_patches(request* r, gd_tiling t)
{
    const int widest = t.streams > 1 ? 1 : 4 / gd_input_words(r->shape);
    for (t.columns = 1; t.columns <= max_columns; t.columns++) {
        const int vector = (int)gd_gcd(t.columns, widest);
        const int64_t band = gd_band_samples(r->shape, t.outputs, vector);
        /* A patch may be one vector wider than it needs, as that can avoid bank
         * conflicts. */
        if ((vector == widest || t.columns == band) && t.columns >= GD_MIN(band, 8) &&
            cuts_evenly(band, t.columns, 2 * vector))
            try_runs(r, t, GD_DIVIDE_UP(band, t.columns));
        if (t.columns <= max_folded_columns &&
            cuts_evenly(r->shape->down, t.columns, vector))
            try_folded_patches(r, t, band);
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

bool gd_tiling_search(const gd_resampler_shape* shape, gd_search* search, gd_tiling* best)
{
    request r = { shape, search, .least_cost = INFINITY };
    gd_tiling t = { .rows = 1, .streams = streams_in_block(shape) };
    for (t.outputs = 1; t.outputs <= GD_MIN(shape->up, max_outputs); t.outputs++)
        if (cuts_evenly(shape->up, t.outputs, 1))
            try_patches(&r, t);
    *best = r.best;
    return isfinite(r.least_cost);
}

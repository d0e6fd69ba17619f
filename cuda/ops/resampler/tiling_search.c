/* Tries some thousands of tilings, in a few milliseconds, and keeps the cheapest. */
#include "base/integers.h"
#include "ops/resampler/tiling.h"

#include <math.h>

enum {
    line_floats = 32,
    max_outputs = 8,
    max_columns = 48,
    max_folded_columns = 16,
    max_patch_floats = 132,
    max_sum_floats = 64,
    max_products = 2200 /* unrolled, which costs compile time and instruction cache */
};

/*
 * The call that tilings are judged on, in samples of input or output, whichever has more.
 * Larger tiles would suit longer calls, and smaller ones shorter calls.
 */
static const double usual_call = 1 << 23;

typedef struct {
    const gd_resampler_shape* shape;
    const gpudsp_internal_limits* limits;
    gd_tiling best;
    double best_cost;
} search;

static void consider(search* s, gd_tiling t)
{
    const gd_resampler_shape* shape = s->shape;
    if (!gd_tiling_derive(shape, s->limits, &t))
        return;
    const double periods = usual_call / GD_MAX(shape->up, shape->down) / t.streams;
    /* The tiles of an SM, and the time that it is part idle at the call's ends. */
    const double tiles =
        periods * t.slabs / gd_tile_periods(&t) / s->limits->sm_count + 0.2 * t.blocks;
    if (tiles * gd_tiling_cycles(shape, s->limits, &t, 1.0) >= s->best_cost)
        return;
    t.cycles = gd_tiling_cycles(shape, s->limits, &t, gd_tiling_conflicts(shape, &t));
    if (tiles * t.cycles < s->best_cost) {
        s->best_cost = tiles * t.cycles;
        s->best = t;
    }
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
    for (size_t i = 0; i < GD_COUNT(runs) && patch_floats <= max_patch_floats; i++) {
        t.run = runs[i];
        if (t.run * patch_floats * gd_input_floats(s->shape) > max_products ||
            t.run * t.outputs * gd_output_floats(s->shape) > max_sum_floats)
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
    const int widest = t.streams > 1 ? 1 : 4 / gd_input_floats(s->shape);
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

bool gd_tiling_search(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits,
                      gd_tiling* best)
{
    search s = { .shape = shape, .limits = limits, .best_cost = INFINITY };
    /* A block takes enough interleaved streams to fill a cache line. With a quarter of a
     * line, an H100 took 1.3 to 1.6 times as long. */
    gd_tiling t = { .rows = 1, .streams = 1 };
    while (shape->streams.interleaved && t.streams < shape->streams.batch &&
           t.streams * gd_input_floats(shape) < line_floats)
        t.streams *= 2;
    for (t.outputs = 1; t.outputs <= GD_MIN(shape->up, max_outputs); t.outputs++)
        if (cuts_evenly(shape->up, t.outputs, 1))
            try_patches(&s, t);
    *best = s.best;
    return isfinite(s.best_cost);
}

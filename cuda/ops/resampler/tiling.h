/*
 * How tiled.cu divides its work among threads and blocks. The comment at the top of that
 * file defines group, band, patch, run, slab and pass.
 */
#ifndef GD_RESAMPLER_TILING_H
#define GD_RESAMPLER_TILING_H

#include "internal/weights.h"
#include "ops/resampler/filter.h"
#include "stream/search.h"

typedef struct {
    /* Chosen */
    int outputs;       /* in a group */
    int rows, columns; /* of a patch; with one row, the band is one long row */
    int run, runs;     /* periods in a run, and a thread's runs in a tile */
    int max_splits;    /* patches of a band that a block holds at once */
    int max_threads;
    int streams; /* interleaved ones that share a block */

    /* Following from those */
    int copy_vector, vector; /* samples in a copy to the tile, and in a load from it */
    int sum_vector;          /* partial sums in a store */
    int row_lanes, column_lanes;
    int row_passes, column_passes;
    int groups, slabs; /* groups in a block, and blocks that a period takes */
    int slots;         /* runs that a block filters side by side */
    int pitch;         /* from row to row in shared memory, in samples */
    int strips, strip_samples, strip_lanes;
    int tile_samples;
    int split_pitch; /* from one patch's partial sums to the next's */
    int threads, shared_bytes;
    int blocks;    /* that an SM should hold */
    double cycles; /* of an SM, for a tile of one slab */
} gd_tiling;

static inline int gd_tile_periods(const gd_tiling* t)
{
    return t->run * t->runs * t->slots;
}

static inline int gd_tile_passes(const gd_tiling* t)
{
    return t->row_passes * t->column_passes;
}

static inline int gd_patch_floats(const gd_resampler_shape* shape, const gd_tiling* t)
{
    return t->outputs * t->rows * t->columns * gd_branch_floats(shape);
}

static inline int gd_patch_words(const gd_resampler_shape* shape, const gd_tiling* t)
{
    return gd_words(shape, gd_patch_floats(shape, t));
}

static inline int gd_slab_outputs(const gd_resampler_shape* shape, const gd_tiling* t)
{
    return t->slabs > 1 ? t->groups * t->outputs : shape->up;
}

/* Samples from a band's start to its end, for the widest band. */
int64_t gd_band_samples(const gd_resampler_shape* shape, int outputs, int vector);

/* Where a thread's patch starts in the first slab's tile, in samples. */
int gd_patch_corner(const gd_resampler_shape* shape, const gd_tiling* t, int thread);

/* Fills in all but the cycles. False if the card cannot run it. */
bool gd_tiling_derive(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits,
                      gd_tiling* t);

/* The cycles that a patch's loads take, over those with no bank conflict. */
double gd_tiling_conflicts(const gd_resampler_shape* shape, const gd_tiling* t);

/* How many times as long a product takes as one of floats. */
double gd_product_cost(const gd_resampler_shape* shape,
                       const gpudsp_internal_limits* limits);

/* The cycles that an SM should take for a tile of one slab. */
double gd_tiling_cycles(const gd_resampler_shape* shape,
                        const gd_search* search,
                        const gd_tiling* t,
                        double conflicts);

/* The one that should be fastest. False if none fits. */
bool gd_tiling_search(const gd_resampler_shape* shape,
                      gd_search* search,
                      gd_tiling* best);

/* Every patch's taps, in the order that the kernel loads them. */
gpudsp_status gd_tiling_taps(gd_pool* pool,
                             const gd_resampler_filter* filter,
                             const gd_tiling* t,
                             gd_reals* made,
                             size_t* floats);

#endif

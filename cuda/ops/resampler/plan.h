/* Chooses kernels and their launch sizes for a shape and a card. Needs no GPU. */
#ifndef GD_RESAMPLER_PLAN_H
#define GD_RESAMPLER_PLAN_H

#include "dsp/fft/layout.h"
#include "internal/resampler.h"
#include "ops/resampler/spectra.h"
#include "ops/resampler/tiling.h"

typedef enum {
    gd_resampler_direct,    /* direct.cu, which also takes any plan's short calls */
    gd_resampler_general,   /* general.cu, only if it is asked for */
    gd_resampler_tiled,     /* tiled.cu */
    gd_resampler_fft,       /* overlap_save.cu */
    gd_resampler_two_levels /* two_levels.cu */
} gd_resampler_method;

enum { gd_resampler_direct_threads = 256 };
enum { gd_memory_latency = 700 }; /* cycles */

/*
 * A tile is a block's unit of work: some periods of some streams. If a period has too
 * many outputs for one block, they are cut into slabs, one for each block.
 */
typedef struct {
    int periods, streams, slabs;
    int per_block; /* tiles that a block takes in turn, at most */
    int blocks;    /* that can share one slab of a tile */
    int threads, shared_bytes, min_blocks;
    double cycles;  /* of a busy SM, for one slab of a tile */
    double latency; /* cycles more, if the SM has no other work */
} gd_resampler_tile;

/* The comment at the top of overlap_save.cu defines lane and share. */
typedef struct {
    gd_segments segments;
    gd_fft_layout forward, inverse;
    int term_lanes, branch_lanes;
    int shares; /* in a long call */
} gd_on_chip;

typedef struct {
    gd_fft_strip columns, rows;
    int lead;       /* zeros before each branch's taps */
    int periods;    /* that a transform gives */
    int row_blocks; /* that an SM should hold */
} gd_two_levels;

typedef struct {
    gd_resampler_method method;
    bool forced; /* short calls go by that method too */
    int sm_count;
    double product_cost;            /* over that of floats */
    int direct_lanes, direct_chunk; /* threads for an output, and products at once */
    gd_resampler_tile tile;
    gd_tiling tiling;
    gd_on_chip on_chip;
    gd_two_levels two_levels;
    /* The scratch. A slot holds one share's sums, or one segment between two levels. */
    int slots, slot_bytes;
} gd_resampler_plan;

/* Unless the options force a method, there is always a plan. */
gpudsp_status gd_resampler_choose_plan(const gd_resampler_shape* shape,
                                       const gpudsp_internal_options* options,
                                       gd_resampler_plan* plan);

/* What plans are compared by: the cycles of an SM for one period of one stream. */
double gd_resampler_period_cycles(const gd_resampler_shape* shape,
                                  const gd_resampler_plan* plan);

/*
 * Whether the direct kernel should finish a call sooner than the planned one. `outputs`
 * counts every stream's, and `tiles` every slab's.
 */
bool gd_resampler_call_is_short(const gd_resampler_shape* shape,
                                const gd_resampler_plan* plan,
                                size_t outputs,
                                size_t tiles);

void gd_resampler_program(const gd_resampler_shape* shape,
                          const gd_resampler_plan* plan,
                          gd_program* program);

void gd_resampler_describe(const gd_resampler_plan* plan, char* text, size_t capacity);

#endif

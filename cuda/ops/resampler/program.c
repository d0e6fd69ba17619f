/* A plan as kernel constants, and in words. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/resampler/plan.h"

#include <stdio.h>

static void define_tiling(gd_program* program, const gd_tiling* t)
{
    const gd_constant constants[] = {
        { "OUTPUTS", t->outputs },
        { "ROWS", t->rows },
        { "COLUMNS", t->columns },
        { "RUN", t->run },
        { "RUNS", t->runs },
        { "STREAMS", t->streams },
        { "COPY_VECTOR", t->copy_vector },
        { "VECTOR", t->vector },
        { "SUM_VECTOR", t->sum_vector },
        { "ROW_LANES", t->row_lanes },
        { "COLUMN_LANES", t->column_lanes },
        { "ROW_PASSES", t->row_passes },
        { "COLUMN_PASSES", t->column_passes },
        { "GROUPS", t->groups },
        { "SLABS", t->slabs },
        { "SLOTS", t->slots },
        { "PITCH", t->pitch },
        { "STRIPS", t->strips },
        { "STRIP_SAMPLES", t->strip_samples },
        { "STRIP_LANES", t->strip_lanes },
        { "TILE_SAMPLES", t->tile_samples },
        { "SPLIT_PITCH", t->split_pitch },
    };
    gd_define_all(program, constants, GD_COUNT(constants));
}

static void define_on_chip(gd_program* program, const gd_resampler_plan* plan)
{
    const gd_on_chip* c = &plan->on_chip;
    const gd_constant constants[] = {
        { "COLUMNS", c->segments.columns },     { "PARTS", c->segments.parts },
        { "PART_ROWS", c->segments.part_rows }, { "PERIODS", c->segments.periods },
        { "KEPT_BINS", c->segments.kept_bins }, { "STREAMS", plan->tile.streams },
        { "TERM_LANES", c->term_lanes },        { "BRANCH_LANES", c->branch_lanes },
    };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_fft_define_as(program, "FORWARD_LAYOUT", &c->forward);
    gd_fft_define_as(program, "INVERSE_LAYOUT", &c->inverse);
}

static void define_two_levels(gd_program* program, const gd_two_levels* l)
{
    gd_define(program, "LEAD", "%d", l->lead);
    gd_define(program, "PERIODS", "%d", l->periods);
    gd_define(program, "ROW_BLOCKS", "%d", l->row_blocks);
    gd_fft_define_strip(program, &l->columns);
    gd_fft_define_as(program, "ROW_LAYOUT", &l->rows.fft);
}

void gd_resampler_program(const gd_resampler_shape* shape,
                          const gd_resampler_plan* plan,
                          gd_program* program)
{
    static const char* const paths[] = {
        [gd_resampler_direct] = "ops/resampler/direct.cu",
        [gd_resampler_general] = "ops/resampler/general.cu",
        [gd_resampler_tiled] = "ops/resampler/tiled.cu",
        [gd_resampler_fft] = "ops/resampler/overlap_save.cu",
        [gd_resampler_two_levels] = "ops/resampler/two_levels.cu",
    };
    *program = (gd_program){ .path = paths[plan->method] };
    gd_define(program, "TAP_FORMAT", "%s", shape->complex_taps ? "complex" : "real");
    if (plan->method == gd_resampler_general) {
        gd_define(
            program, "INPUT_FORMAT", "format::%s", gd_sample_name(shape->streams.type));
        return;
    }
    gd_define(program, "UP", "%d", shape->up);
    gd_define(program, "DOWN", "%d", shape->down);
    gd_define(program, "BRANCH_TAPS", "%d", shape->branch_taps);
    gd_define(program, "LONG_BRANCHES", "%d", shape->long_branches);
    gd_define_streams(program, &shape->streams);
    gd_define(program, "DIRECT_THREADS", "%d", gd_resampler_direct_threads);
    gd_define(program, "DIRECT_LANES", "%d", plan->direct_lanes);
    gd_define(program, "DIRECT_CHUNK", "%d", plan->direct_chunk);
    if (plan->method != gd_resampler_two_levels)
        gd_define(program, "THREADS", "%d", plan->tile.threads);
    gd_define(program, "MIN_BLOCKS", "%d", plan->tile.min_blocks);
    if (plan->method == gd_resampler_tiled)
        define_tiling(program, &plan->tiling);
    if (plan->method == gd_resampler_fft)
        define_on_chip(program, plan);
    if (plan->method == gd_resampler_two_levels)
        define_two_levels(program, &plan->two_levels);
}

void gd_resampler_describe(const gd_resampler_plan* plan, char* text, size_t capacity)
{
    const gd_tiling* t = &plan->tiling;
    const gd_on_chip* c = &plan->on_chip;
    if (plan->method == gd_resampler_direct)
        snprintf(text, capacity, "direct: %d threads an output", plan->direct_lanes);
    else if (plan->method == gd_resampler_general)
        snprintf(text, capacity, "general: %d threads an output", plan->direct_lanes);
    else if (plan->method == gd_resampler_fft)
        snprintf(text,
                 capacity,
                 "fft: %d points, %d terms, lanes %dx%dx%d, shares %d, %d threads",
                 c->segments.size,
                 c->segments.parts * c->segments.columns,
                 plan->tile.streams,
                 c->term_lanes,
                 c->branch_lanes,
                 c->shares,
                 plan->tile.threads);
    else if (plan->method == gd_resampler_two_levels)
        snprintf(text,
                 capacity,
                 "two_levels: %d x %d points",
                 plan->two_levels.columns.fft.size,
                 plan->two_levels.rows.fft.size);
    else
        snprintf(text,
                 capacity,
                 "tiled: patch %dx%dx%d, runs %dx%d, slabs %d, passes %d, %d threads, "
                 "%d KiB shared",
                 t->outputs,
                 t->rows,
                 t->columns,
                 t->runs,
                 t->run,
                 t->slabs,
                 gd_tile_passes(t),
                 t->threads,
                 GD_DIVIDE_UP(t->shared_bytes, 1024));
}

/* What plan.c, plan_on_chip.c and plan_split.c share. */
#ifndef GD_WELCH_PLANNERS_H
#define GD_WELCH_PLANNERS_H

#include "ops/welch/plan.h"

enum { warp = 32, block_points = 4096, thread_points = 16 };

static inline bool gd_welch_is_real(const gd_welch_shape* shape)
{
    return gd_sample_floats(shape->streams.type) == 1;
}

/* Plans `count` transforms of plan->size points in a block's shared memory. */
bool gd_welch_plan_on_chip(const gd_welch_shape* shape,
                           const gpudsp_internal_limits* limits,
                           int count,
                           gd_welch_plan* plan);

/* Pads those, and a strip's, against bank conflicts. That is a long search, so only the
 * plan that has been chosen gets it. */
void gd_welch_lay_out(const gd_welch_shape* shape,
                      const gpudsp_internal_limits* limits,
                      gd_welch_plan* plan);

/* For a layout of two passes or more. */
void gd_welch_even_out_last_passes(gd_fft_layout* fft);

/* The points that a thread takes in a pass of `count` transforms. */
int gd_welch_points_taken(const gd_fft_layout* fft, int pass, int count, int threads);

/* Instructions for each point. A thread that idles in a pass counts for half. */
double gd_welch_passes_cost(const gd_fft_layout* fft, int count, int threads);

bool gd_welch_plan_split(const gd_welch_shape* shape,
                         const gpudsp_internal_limits* limits,
                         gd_welch_plan* plan);

/* In bytes, for the plans that gain nothing from a scratch that stays in L2. */
int64_t gd_welch_large_scratch(const gd_welch_shape* shape);

/* Sizes the scratch at `bytes`, or less if a short average could not fill that. Returns
 * the transforms of each input that it holds. */
int gd_welch_plan_scratch(const gd_welch_shape* shape,
                          int64_t bytes,
                          gd_welch_plan* plan);

#endif

/* The two plans that go through the FFT on a GPU. Each takes its cheapest sizes. */
#ifndef GD_RESAMPLER_FFT_PLAN_H
#define GD_RESAMPLER_FFT_PLAN_H

#include "ops/resampler/plan.h"

enum { gd_reserved_bytes = 1024 }; /* of shared memory, by the driver for each block */

/* Two segments of real samples share a complex transform. */
static inline int gd_segments_in_point(const gd_resampler_shape* shape)
{
    return 2 / gd_output_floats(shape);
}

/* Both return false if the card cannot run the shape that way. */
bool gd_resampler_plan_fft(const gd_resampler_shape* shape,
                           gd_search* search,
                           gd_resampler_plan* plan);
bool gd_resampler_plan_two_levels(const gd_resampler_shape* shape,
                                  gd_search* search,
                                  gd_resampler_plan* plan);

/* The cycles of one slab of a tile, with all its shares, by each kernel. */
double gd_on_chip_cycles(const gd_resampler_shape* shape,
                         const gd_search* search,
                         const gd_resampler_plan* plan);
double gd_two_levels_cycles(const gd_resampler_shape* shape,
                            const gd_search* search,
                            const gd_resampler_plan* plan);

#endif

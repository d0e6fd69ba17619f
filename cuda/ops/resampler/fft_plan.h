/* The two plans that go through the FFT on a GPU. Each takes its cheapest sizes. */
#ifndef GD_RESAMPLER_FFT_PLAN_H
#define GD_RESAMPLER_FFT_PLAN_H

#include "ops/resampler/plan.h"

/* Both return false if the card cannot run the shape that way. */
bool gd_resampler_plan_fft(const gd_resampler_shape* shape,
                           const gpudsp_internal_limits* limits,
                           gd_resampler_plan* plan);
bool gd_resampler_plan_two_levels(const gd_resampler_shape* shape,
                                  const gpudsp_internal_limits* limits,
                                  gd_resampler_plan* plan);

#endif

/* What blocks, tests and benchmarks need beyond the public Welch estimator. */
#ifndef GPUDSP_INTERNAL_WELCH_H
#define GPUDSP_INTERNAL_WELCH_H

#include "internal/device.h"

#include <gpudsp/welch.h>

/* As flush, into room for one spectrum, but the stream goes on, and so does what max or
 * exponential holds. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_welch_close(gpudsp_welch* w, void* out);

/* A stream of its own, at that rate: resets, and gives one spectrum of all the segments
 * in n_in samples. There must be from 1 to `averages`. One input has no use for y. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_welch_estimate(gpudsp_welch* w,
                                                           const void* x,
                                                           const void* y,
                                                           size_t n_in,
                                                           double samp_rate,
                                                           void* out);

/* Forgets the samples of the unfinished segment, and nothing else. */
GPUDSP_EXPORT void gpudsp_internal_welch_drop_samples(gpudsp_welch* w);

/* The GPU memory that its sums and scratch take, beside any work area of cuFFT's. */
GPUDSP_EXPORT size_t gpudsp_internal_welch_scratch_bytes(const gpudsp_welch* w);

#endif

/* What blocks, tests and benchmarks need beyond the public Welch estimator. */
#ifndef GPUDSP_INTERNAL_WELCH_H
#define GPUDSP_INTERNAL_WELCH_H

#include "internal/device.h"

#include <gpudsp/welch.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * As the public create. forced_method is "fused", "cluster", "split", "cufft" or "lag",
 * and fails if that cannot run. It and limits may be NULL.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_welch_create(gpudsp_queue* queue,
                             const gpudsp_welch_config* config,
                             const char* forced_method,
                             const gpudsp_internal_limits* limits,
                             gpudsp_welch** made);

/* Describes the plan for a card. With `compile`, also caches it. Needs no GPU. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_welch_plan(const gpudsp_welch_config* config,
                           const char* forced_method,
                           const gpudsp_internal_limits* limits,
                           bool compile,
                           char* text,
                           size_t capacity);

/* As flush, into room for one spectrum, but the stream goes on, and so does what max or
 * exponential holds. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_welch_close(gpudsp_welch* w, void* out);

/* Forgets the samples of the unfinished segment, and nothing else. */
GPUDSP_EXPORT void gpudsp_internal_welch_drop_samples(gpudsp_welch* w);

/* The GPU memory that its sums and scratch take, beside any work area of cuFFT's. */
GPUDSP_EXPORT size_t gpudsp_internal_welch_scratch_bytes(const gpudsp_welch* w);

#ifdef __cplusplus
}
#endif

#endif

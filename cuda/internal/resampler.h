/* What blocks, arrays, tests and benchmarks need beyond the public resampler. */
#ifndef GPUDSP_INTERNAL_RESAMPLER_H
#define GPUDSP_INTERNAL_RESAMPLER_H

#include "internal/device.h"

#include <gpudsp/resampler.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    /* "direct", "tiled" or "fft" for every call, or NULL. Fails if it cannot run. */
    const char* forced_method;
    const gpudsp_internal_limits* limits; /* NULL: the queue's own */
    bool keeps_no_history; /* for whole arrays, with a reset before each call */
    int least_history;     /* samples, so that a longer filter can take over smoothly */
} gpudsp_internal_resampler_options;

GPUDSP_EXPORT gpudsp_status
gpudsp_internal_resampler_create(gpudsp_queue* queue,
                                 const gpudsp_resampler_config* config,
                                 const gpudsp_internal_resampler_options* options,
                                 gpudsp_resampler** made);

/* Describes the plan for a card. With `compile`, also caches it. Needs no GPU. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_resampler_plan(const gpudsp_resampler_config* config,
                               const gpudsp_internal_resampler_options* options,
                               bool compile,
                               char* text,
                               size_t capacity);

/* The fewest samples that give n_out more outputs. */
GPUDSP_EXPORT size_t gpudsp_internal_resampler_input_count(const gpudsp_resampler* r,
                                                           size_t n_out);

/*
 * As process, but makes exactly n_out outputs, and out has room for just those. If they
 * are more than the samples give, the stream has ended and reads as 0. If they are fewer,
 * the rest come later, and n_in must be no more than the input count for n_out.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_resampler_advance(
    gpudsp_resampler* r, const void* in, size_t n_in, void* out, size_t n_out);

#ifdef __cplusplus
}
#endif

#endif

/* What blocks, arrays, tests and benchmarks need beyond the public resampler. */
#ifndef GPUDSP_INTERNAL_RESAMPLER_H
#define GPUDSP_INTERNAL_RESAMPLER_H

#include "internal/stream.h"

#include <gpudsp/resampler.h>

extern const gpudsp_internal_operation gpudsp_internal_resampler_operation;

/*
 * As process, but makes exactly n_out outputs, and out has room for just those. If they
 * are more than the samples give, the stream has ended and reads as 0. If they are fewer,
 * the rest come later, and n_in must be the fewest samples that give n_out.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_resampler_advance(
    gpudsp_resampler* r, const void* in, size_t n_in, void* out, size_t n_out);

/*
 * Adds to the alignment's `start`, until the next reset. It is for a stream at its start,
 * whose ratio is in lowest terms.
 */
GPUDSP_EXPORT void gpudsp_internal_resampler_shift(gpudsp_resampler* r, int64_t later);

#endif

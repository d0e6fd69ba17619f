/* What blocks and arrays need beyond the public arb_resampler. */
#ifndef GPUDSP_INTERNAL_ARB_RESAMPLER_H
#define GPUDSP_INTERNAL_ARB_RESAMPLER_H

#include "internal/stream.h"

#include <gpudsp/arb_resampler.h>

extern const gpudsp_internal_operation gpudsp_internal_arb_resampler_operation;

/* Checks the rate, and gives all the outputs of a stream of n_in samples. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_arb_resampler_length(double rate,
                                                                 size_t n_in,
                                                                 size_t* n_out);

/*
 * As process, but makes exactly n_out outputs, and out has room for just those. If they
 * are more than the samples give, the stream has ended and reads as 0. If they are fewer,
 * the rest come later, and n_in must be the fewest samples that give n_out.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_arb_resampler_advance(
    gpudsp_arb_resampler* r, const void* in, size_t n_in, void* out, size_t n_out);

/* In these three, outputs count from the next one, and samples from the next one. */

/* The output that is nearest to a sample, and how many samples later than it that lies.
 */
GPUDSP_EXPORT size_t gpudsp_internal_arb_resampler_nearest(const gpudsp_arb_resampler* r,
                                                           int64_t sample,
                                                           double* later_samples);
/* The first output at the rate that was last set. */
GPUDSP_EXPORT size_t
gpudsp_internal_arb_resampler_change_at(const gpudsp_arb_resampler* r);
GPUDSP_EXPORT double gpudsp_internal_arb_resampler_rate_at(const gpudsp_arb_resampler* r,
                                                           size_t output);

/* How far the filter reaches to each side of the time that an output stands for. */
GPUDSP_EXPORT double
gpudsp_internal_arb_resampler_reach_samples(const gpudsp_arb_resampler* r);

/* How many of the next outputs need samples that were not kept, as after take_over. */
GPUDSP_EXPORT size_t
gpudsp_internal_arb_resampler_incomplete(const gpudsp_arb_resampler* r);

#endif

/* Complex tones and Gaussian noise, as a function of the sample's position alone. */
#ifndef GPUDSP_INTERNAL_GENERATOR_H
#define GPUDSP_INTERNAL_GENERATOR_H

#include "internal/device.h"

typedef struct gpudsp_internal_generator gpudsp_internal_generator;

/* It computes in double if the type, a complex one, is cf64. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_generator_create(gpudsp_queue* queue,
                                 uint64_t seed,
                                 gpudsp_sample_type type,
                                 gpudsp_internal_generator** made);

/* Tone i carries on from the phase that tone i had; a new one starts at phase 0. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_generator_set(gpudsp_internal_generator* g,
                                                          const double* cycles_per_sample,
                                                          const double* amplitudes,
                                                          size_t n_tones,
                                                          double noise_power);

/* Queues the next n samples. It adds those that clip to *clipped, which is device memory,
 * or NULL unless they are integers. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_generator_process(
    gpudsp_internal_generator* g, void* out, uint32_t n, uint64_t* clipped);

GPUDSP_EXPORT void gpudsp_internal_generator_reset(gpudsp_internal_generator* g);
GPUDSP_EXPORT void gpudsp_internal_generator_destroy(gpudsp_internal_generator* g);

#endif

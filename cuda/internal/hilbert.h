/*
 * The analytic signal of whole rows, on the queue's device: x + j y, where y's spectrum
 * is x's times -j at positive frequencies, j at negative ones, and 0 at 0 and half the
 * rate.
 */
#ifndef GPUDSP_INTERNAL_HILBERT_H
#define GPUDSP_INTERNAL_HILBERT_H

#include "internal/device.h"

typedef struct gpudsp_internal_hilbert gpudsp_internal_hilbert;

/* Each row of n_in real samples is cut or padded with zeros to `length`, and gives that
 * many complex ones. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_hilbert_create(gpudsp_queue* queue,
                               uint64_t rows,
                               uint64_t n_in,
                               uint64_t length,
                               bool in_double,
                               gpudsp_internal_hilbert** made);

GPUDSP_EXPORT size_t
gpudsp_internal_hilbert_scratch_bytes(const gpudsp_internal_hilbert* h);

/* All three are device memory, and the scratch is aligned to 16 bytes. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_hilbert_run(gpudsp_internal_hilbert* h,
                                                        const void* x,
                                                        void* out,
                                                        void* scratch);

GPUDSP_EXPORT void gpudsp_internal_hilbert_destroy(gpudsp_internal_hilbert* h);

#endif

/* For tests: the GPU's transform of any size by itself, which operations use through
 * dsp/fft/library.h. */
#ifndef GPUDSP_INTERNAL_CHIRP_H
#define GPUDSP_INTERNAL_CHIRP_H

#include "internal/device.h"

typedef struct gpudsp_internal_chirp gpudsp_internal_chirp;

/* Describes the plan for that card, and caches the kernels of one level, counted from
 * the outermost columns to the rows. A negative level compiles nothing. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_chirp_preview(const gpudsp_internal_limits* limits,
                              int size,
                              bool in_double,
                              int level,
                              char* text,
                              size_t capacity);

/* It plans for these limits, and has room for `batch` transforms at a time. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_chirp_create(gpudsp_queue* queue,
                             const gpudsp_internal_limits* limits,
                             int size,
                             bool in_double,
                             int batch,
                             gpudsp_internal_chirp** made);

/* Both are device memory, [count][size], and may be the same. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_chirp_forward(gpudsp_internal_chirp* c,
                                                          size_t count,
                                                          const void* in,
                                                          void* out);

GPUDSP_EXPORT void gpudsp_internal_chirp_destroy(gpudsp_internal_chirp* c);

#endif

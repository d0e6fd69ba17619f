/*
 * Convolves whole arrays of any dimension, on the queue's device:
 *
 *     out[row][i] = sum over k of a[row][first + i - k] b[row][k]
 *
 * Each of row, i and k may stand for several indices. The arrays are contiguous, with the
 * axes of `row` first, and the sum has only the terms that lie inside both.
 */
#ifndef GPUDSP_INTERNAL_CONVOLVER_H
#define GPUDSP_INTERNAL_CONVOLVER_H

#include "internal/device.h"

typedef struct gpudsp_internal_convolver gpudsp_internal_convolver;

/* Of all three arrays. Integers wrap round, and are exact by every plan. Long doubles are
 * summed directly, and only by the CPU. */
typedef enum {
    GPUDSP_NUMBER_FLOAT32 = 0,
    GPUDSP_NUMBER_FLOAT64 = 1,
    GPUDSP_NUMBER_LONGDOUBLE = 2,
    GPUDSP_NUMBER_INT64 = 3,
} gpudsp_internal_number;

/* The lengths along one axis. Along an axis of rows, `first` is 0, and a and b are each
 * either `count` or 1, which serves every row. */
typedef struct {
    uint64_t a, b, first, count;
} gpudsp_internal_convolver_axis;

typedef struct {
    size_t struct_size;
    const gpudsp_internal_convolver_axis* axes; /* those of rows, and then the others */
    uint32_t n_row_axes, n_summed_axes;
    gpudsp_internal_number number;
    bool is_complex;
    bool correlates; /* b is conjugated, and reversed along each summed axis */
    /* The FFT is not to be used. It spreads rounding errors, NaN and infinity over
     * outputs whose sums do not hold their cause. */
    bool sums_directly;
    /* With the FFT, a NaN or an infinity in the larger array makes NaN of only the
     * outputs whose sums hold it. That takes one more kernel. */
    bool confines_nan;
    /* Integers lie from -2^bits to 2^bits - 1, and only the low out_bits of a result need
     * be right. Fewer bits take fewer transforms. 0 is as many as there can be. */
    uint32_t a_bits, b_bits, out_bits;
    const char* method; /* for tests: a plan's name, or NULL for the fastest */
} gpudsp_internal_convolver_config;

/* Plans for `limits`, or if that is NULL, for the queue's own device. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_convolver_create(gpudsp_queue* queue,
                                 const gpudsp_internal_convolver_config* config,
                                 const gpudsp_internal_limits* limits,
                                 gpudsp_internal_convolver** made);

/* Checks a config and words its plan for that card, or with NULL for the CPU. It can also
 * compile the plan's kernels. It needs no device. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_convolver_preview(const gpudsp_internal_convolver_config* config,
                                  const gpudsp_internal_limits* limits,
                                  bool compiles,
                                  char* text,
                                  size_t capacity);

GPUDSP_EXPORT const char*
gpudsp_internal_convolver_plan(const gpudsp_internal_convolver* c);

/* The caller lends the scratch to each call, so an idle object holds little memory. */
GPUDSP_EXPORT size_t
gpudsp_internal_convolver_scratch_bytes(const gpudsp_internal_convolver* c);

/* All four are device memory, and the scratch is aligned to 16 bytes. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_convolver_run(
    gpudsp_internal_convolver* c, const void* a, const void* b, void* out, void* scratch);

GPUDSP_EXPORT void gpudsp_internal_convolver_destroy(gpudsp_internal_convolver* c);

#endif

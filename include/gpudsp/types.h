/*
 * Errors, sample formats and layouts, common to every operation.
 *
 * A program runs on any later libgpudsp.so.0. A struct that starts with struct_size may
 * gain fields at its end, and 0 in those means what the library did without them. Every
 * other struct stays as it is, and so does each value of an enum.
 */
#ifndef GPUDSP_TYPES_H
#define GPUDSP_TYPES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GPUDSP_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define GPUDSP_EXPORT __attribute__((visibility("default")))
#endif

typedef enum {
    GPUDSP_OK = 0,
    GPUDSP_INVALID_ARGUMENT = 1,
    GPUDSP_NO_DEVICE = 2, /* the GPU asked for, or a CUDA library, is not there */
    GPUDSP_OUT_OF_MEMORY = 3,
    GPUDSP_DEVICE_ERROR = 4
} gpudsp_status;

/* Complex samples are I then Q. Integers are in the machine's byte order. */
typedef enum {
    GPUDSP_CF32 = 0,
    GPUDSP_F32 = 1,
    GPUDSP_CI16 = 2, /* v / 32768 */
    GPUDSP_CI8 = 3,  /* v / 128 */
    GPUDSP_CU8 = 4,  /* (v - 127.5) / 128 */
    GPUDSP_I16 = 5,  /* v / 32768 */
    GPUDSP_I8 = 6,   /* v / 128 */
    GPUDSP_CF64 = 7,
    GPUDSP_F64 = 8,
    GPUDSP_CF16 = 9, /* IEEE 754's binary16 */
    GPUDSP_F16 = 10,
    GPUDSP_CBF16 = 11, /* bfloat16: the upper half of a float */
    GPUDSP_BF16 = 12
} gpudsp_sample_type;

/*
 * What results are stored as. It must be complex if they are, and else real. A stream
 * computes in double if its input or its output is made of doubles, and else in float.
 *
 * Narrower types take the nearest value, on the scales above. An integer stops at its
 * limits, and is 0 for NaN. Both of those count as clipped.
 */
typedef enum {
    GPUDSP_OUT_AUTO = 0, /* doubles for an input of doubles, and else floats */
    GPUDSP_OUT_CF32 = 1,
    GPUDSP_OUT_F32 = 2,
    GPUDSP_OUT_CI16 = 3,
    GPUDSP_OUT_CI8 = 4,
    GPUDSP_OUT_CU8 = 5,
    GPUDSP_OUT_I16 = 6,
    GPUDSP_OUT_I8 = 7,
    GPUDSP_OUT_CF64 = 8,
    GPUDSP_OUT_F64 = 9,
    GPUDSP_OUT_CF16 = 10,
    GPUDSP_OUT_F16 = 11,
    GPUDSP_OUT_CBF16 = 12,
    GPUDSP_OUT_BF16 = 13
} gpudsp_output_type;

typedef enum {
    GPUDSP_REAL_TAPS = 0,
    GPUDSP_COMPLEX_TAPS = 1 /* two numbers a tap */
} gpudsp_tap_type;

/* How the streams of a batch lie in memory. */
typedef enum {
    GPUDSP_SEQUENTIAL = 0, /* [batch, time] */
    GPUDSP_INTERLEAVED = 1 /* [time, batch] */
} gpudsp_layout;

/* The cause of this thread's latest failure. Valid until its next one. */
GPUDSP_EXPORT const char* gpudsp_last_error(void);

/* The library's version, as "major.minor.patch". */
GPUDSP_EXPORT const char* gpudsp_version(void);

#endif

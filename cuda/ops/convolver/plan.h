/* A convolution's shape, and the way in which it is to be computed. */
#ifndef GD_CONVOLVER_PLAN_H
#define GD_CONVOLVER_PLAN_H

#include "dsp/fft/layout.h"
#include "internal/convolver.h"
#include "ops/convolver/arguments.h"

typedef struct {
    gd_convolution g; /* with no addresses */
    gpudsp_internal_number number;
    bool is_swapped; /* b is the signal */
    bool sums_directly, confines_nan;
    int first_place; /* of the output, in the whole convolution */
    int signal_bits, filter_bits, out_bits;
} gd_convolver_shape;

/* The FFT takes an integer in digits so narrow that rounding cannot change a result. */
typedef struct {
    int bits, count;
} gd_digits;

typedef struct {
    int levels; /* of the transform, or 0 for the direct sum */

    /* The direct sum on a GPU. */
    bool is_tiled;
    int width, shares, stage, tiles;
    size_t blocks;

    /* The FFT. On the CPU, a level has only a size. */
    gd_fft_strip level[gd_convolver_levels];
    int size; /* in points */
    int segments, origin, hop, lead;
    gd_digits signal_digits, filter_digits;
} gd_convolver_plan;

gpudsp_status gd_convolver_shape_of(const gpudsp_internal_convolver_config* config,
                                    gd_convolver_shape* shape);

size_t gd_convolver_sample_bytes(const gd_convolver_shape* shape);

/* Integers go through the FFT as doubles. */
static inline bool gd_convolver_in_double(const gd_convolver_shape* shape)
{
    return shape->number != GPUDSP_NUMBER_FLOAT32;
}

/* With no limits, it plans for the CPU. */
gpudsp_status gd_convolver_choose_plan(const gd_convolver_shape* shape,
                                       const gpudsp_internal_limits* limits,
                                       const char* forced_method,
                                       gd_convolver_plan* plan);

void gd_convolver_program(const gd_convolver_shape* shape,
                          const gd_convolver_plan* plan,
                          gd_program* program);
void gd_convolver_describe(const gd_convolver_plan* plan, char* text, size_t capacity);

#endif

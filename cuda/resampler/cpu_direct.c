/* Windows and taps are flat runs of floats, so one loop serves real and complex samples.
 */
#include "common/error.h"
#include "common/integers.h"
#include "common/vectors.h"
#include "resampler/cpu_methods.h"

#include <stdlib.h>

enum { block_floats = 2048 }; /* summed in float; blocks add up in double */

typedef int32_t mask
    __attribute__((vector_size(sizeof(gd_vector)), aligned(sizeof(int32_t)), may_alias));

/* The sums of the products in even and in odd places. */
typedef struct {
    float even, odd;
} sums;

__attribute__((always_inline)) static inline sums
short_dot(const float* taps, const float* window, size_t length)
{
    static const int32_t edge[2 * gd_lanes] = { -1, -1, -1, -1, -1, -1, -1, -1 };
    const gd_vector *g = (const gd_vector*)taps, *x = (const gd_vector*)window;
    const size_t last = (length - 1) / gd_lanes;
    /* A zero tap would not keep out a NaN that lies past the window. */
    const mask inside = *(const mask*)(edge + (last + 1) * gd_lanes - length);
    gd_vector a = g[last] * (gd_vector)((mask)x[last] & inside), b = { 0 }, c = b, d = b;
    size_t i = 0;
    for (; i + 4 <= last; i += 4) {
        a += g[i] * x[i];
        b += g[i + 1] * x[i + 1];
        c += g[i + 2] * x[i + 2];
        d += g[i + 3] * x[i + 3];
    }
    for (; i < last; i++)
        b += g[i] * x[i];
    a = (a + b) + (c + d);
    a += (gd_vector){ a[4], a[5], a[6], a[7], a[0], a[1], a[2], a[3] };
    a += (gd_vector){ a[2], a[3], a[0], a[1], a[6], a[7], a[4], a[5] };
    return (sums){ a[0], a[1] };
}

__attribute__((always_inline)) static inline sums
dot(const float* taps, const float* window, size_t length)
{
    if (length <= block_floats)
        return short_dot(taps, window, length);
    double even = 0.0, odd = 0.0;
    for (size_t at = 0; at < length; at += block_floats) {
        const sums block =
            short_dot(taps + at, window + at, GD_MIN(length - at, (size_t)block_floats));
        even += block.even;
        odd += block.odd;
    }
    return (sums){ (float)even, (float)odd };
}

GD_WIDEST_VECTORS static void run(const gd_cpu_direct* d, const gd_cpu_piece* piece)
{
    const gd_resampler_shape shape = d->shape;
    const size_t floats = (size_t)gd_input_floats(&shape), length = d->length,
                 branch_floats = d->pitch * (size_t)gd_branch_floats(&shape);
    const size_t step = (size_t)(shape.down / shape.up) * floats;
    const int phase_step = shape.down % shape.up;
    int branch = (int)(piece->first % shape.up);
    int phase = (int)(piece->first * shape.down % shape.up);
    size_t at =
        (size_t)(gd_window_start(&shape, piece->first) - piece->line_start) * floats;
    float* out = piece->out;

    for (int64_t n = piece->first; n < piece->end; n++, out += piece->out_stride) {
        const float* taps = d->taps + (size_t)branch * branch_floats;
        const sums real = dot(taps, piece->line + at, length);
        if (shape.complex_taps) {
            const sums imaginary = dot(taps + d->pitch, piece->line + at, length);
            out[0] = floats == 1 ? real.even + real.odd : real.even - imaginary.odd;
            out[1] = imaginary.even + (floats == 1 ? imaginary.odd : real.odd);
        } else if (floats == 2) {
            out[0] = real.even;
            out[1] = real.odd;
        } else {
            out[0] = real.even + real.odd;
        }
        branch = branch + 1 == shape.up ? 0 : branch + 1;
        phase += phase_step;
        at += phase >= shape.up ? step + floats : step;
        phase -= phase >= shape.up ? shape.up : 0;
    }
}

void gd_cpu_direct_run(const gd_cpu_direct* d, const gd_cpu_piece* piece)
{
    run(d, piece);
}

gpudsp_status gd_cpu_direct_create(const gd_resampler_filter* filter, gd_cpu_direct* d)
{
    const gd_resampler_shape* shape = &filter->shape;
    const size_t floats = (size_t)gd_input_floats(shape),
                 parts = (size_t)gd_branch_floats(shape),
                 taps = (size_t)shape->branch_taps;
    *d = (gd_cpu_direct){ .shape = *shape,
                          .length = taps * floats,
                          .pitch = GD_ROUND_UP(taps * floats, (size_t)gd_lanes) };
    GD_NEW(d->taps, (size_t)shape->up * parts * d->pitch);
    for (size_t row = 0; row < (size_t)shape->up * parts; row++)
        for (size_t i = 0; i < d->length; i++)
            d->taps[row * d->pitch + i] =
                filter->branches[(row / parts * taps + i / floats) * parts + row % parts];
    return GPUDSP_OK;
}

void gd_cpu_direct_destroy(gd_cpu_direct* d) { free(d->taps); }

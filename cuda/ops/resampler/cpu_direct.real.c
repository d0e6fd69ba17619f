/*
 * Windows and taps are flat runs of numbers, so one loop serves real and complex samples.
 * Outputs a period apart share a branch, so four of them are made with one load of it.
 */
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"
#include "ops/resampler/cpu_methods.h"

enum {
    abreast = 4,
    block_floats = 1024 /* summed as gd_real; blocks add up in double */
};

/* Inlined, so that each count and each kind of CPU gets its own copy. */
#define INLINED __attribute__((always_inline)) static inline

/* The sums of the products in even and in odd places. */
typedef struct {
    gd_real even, odd;
} sums;

/* Several windows of input, `step` floats apart. */
typedef struct {
    const gd_real* first;
    size_t step;
    int count;
} windows;

#define LOAD(from) (*(const gd_register*)(from))

INLINED void short_dots(const gd_real* taps, windows x, size_t length, sums* out)
{
    const size_t last = (length - (length > 0)) / gd_register_lanes * gd_register_lanes;
    /* Mask what lies past the window. Zero taps would not do, since 0 x NaN is NaN. */
    const gd_lane_mask inside = *gd_first_lanes(length - last);
    gd_register totals[abreast];
#pragma GCC unroll 4
    for (int w = 0; w < x.count; w++)
        totals[w] =
            LOAD(taps + last) * GD_MASKED(LOAD(x.first + w * x.step + last), inside);
    for (size_t i = 0; i < last; i += gd_register_lanes) {
#pragma GCC unroll 4
        for (int w = 0; w < x.count; w++)
            totals[w] += LOAD(taps + i) * LOAD(x.first + w * x.step + i);
    }
#pragma GCC unroll 4
    for (int w = 0; w < x.count; w++) {
        gd_register a = totals[w];
#ifdef GD_IN_DOUBLE
        a += (gd_register){ a[2], a[3], a[0], a[1] };
#else
        a += (gd_register){ a[4], a[5], a[6], a[7], a[0], a[1], a[2], a[3] };
        a += (gd_register){ a[2], a[3], a[0], a[1], a[6], a[7], a[4], a[5] };
#endif
        out[w] = (sums){ a[0], a[1] };
    }
}

INLINED void dots(const gd_real* taps, windows x, size_t length, sums* out)
{
    if (length <= block_floats) {
        short_dots(taps, x, length, out);
        return;
    }
    double even[abreast] = { 0 }, odd[abreast] = { 0 };
    for (size_t at = 0; at < length; at += block_floats, x.first += block_floats) {
        short_dots(taps + at, x, GD_MIN(length - at, (size_t)block_floats), out);
        for (int w = 0; w < x.count; w++) {
            even[w] += out[w].even;
            odd[w] += out[w].odd;
        }
    }
    for (int w = 0; w < x.count; w++)
        out[w] = (sums){ (gd_real)even[w], (gd_real)odd[w] };
}

INLINED void filter(const gd_cpu_direct* d,
                    const gd_real* taps,
                    size_t length,
                    windows x,
                    gd_real* out,
                    size_t out_step)
{
    const bool real_input = d->length == (size_t)d->shape.branch_taps;
    sums real[abreast] = { 0 }, imaginary[abreast] = { 0 };
    dots(taps, x, length, real);
    if (d->shape.complex_taps)
        dots(taps + d->pitch, x, length, imaginary);
#pragma GCC unroll 4
    for (int w = 0; w < x.count; w++, out += out_step) {
        if (d->shape.complex_taps) {
            out[0] = real[w].even + (real_input ? real[w].odd : -imaginary[w].odd);
            out[1] = imaginary[w].even + (real_input ? imaginary[w].odd : real[w].odd);
        } else if (real_input) {
            out[0] = real[w].even + real[w].odd;
        } else {
            out[0] = real[w].even;
            out[1] = real[w].odd;
        }
    }
}

GD_WIDEST_VECTORS static void run(const gd_cpu_direct* d, const gd_cpu_piece* piece)
{
    const gd_resampler_shape* shape = &d->shape;
    const int64_t up = shape->up, floats = gd_input_floats(shape);
    const size_t step = (size_t)(shape->down * floats),
                 out_step = piece->out_stride * (size_t)up;
    for (int64_t first = piece->first; first < GD_MIN(piece->end, piece->first + up);
         first++) {
        const gd_real* taps =
            d->taps + (size_t)(first % up * gd_branch_floats(shape)) * d->pitch;
        const int padding = gd_padding_of(shape, first);
        const size_t length = d->length - (size_t)(padding * floats);
        const gd_real* x =
            piece->line +
            (gd_window_start(shape, first) + padding - piece->line_start) * floats;
        gd_real* out = piece->out + (size_t)(first - piece->first) * piece->out_stride;
        int64_t n = first;
        for (; n + (abreast - 1) * up < piece->end; n += abreast * up) {
            filter(d, taps, length, (windows){ x, step, abreast }, out, out_step);
            x += abreast * step;
            out += abreast * out_step;
        }
        for (; n < piece->end; n += up, x += step, out += out_step)
            filter(d, taps, length, (windows){ x, step, 1 }, out, out_step);
    }
}

void gd_cpu_direct_run(const gd_cpu_direct* d, const gd_cpu_piece* piece)
{
    run(d, piece);
}

gpudsp_status
gd_cpu_direct_create(gd_pool* pool, const gd_resampler_filter* filter, gd_cpu_direct* d)
{
    const gd_resampler_shape* shape = &filter->shape;
    const size_t floats = (size_t)gd_input_floats(shape),
                 parts = (size_t)gd_branch_floats(shape),
                 taps = (size_t)shape->branch_taps;
    *d =
        (gd_cpu_direct){ .shape = *shape,
                         .length = taps * floats,
                         .pitch = GD_ROUND_UP(taps * floats, (size_t)gd_register_lanes) };
    GD_POOL_NEW(pool, d->taps, (size_t)shape->up * parts * d->pitch);
    const gd_real* branches = filter->branches.data;
    for (size_t row = 0; row < (size_t)shape->up * parts; row++) {
        const size_t branch = row / parts,
                     padding = (size_t)gd_padding_of(shape, (int64_t)branch);
        for (size_t i = 0; i < d->length - padding * floats; i++)
            d->taps[row * d->pitch + i] =
                branches[(branch * taps + padding + i / floats) * parts + row % parts];
    }
    return GPUDSP_OK;
}

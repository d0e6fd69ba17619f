/* spectra.h has the method. A column is never cut into parts here. */
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"
#include "ops/resampler/cpu_methods.h"

#include <string.h>

GD_WIDEST_VECTORS static void
add_products(const gd_real* a, const gd_real* b, size_t floats, double* sums)
{
    for (size_t i = 0; i < floats; i += 2) {
        sums[i] += a[i] * b[i] - a[i + 1] * b[i + 1];
        sums[i + 1] += a[i] * b[i + 1] + a[i + 1] * b[i];
    }
}

static void
transform_column(const gd_cpu_overlap_save* o, const gd_real* column, gd_real limit)
{
    const size_t floats = (size_t)gd_input_floats(&o->shape),
                 stride = floats * (size_t)o->shape.down;
    for (size_t row = 0; row < (size_t)o->segments.size; row++) {
        o->fft.in[2 * row] = column[row * stride];
        o->fft.in[2 * row + 1] = floats == 2 ? column[row * stride + 1] : 0;
    }
    for (size_t row = 0; limit > 0 && row < (size_t)o->segments.size; row++)
        if (gd_is_outlier(o->fft.in + 2 * row, 2, limit))
            o->fft.in[2 * row] = o->fft.in[2 * row + 1] = 0;
    gd_cpu_fft_forward(&o->fft);
}

static void
deliver(const gd_cpu_overlap_save* o, const gd_cpu_piece* piece, int64_t branch)
{
    const size_t floats = 2 * (size_t)o->segments.size;
    const double* sums = o->sums + (size_t)branch * floats;
    for (size_t i = 0; i < floats; i += 2) {
        o->fft.in[i] = (gd_real)sums[i];
        o->fft.in[i + 1] = (gd_real)-sums[i + 1];
    }
    gd_cpu_fft_forward(&o->fft);

    const bool is_complex = gd_output_floats(&o->shape) == 2;
    const gd_real* result = o->fft.out;
    for (int64_t n = piece->line_start / o->shape.down * o->shape.up + branch;
         n < piece->end;
         n += o->shape.up, result += 2) {
        if (n < piece->first)
            continue;
        gd_real* out = piece->out + (size_t)(n - piece->first) * piece->out_stride;
        out[0] = result[0];
        if (is_complex)
            out[1] = -result[1];
    }
}

void gd_cpu_overlap_save_run(const gd_cpu_overlap_save* o, const gd_cpu_piece* piece)
{
    const size_t floats = 2 * (size_t)o->segments.size, up = (size_t)o->shape.up,
                 columns = (size_t)o->segments.columns;
    const gd_real limit = gd_outlier_limit(o, piece);
    const gd_real* spectra = o->spectra.data;
    memset(o->sums, 0, up * floats * sizeof(double));
    for (size_t column = 0; column < columns; column++) {
        transform_column(
            o, piece->line + column * (size_t)gd_input_floats(&o->shape), limit);
        for (size_t branch = 0; branch < up; branch++)
            add_products(o->fft.out,
                         spectra + (branch * columns + column) * floats,
                         floats,
                         o->sums + branch * floats);
    }
    for (int branch = 0; branch < o->shape.up; branch++)
        deliver(o, piece, branch);
    if (limit > 0)
        gd_add_outliers(o, piece, limit);
}

gpudsp_status gd_cpu_overlap_save_create(gd_pool* pool,
                                         const gd_resampler_filter* filter,
                                         const gd_segments* segments,
                                         gd_cpu_overlap_save* o)
{
    *o = (gd_cpu_overlap_save){ .shape = filter->shape,
                                .segments = *segments,
                                .branches = filter->branches.data };
    GD_TRY(GD_REAL(gd_spectra_make)(pool, filter, segments, &o->spectra));
    GD_POOL_NEW(pool, o->sums, 2 * (size_t)o->shape.up * (size_t)segments->size);
    return gd_cpu_fft_create(pool, segments->size, 1, false, &o->fft);
}

/* The spectra of a filter's terms. */
#include "ops/resampler/spectra.h"

#include "dsp/fft/library.h"

#include <string.h>

/* Row r goes in at -r, which makes the product a correlation. */
static void transform_term(const gd_resampler_filter* filter,
                           const gd_segments* s,
                           int branch,
                           int term,
                           const gd_cpu_fft* fft)
{
    const gd_resampler_shape* shape = &filter->shape;
    const gd_real* branches = filter->branches.data;
    const int64_t first_row = (int64_t)(term / s->columns) * s->part_rows;
    memset(fft->in, 0, 2 * (size_t)s->size * sizeof(gd_real));
    for (int row = 0; row < s->part_rows; row++) {
        const int64_t index = (first_row + row) * shape->down + term % s->columns;
        const int64_t tap = gd_branch_tap(shape, branch, index);
        for (int part = 0; tap >= 0 && part < gd_branch_floats(shape); part++)
            fft->in[2 * (row ? s->size - row : 0) + part] =
                branches[tap + part] / (gd_real)s->size;
    }
    gd_cpu_fft_forward(fft);
}

gpudsp_status GD_REAL(gd_spectra_make)(gd_pool* pool,
                                       const gd_resampler_filter* filter,
                                       const gd_segments* s,
                                       gd_reals* made)
{
    GD_TRY(gd_new_reals(pool,
                        gd_spectra_floats(&filter->shape, s),
                        filter->shape.streams.in_double,
                        made));
    gd_pool scratch = { 0 };
    gd_cpu_fft fft;
    const gpudsp_status status = gd_cpu_fft_create(&scratch, s->size, 1, false, &fft);
    gd_real* spectrum = made->data;
    for (int branch = 0; status == GPUDSP_OK && branch < filter->shape.up; branch++) {
        for (int term = 0; term < s->parts * s->columns; term++) {
            transform_term(filter, s, branch, term, &fft);
            memcpy(spectrum, fft.out, 2 * (size_t)s->size * sizeof(gd_real));
            spectrum += 2 * (size_t)s->size;
        }
    }
    gd_pool_free(&scratch);
    return status;
}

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
    const size_t floats = 2 * (size_t)s->kept_bins;
    for (int branch = 0; status == GPUDSP_OK && branch < filter->shape.up; branch++) {
        gd_real* spectrum =
            (gd_real*)made->data + (size_t)branch * (size_t)s->kept_terms * floats;
        for (int term = 0; term < s->parts * s->columns; term++) {
            transform_term(filter, s, branch, term, &fft);
            memcpy(spectrum, fft.out, floats * sizeof(gd_real));
            spectrum += floats;
        }
    }
    gd_pool_free(&scratch);
    return status;
}

/* The branches' taps take turns, and again go in backwards. */
static void transform_whole(const gd_resampler_filter* filter,
                            int lead,
                            int size,
                            const gd_cpu_fft* fft)
{
    const gd_resampler_shape* shape = &filter->shape;
    const gd_real* tap = filter->branches.data;
    for (int64_t branch = 0; branch < shape->up; branch++) {
        for (int64_t k = 0; k < shape->branch_taps; k++) {
            const int64_t place =
                (lead + k + 1) * shape->up - 1 - branch * shape->down % shape->up;
            for (int part = 0; part < gd_branch_floats(shape); part++)
                fft->in[2 * (place ? size - place : 0) + part] = *tap++ / (gd_real)size;
        }
    }
    gd_cpu_fft_forward(fft);
}

gpudsp_status GD_REAL(gd_spectra_make_whole)(gd_pool* pool,
                                             const gd_resampler_filter* filter,
                                             int lead,
                                             int height,
                                             int width,
                                             gd_reals* made)
{
    const int size = height * width;
    GD_TRY(gd_new_reals(pool, 2 * (size_t)size, filter->shape.streams.in_double, made));
    gd_pool scratch = { 0 };
    gd_cpu_fft fft;
    const gpudsp_status status = gd_cpu_fft_create(&scratch, size, 1, false, &fft);
    if (status == GPUDSP_OK) {
        transform_whole(filter, lead, size, &fft);
        gd_real* bin = made->data;
        for (int row = 0; row < height; row++)
            for (int k = row; k < size; k += height, bin += 2)
                memcpy(bin, fft.out + 2 * (size_t)k, 2 * sizeof(gd_real));
    }
    gd_pool_free(&scratch);
    return status;
}

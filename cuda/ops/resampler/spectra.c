#include "ops/resampler/spectra.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"

#include <string.h>

static const double max_spectra_bytes = 1 << 30;

/* Samples from the start of a period's first window to the end of its last. */
static int period_span(const gd_resampler_shape* shape)
{
    return (int)gd_window_start(shape, shape->up - 1) + shape->branch_taps;
}

int gd_segment_rows(const gd_resampler_shape* shape)
{
    return GD_DIVIDE_UP(period_span(shape), shape->down);
}

bool gd_segments_of(const gd_resampler_shape* shape,
                    int size,
                    int parts,
                    gd_segments* segments)
{
    const int part_rows = GD_DIVIDE_UP(gd_segment_rows(shape), parts);
    *segments = (gd_segments){ .size = size,
                               .columns = GD_MIN(shape->down, period_span(shape)),
                               .parts = parts,
                               .part_rows = part_rows,
                               .periods = size - part_rows + 1 };
    return 8.0 * shape->up * parts * segments->columns * size <= max_spectra_bytes;
}

/* Row r goes in at -r, which makes the product a correlation. */
static void transform_term(const gd_resampler_filter* filter,
                           const gd_segments* s,
                           int branch,
                           int term,
                           const gd_cpu_fft* fft)
{
    const gd_resampler_shape* shape = &filter->shape;
    const int64_t first_row = (int64_t)(term / s->columns) * s->part_rows;
    memset(fft->in, 0, 2 * (size_t)s->size * sizeof(float));
    for (int row = 0; row < s->part_rows; row++) {
        const int64_t index = (first_row + row) * shape->down + term % s->columns;
        const float* tap = gd_branch_tap(shape, filter->branches, branch, index);
        for (int part = 0; tap && part < gd_branch_floats(shape); part++)
            fft->in[2 * (row ? s->size - row : 0) + part] = tap[part] / (float)s->size;
    }
    gd_cpu_fft_forward(fft);
}

gpudsp_status gd_spectra_make(gd_pool* pool,
                              const gd_resampler_filter* filter,
                              const gd_segments* s,
                              float** made)
{
    GD_POOL_NEW(pool, *made, gd_spectra_floats(&filter->shape, s));
    gd_pool scratch = { 0 };
    gd_cpu_fft fft;
    const gpudsp_status status = gd_cpu_fft_create(&scratch, s->size, 1, false, &fft);
    float* spectrum = *made;
    for (int branch = 0; status == GPUDSP_OK && branch < filter->shape.up; branch++) {
        for (int term = 0; term < s->parts * s->columns; term++) {
            transform_term(filter, s, branch, term, &fft);
            memcpy(spectrum, fft.out, 2 * (size_t)s->size * sizeof(float));
            spectrum += 2 * (size_t)s->size;
        }
    }
    gd_pool_free(&scratch);
    return status;
}

/* How overlap-save cuts a filter into terms, and the input into segments. */
#include "base/integers.h"
#include "ops/resampler/spectra.h"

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
                               .periods = size - part_rows + 1,
                               .kept_bins = size };
    segments->kept_terms = parts * segments->columns;
    return 4.0 * gd_words(shape, 2) * shape->up * segments->kept_terms * size <=
           max_spectra_bytes;
}

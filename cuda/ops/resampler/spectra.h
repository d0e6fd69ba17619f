/*
 * Overlap-save, for both paths. Lay a period's windows out in rows of D samples. Then
 * each column of the input is correlated with a column of taps, at the rate of one row a
 * period, and a branch's output is the sum over the columns. A column too long for one
 * transform is cut into parts. A term is one part of one column.
 *
 * A transform spreads each sample's rounding error, or its NaN, over the whole segment.
 * So outliers go in as 0, and their products are added one by one to the outputs that
 * they reach. To find the usual peak, a segment's samples are dealt out in turn to some
 * dozens of hands. It is the median of the hands' peaks, without those that are 0 or too
 * large.
 */
#ifndef GD_RESAMPLER_SPECTRA_H
#define GD_RESAMPLER_SPECTRA_H

#include "ops/resampler/filter.h"

typedef struct {
    int size; /* of a transform */
    int columns;
    int parts;
    int part_rows;
    int periods;    /* that a transform gives */
    int kept_terms; /* of each branch. Any beyond its own are 0. */
    int kept_bins;  /* the first so many of each spectrum */
} gd_segments;

int gd_segment_rows(const gd_resampler_shape* shape);

/* False if the spectra would take too much memory. */
bool gd_segments_of(const gd_resampler_shape* shape,
                    int size,
                    int parts,
                    gd_segments* segments);

static inline size_t gd_spectra_floats(const gd_resampler_shape* shape,
                                       const gd_segments* s)
{
    return 2 * (size_t)shape->up * (size_t)s->kept_terms * (size_t)s->kept_bins;
}

/*
 * [branch][term][bin], complex, where a part's columns are neighbours. The forward
 * transform of the conjugate of the summed products is the conjugate of the outputs.
 */
gpudsp_status gd_spectra_make(gd_pool* pool,
                              const gd_resampler_filter* filter,
                              const gd_segments* s,
                              gd_reals* made);
GD_IN_DOUBLE_TOO(gd_spectra_make);

/*
 * For two_levels.cu: the spectrum of the whole filter at the interpolated rate, after
 * `lead` zeros in each branch. It is a table, and row r has the bins r + i height.
 */
gpudsp_status gd_spectra_make_whole(gd_pool* pool,
                                    const gd_resampler_filter* filter,
                                    int lead,
                                    int height,
                                    int width,
                                    gd_reals* made);
GD_IN_DOUBLE_TOO(gd_spectra_make_whole);

#endif

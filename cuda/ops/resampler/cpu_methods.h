/* The CPU's two ways to turn a line of samples into outputs. */
#ifndef GD_RESAMPLER_CPU_METHODS_H
#define GD_RESAMPLER_CPU_METHODS_H

#include "dsp/fft/library.h"
#include "ops/resampler/spectra.h"

#include <math.h>

#define gd_cpu_direct_create GD_REAL(gd_cpu_direct_create)
#define gd_cpu_direct_run GD_REAL(gd_cpu_direct_run)
#define gd_cpu_overlap_save_create GD_REAL(gd_cpu_overlap_save_create)
#define gd_cpu_overlap_save_run GD_REAL(gd_cpu_overlap_save_run)
#define gd_outlier_limit GD_REAL(gd_outlier_limit)
#define gd_add_outliers GD_REAL(gd_add_outliers)

/* Outputs `first` to `end` - 1 of the sum in arguments.h. */
typedef struct {
    const gd_real* line;
    int64_t line_start; /* the sample that line[0] is, from the origin */
    int64_t first, end;
    gd_real* out;      /* output `first` */
    size_t out_stride; /* in floats */
} gd_cpu_piece;

/* A dot product for each output. It reads up to a vector past a window, to no effect. */
typedef struct {
    gd_resampler_shape shape;
    gd_real* taps; /* [branch][real, imaginary][pitch], once for each part of a sample */
    size_t length, pitch; /* floats in a window, and rounded up to vectors */
} gd_cpu_direct;

gpudsp_status
gd_cpu_direct_create(gd_pool* pool, const gd_resampler_filter* filter, gd_cpu_direct* d);
void gd_cpu_direct_run(const gd_cpu_direct* d, const gd_cpu_piece* piece);

/* Overlap-save. A piece is one segment: its line starts a period, and has `size` rows. */
typedef struct {
    gd_resampler_shape shape;
    gd_segments segments;
    gd_reals spectra;
    const gd_real* branches;
    double* sums; /* [branch][bin] */
    gd_cpu_fft fft;
} gd_cpu_overlap_save;

gpudsp_status gd_cpu_overlap_save_create(gd_pool* pool,
                                         const gd_resampler_filter* filter,
                                         const gd_segments* segments,
                                         gd_cpu_overlap_save* o);
void gd_cpu_overlap_save_run(const gd_cpu_overlap_save* o, const gd_cpu_piece* piece);

/* The size beyond which a sample of the piece is an outlier, or 0 if it has none. */
gd_real gd_outlier_limit(const gd_cpu_overlap_save* o, const gd_cpu_piece* piece);
void gd_add_outliers(const gd_cpu_overlap_save* o,
                     const gd_cpu_piece* piece,
                     gd_real limit);

static inline bool gd_is_outlier(const gd_real* sample, size_t floats, gd_real limit)
{
    return !(fabs((double)sample[0]) <= limit &&
             fabs((double)sample[floats - 1]) <= limit);
}

#endif

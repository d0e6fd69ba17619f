/* The CPU's two ways to turn a line of float samples into outputs. */
#ifndef GD_RESAMPLER_CPU_METHODS_H
#define GD_RESAMPLER_CPU_METHODS_H

#include "dsp/fft/library.h"
#include "ops/resampler/spectra.h"

/* Outputs `first` to `end` - 1 of the sum in arguments.h. */
typedef struct {
    const float* line;
    int64_t line_start; /* the sample that line[0] is, from the origin */
    int64_t first, end;
    float* out;        /* output `first` */
    size_t out_stride; /* in floats */
} gd_cpu_piece;

/* A dot product for each output. It reads up to a vector past a window, to no effect. */
typedef struct {
    gd_resampler_shape shape;
    float* taps; /* [branch][real, imaginary][pitch], once for each float of a sample */
    size_t length, pitch; /* floats in a window, and rounded up to vectors */
} gd_cpu_direct;

gpudsp_status
gd_cpu_direct_create(gd_pool* pool, const gd_resampler_filter* filter, gd_cpu_direct* d);
void gd_cpu_direct_run(const gd_cpu_direct* d, const gd_cpu_piece* piece);

/* Overlap-save. A piece is one segment: its line starts a period, and has `size` rows. */
typedef struct {
    gd_resampler_shape shape;
    gd_segments segments;
    float* spectra;
    double* sums; /* [branch][bin] */
    gd_cpu_fft fft;
} gd_cpu_overlap_save;

gpudsp_status gd_cpu_overlap_save_create(gd_pool* pool,
                                         const gd_resampler_filter* filter,
                                         const gd_segments* segments,
                                         gd_cpu_overlap_save* o);
void gd_cpu_overlap_save_run(const gd_cpu_overlap_save* o, const gd_cpu_piece* piece);

#endif

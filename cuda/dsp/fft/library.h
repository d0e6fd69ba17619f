/* Batches of forward transforms by FFTW or cuFFT. Rows lie one after another. */
#ifndef GD_FFT_LIBRARY_H
#define GD_FFT_LIBRARY_H

#include "device/pool.h"

/*
 * Its input and output are padded so that a vector load may run past the last
 * row. Real input gives size / 2 + 1 bins a row.
 */
typedef struct {
    float* in;
    float* out;
    void* plan;
} gd_cpu_fft;

gpudsp_status
gd_cpu_fft_create(gd_pool* pool, int size, int batch, bool real_input, gd_cpu_fft* fft);
void gd_cpu_fft_forward(const gd_cpu_fft* fft);

typedef struct gd_gpu_fft gd_gpu_fft;

gpudsp_status gd_gpu_fft_create(gd_pool* pool, int size, int batch, gd_gpu_fft** made);
gpudsp_status
gd_gpu_fft_forward(gd_gpu_fft* fft, void* in, void* out); /* may be in place */

#endif

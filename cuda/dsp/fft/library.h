/* Batches of forward transforms by FFTW, cuFFT or dsp/fft/chirp/. Rows lie one after
 * another. */
#ifndef GD_FFT_LIBRARY_H
#define GD_FFT_LIBRARY_H

#include "device/pool.h"

/*
 * Its input and output are padded so that a vector load may run past the last
 * row. Real input gives size / 2 + 1 bins a row.
 */
typedef struct {
    gd_real* in;
    gd_real* out;
    void* plan;
} gd_cpu_fft;

#define gd_cpu_fft_create GD_REAL(gd_cpu_fft_create)
#define gd_cpu_fft_forward GD_REAL(gd_cpu_fft_forward)

gpudsp_status
gd_cpu_fft_create(gd_pool* pool, int size, int batch, bool real_input, gd_cpu_fft* fft);
void gd_cpu_fft_forward(const gd_cpu_fft* fft);

typedef struct gd_gpu_fft gd_gpu_fft;

gpudsp_status
gd_gpu_fft_create(gd_pool* pool, int size, int batch, bool in_double, gd_gpu_fft** made);
gpudsp_status
gd_gpu_fft_forward(gd_gpu_fft* fft, void* in, void* out); /* may be in place */
/* The same, where only the first `count` rows matter. cuFFT still does the whole batch.
 */
gpudsp_status
gd_gpu_fft_forward_first(gd_gpu_fft* fft, size_t count, void* in, void* out);

/*
 * Whether this size goes to our chirp transform. That wants batches of 32 MiB or more,
 * and gains nothing from L2. Rows that are left out of a batch cost it nothing.
 */
bool gd_gpu_fft_chirps(int size);

#endif

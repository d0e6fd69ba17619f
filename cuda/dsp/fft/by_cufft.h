/* cuFFT's batches of forward transforms. device/nvidia/cufft.c has these. */
#ifndef GD_FFT_BY_CUFFT_H
#define GD_FFT_BY_CUFFT_H

#include "device/pool.h"

typedef struct gd_cufft_plan gd_cufft_plan;

gpudsp_status
gd_cufft_create(gd_pool* pool, int size, int batch, bool in_double, gd_cufft_plan** made);
gpudsp_status gd_cufft_forward(gd_cufft_plan* fft, void* in, void* out);

#endif

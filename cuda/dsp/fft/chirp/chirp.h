/* Batches of forward transforms of any size, on a GPU. arguments.h has the method. */
#ifndef GD_FFT_CHIRP_H
#define GD_FFT_CHIRP_H

#include "dsp/fft/chirp/plan.h"

typedef struct gd_chirp gd_chirp;

/* Its scratch is for up to `batch` transforms at a time. */
gpudsp_status
gd_chirp_create(gd_pool* pool, const gd_chirp_plan* plan, int batch, gd_chirp** made);

/* Any count will do. It may work in place. */
gpudsp_status
gd_chirp_forward(const gd_chirp* c, size_t count, const void* in, void* out);

#endif

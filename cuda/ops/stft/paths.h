/* The two ways to run the short-time transform. Each fills in the arguments' tables. */
#ifndef GD_STFT_PATHS_H
#define GD_STFT_PATHS_H

#include "ops/stft/plan.h"

typedef struct gd_stft_cpu gd_stft_cpu;
typedef struct gd_stft_gpu gd_stft_gpu;

/* `window` has the scale in it. The CPU path keeps it. */
gpudsp_status gd_stft_cpu_create(gd_stream* s,
                                 const gd_stft_shape* shape,
                                 gd_reals window,
                                 gd_stft_cpu** made);
gpudsp_status gd_stft_gpu_create(gd_stream* s,
                                 const gd_stft_shape* shape,
                                 const gd_stft_plan* plan,
                                 const gd_program* program,
                                 gd_reals window,
                                 gd_stft_gpu** made);

gpudsp_status gd_stft_cpu_process(const gd_stft_cpu* cpu, gd_stft_arguments a);
gpudsp_status gd_stft_gpu_process(const gd_stft_gpu* gpu, gd_stft_arguments a);

GD_IN_DOUBLE_TOO(gd_stft_cpu_create);
GD_IN_DOUBLE_TOO(gd_stft_cpu_process);

#endif

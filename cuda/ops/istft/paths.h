/* The two ways to run the inverse transform. Each keeps the tail. */
#ifndef GD_ISTFT_PATHS_H
#define GD_ISTFT_PATHS_H

#include "ops/istft/arguments.h"
#include "ops/stft/plan.h"

typedef struct gd_istft_cpu gd_istft_cpu;
typedef struct gd_istft_gpu gd_istft_gpu;

/* As in gd_istft_arguments, in host memory. Each has room for nperseg values. */
typedef struct {
    gd_reals window, squares, gains;
} gd_istft_weights;

/* The CPU path keeps the weights. */
gpudsp_status gd_istft_cpu_create(gd_stream* s,
                                  const gd_stft_shape* shape,
                                  const gd_istft_weights* weights,
                                  gd_istft_cpu** made);
gpudsp_status gd_istft_gpu_create(gd_stream* s,
                                  const gd_stft_shape* shape,
                                  const gd_stft_plan* plan,
                                  const gd_program* program,
                                  const gd_istft_weights* weights,
                                  gd_istft_gpu** made);

/* They need only the arguments before `tables`. */
gpudsp_status gd_istft_cpu_process(const gd_istft_cpu* cpu, gd_istft_arguments a);
gpudsp_status gd_istft_gpu_process(gd_istft_gpu* gpu, gd_istft_arguments a);

GD_IN_DOUBLE_TOO(gd_istft_cpu_create);
GD_IN_DOUBLE_TOO(gd_istft_cpu_process);

#endif

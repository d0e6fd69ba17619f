/* The two ways to run a correlator. */
#ifndef GD_XCORR_PATHS_H
#define GD_XCORR_PATHS_H

#include "ops/xcorr/plan.h"

typedef struct gd_xcorr_cpu gd_xcorr_cpu;
typedef struct gd_xcorr_gpu gd_xcorr_gpu;

gpudsp_status gd_xcorr_cpu_create(gd_pool* pool,
                                  const gd_xcorr_shape* shape,
                                  gd_reals reversed_taps,
                                  gd_xcorr_cpu** made);
gpudsp_status gd_xcorr_gpu_create(gd_pool* pool,
                                  const gd_xcorr_shape* shape,
                                  gd_reals reversed_taps,
                                  const gd_xcorr_plan* plan,
                                  const gd_program* program,
                                  gd_xcorr_gpu** made);

/* A path keeps the open integration's sums. A span of no frames closes it. The span is
 * used up. */
gpudsp_status gd_xcorr_cpu_sum(gd_xcorr_cpu* cpu, gd_xcorr_arguments* span);
gpudsp_status gd_xcorr_gpu_sum(gd_xcorr_gpu* gpu, gd_xcorr_arguments* span);

gpudsp_status gd_xcorr_cpu_keep(gd_xcorr_cpu* cpu, gd_xcorr_keep_arguments* a);
gpudsp_status gd_xcorr_gpu_keep(gd_xcorr_gpu* gpu, gd_xcorr_keep_arguments* a);

GD_IN_DOUBLE_TOO(gd_xcorr_cpu_create);
GD_IN_DOUBLE_TOO(gd_xcorr_cpu_sum);
GD_IN_DOUBLE_TOO(gd_xcorr_cpu_keep);

#endif

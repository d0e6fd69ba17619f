/* The convolver on the CPU and on a GPU. */
#ifndef GD_CONVOLVER_PATHS_H
#define GD_CONVOLVER_PATHS_H

#include "ops/convolver/plan.h"

typedef struct gd_convolver_cpu gd_convolver_cpu;
typedef struct gd_convolver_gpu gd_convolver_gpu;

/* The job that takes a gd_convolution, and sums it directly. */
gd_job gd_convolver_cpu_direct(gpudsp_internal_number number);

gpudsp_status gd_convolver_cpu_create(gd_pool* pool,
                                      const gd_convolver_shape* shape,
                                      const gd_convolver_plan* plan,
                                      gd_convolver_cpu** made);
gpudsp_status gd_convolver_gpu_create(gd_pool* pool,
                                      const gd_convolver_shape* shape,
                                      const gd_convolver_plan* plan,
                                      gd_convolver_gpu** made);

gpudsp_status gd_convolver_gpu_direct(const gd_convolver_gpu* gpu,
                                      const gd_convolution* g,
                                      void* scratch);

/* Unless takes_filter is set, these use the spectra that the last call has left. */
gpudsp_status gd_convolver_cpu_transform(gd_convolver_cpu* cpu,
                                         const gd_transform_arguments* a);
gpudsp_status gd_convolver_gpu_transform(const gd_convolver_gpu* gpu,
                                         const gd_transform_arguments* a);

GD_IN_DOUBLE_TOO(gd_convolver_cpu_create);
GD_IN_DOUBLE_TOO(gd_convolver_cpu_transform);

#endif

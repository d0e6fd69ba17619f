/* The analytic signal on the CPU. */
#ifndef GD_HILBERT_CPU_H
#define GD_HILBERT_CPU_H

#include "device/pool.h"
#include "ops/hilbert/arguments.h"

typedef struct gd_hilbert_cpu gd_hilbert_cpu;

gpudsp_status gd_hilbert_cpu_create(gd_pool* pool,
                                    const gd_hilbert_arguments* shape,
                                    gd_hilbert_cpu** made);
gpudsp_status gd_hilbert_cpu_run(const gd_hilbert_cpu* cpu,
                                 const gd_hilbert_arguments* a);

GD_IN_DOUBLE_TOO(gd_hilbert_cpu_create);
GD_IN_DOUBLE_TOO(gd_hilbert_cpu_run);

#endif

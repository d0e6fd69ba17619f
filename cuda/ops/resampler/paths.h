/*
 * The two ways to run a resampler. Each makes a call's outputs and the next history.
 */
#ifndef GD_RESAMPLER_PATHS_H
#define GD_RESAMPLER_PATHS_H

#include "ops/resampler/arguments.h"
#include "ops/resampler/plan.h"

typedef struct gd_resampler_cpu gd_resampler_cpu;
typedef struct gd_resampler_gpu gd_resampler_gpu;

/* The filter outlives the path. forced_method may be NULL. */
gpudsp_status gd_resampler_cpu_create(gd_pool* pool,
                                      const gd_resampler_filter* filter,
                                      const char* forced_method,
                                      gd_resampler_cpu** made);
gpudsp_status gd_resampler_gpu_create(gd_pool* pool,
                                      gd_pool* setup,
                                      const gd_resampler_filter* filter,
                                      const gd_resampler_plan* plan,
                                      const gd_program* program,
                                      gd_resampler_gpu** made);

const char* gd_resampler_cpu_plan(const gd_resampler_cpu* cpu);

gpudsp_status gd_resampler_cpu_process(gd_resampler_cpu* cpu, gd_resampler_arguments* a);
gpudsp_status gd_resampler_gpu_process(gd_resampler_gpu* gpu, gd_resampler_arguments* a);

GD_IN_DOUBLE_TOO(gd_resampler_cpu_create);
GD_IN_DOUBLE_TOO(gd_resampler_cpu_plan);
GD_IN_DOUBLE_TOO(gd_resampler_cpu_process);

#endif

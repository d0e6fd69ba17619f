/*
 * The two ways to run an arb_resampler. Each makes a run's outputs and the next history.
 */
#ifndef GD_ARB_RESAMPLER_PATHS_H
#define GD_ARB_RESAMPLER_PATHS_H

#include "ops/arb_resampler/plan.h"

typedef struct gd_arb_cpu gd_arb_cpu;
typedef struct gd_arb_gpu gd_arb_gpu;

/* The filter outlives the path. `given` is the config's taps, if it has any. */
gpudsp_status gd_arb_cpu_create(gd_pool* pool,
                                const gd_arb_filter* filter,
                                gd_reals given,
                                gd_arb_cpu** made);
gpudsp_status gd_arb_gpu_create(gd_pool* pool,
                                gd_pool* setup,
                                const gd_arb_filter* filter,
                                gd_reals given,
                                const gd_arb_plan* plan,
                                const gd_program* program,
                                gd_arb_gpu** made);

/* `continues` if the output before the run's first was made here, at the same rate. */
gpudsp_status gd_arb_cpu_process(gd_arb_cpu* cpu, gd_arb_arguments* a, bool continues);
gpudsp_status gd_arb_gpu_process(gd_arb_gpu* gpu, gd_arb_arguments* a);

GD_IN_DOUBLE_TOO(gd_arb_cpu_create);
GD_IN_DOUBLE_TOO(gd_arb_cpu_process);

/* Whether the designed filter works as it does below a rate of 1. */
static inline bool gd_arb_decimates(const gd_arb_arguments* a)
{
    return a->step.whole + (a->step.fraction > 0) > 1;
}

#endif

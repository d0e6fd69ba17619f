/*
 * The two ways to run a synthesizer. Each keeps the frames of the history, while
 * synthesizer.c counts them.
 */
#ifndef GD_SYNTHESIZER_PATHS_H
#define GD_SYNTHESIZER_PATHS_H

#include "ops/synthesizer/plan.h"

typedef struct gd_synthesizer_cpu gd_synthesizer_cpu;
typedef struct gd_synthesizer_gpu gd_synthesizer_gpu;

gpudsp_status gd_synthesizer_cpu_create(gd_pool* pool,
                                        const gd_synthesizer_shape* shape,
                                        gd_reals taps,
                                        gd_synthesizer_cpu** made);
/* `setup` is for what is needed only until this returns. */
gpudsp_status gd_synthesizer_gpu_create(gd_pool* pool,
                                        gd_pool* setup,
                                        const gd_synthesizer_shape* shape,
                                        const gd_synthesizer_plan* plan,
                                        const gd_program* program,
                                        gd_reals taps,
                                        gd_synthesizer_gpu** made);

gpudsp_status gd_synthesizer_cpu_process(gd_synthesizer_cpu* cpu,
                                         const gd_synthesizer_call* call);
gpudsp_status gd_synthesizer_gpu_process(gd_synthesizer_gpu* gpu,
                                         const gd_synthesizer_call* call);

/* Takes over the newest `count` frames of the previous one's history. */
gpudsp_status gd_synthesizer_cpu_take_over(gd_synthesizer_cpu* cpu,
                                           const gd_synthesizer_cpu* previous,
                                           size_t count);
gpudsp_status gd_synthesizer_gpu_take_over(gd_synthesizer_gpu* gpu,
                                           const gd_synthesizer_gpu* previous,
                                           size_t count);

GD_IN_DOUBLE_TOO(gd_synthesizer_cpu_create);
GD_IN_DOUBLE_TOO(gd_synthesizer_cpu_process);
GD_IN_DOUBLE_TOO(gd_synthesizer_cpu_take_over);

#endif

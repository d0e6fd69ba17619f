/*
 * The two ways to run a channelizer. Each keeps the samples of the history, while
 * channelizer.c counts them.
 */
#ifndef GD_CHANNELIZER_PATHS_H
#define GD_CHANNELIZER_PATHS_H

#include "ops/channelizer/plan.h"

typedef struct gd_channelizer_cpu gd_channelizer_cpu;
typedef struct gd_channelizer_gpu gd_channelizer_gpu;

/* `reversed` is the taps, padded with zeros to whole branches and then reversed. */
gpudsp_status gd_channelizer_cpu_create(gd_pool* pool,
                                        const gd_channelizer_shape* shape,
                                        gd_reals reversed,
                                        gd_channelizer_cpu** made);
gpudsp_status gd_channelizer_gpu_create(gd_pool* pool,
                                        gd_pool* setup,
                                        const gd_channelizer_shape* shape,
                                        const gd_channelizer_plan* plan,
                                        const gd_program* program,
                                        gd_reals reversed,
                                        gd_channelizer_gpu** made);

gpudsp_status gd_channelizer_cpu_process(gd_channelizer_cpu* cpu,
                                         const gd_channelizer_call* call);
gpudsp_status gd_channelizer_gpu_process(gd_channelizer_gpu* gpu,
                                         const gd_channelizer_call* call);

/* Takes over the newest `count` samples of the previous one's history. */
gpudsp_status gd_channelizer_cpu_take_over(gd_channelizer_cpu* cpu,
                                           const gd_channelizer_cpu* previous,
                                           size_t count);
gpudsp_status gd_channelizer_gpu_take_over(gd_channelizer_gpu* gpu,
                                           const gd_channelizer_gpu* previous,
                                           size_t count);

GD_IN_DOUBLE_TOO(gd_channelizer_cpu_create);
GD_IN_DOUBLE_TOO(gd_channelizer_cpu_process);
GD_IN_DOUBLE_TOO(gd_channelizer_cpu_take_over);

#endif

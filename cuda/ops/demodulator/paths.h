/* The two ways to run a piece of a demodulator's call. */
#ifndef GD_DEMOD_PATHS_H
#define GD_DEMOD_PATHS_H

#include "ops/demodulator/shape.h"
#include "stream/stream.h"

typedef struct gd_demod_cpu gd_demod_cpu;

gpudsp_status gd_demod_cpu_open(const gd_demod_shape* s,
                                const gd_demod_arguments* lasting,
                                gd_pool* pool,
                                gd_demod_cpu** made);
gpudsp_status gd_demod_cpu_run(const gd_demod_cpu* cpu,
                               gpudsp_queue* queue,
                               const gd_demod_arguments* piece);
GD_IN_DOUBLE_TOO(gd_demod_cpu_open);
GD_IN_DOUBLE_TOO(gd_demod_cpu_run);

typedef struct {
    bool is_unrolled;
    int tile_streams, tile_outputs; /* of a block of `filter` */
    gd_kernel filter, total, track, finish;
    gd_demod_filter_arguments arguments;
} gd_demod_gpu;

gpudsp_status gd_demod_gpu_plan(gd_demod_gpu* gpu,
                                const gd_demod_shape* s,
                                gd_stream* stream,
                                gd_program* program);
gpudsp_status gd_demod_gpu_open(gd_demod_gpu* gpu,
                                const gd_demod_shape* s,
                                gpudsp_queue* queue,
                                const gd_program* program,
                                const void* host_taps);
gpudsp_status gd_demod_gpu_run(gd_demod_gpu* gpu,
                               const gd_demod_shape* s,
                               gpudsp_queue* queue,
                               gd_demod_arguments a);

#endif

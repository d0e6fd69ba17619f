/* The lag correlator's shape, its plan, and the two ways to run it. */
#ifndef GD_LAG_PATHS_H
#define GD_LAG_PATHS_H

#include "base/samples.h"
#include "dsp/fft/layout.h"
#include "ops/lag/arguments.h"

#include <gpudsp/lag_correlator.h>

typedef struct {
    int inputs, length, max_lag;
    int size; /* of the transforms */
    bool in_double;
    gpudsp_sample_type type, output_type;
} gd_lag_shape;

/* A four-step transform is a table, whose columns and then rows are transformed. */
typedef struct {
    bool four_step;
    int batch; /* stretches at a time */
    gd_fft_strip strip;
    gd_fft_layout row;
} gd_lag_plan;

gpudsp_status gd_lag_shape_of(const gpudsp_lag_correlator_config* config,
                              gd_lag_shape* shape);

static inline size_t gd_lag_outputs(const gd_lag_shape* shape)
{
    return (size_t)(shape->inputs - 1) * (2 * (size_t)shape->max_lag + 1);
}

static inline size_t gd_lag_output_bytes(const gd_lag_shape* shape)
{
    return gd_lag_outputs(shape) * gpudsp_internal_sample_bytes(shape->output_type);
}

/* The kernel `multiply` gives each thread 16 points of a row. */
static inline int gd_lag_rows_in_block(const gd_lag_plan* plan)
{
    return 16 * gd_lag_threads / plan->row.size;
}

static inline int gd_lag_row_shared_bytes(const gd_lag_plan* plan)
{
    return gd_fft_point_bytes(&plan->row) * gd_lag_rows_in_block(plan) * plan->row.pitch;
}

gpudsp_status gd_lag_choose_plan(const gd_lag_shape* shape,
                                 const gpudsp_internal_limits* limits,
                                 const char* forced_method,
                                 gd_lag_plan* plan);
void gd_lag_program(const gd_lag_shape* shape,
                    const gd_lag_plan* plan,
                    gd_program* program);
void gd_lag_describe(const gd_lag_shape* shape,
                     const gd_lag_plan* plan,
                     char* text,
                     size_t capacity);

typedef struct gd_lag_cpu gd_lag_cpu;
typedef struct gd_lag_gpu gd_lag_gpu;

gpudsp_status
gd_lag_cpu_create(gd_pool* pool, const gd_lag_shape* shape, gd_lag_cpu** made);
gpudsp_status gd_lag_gpu_create(gd_pool* pool,
                                const gd_lag_shape* shape,
                                const gd_lag_plan* plan,
                                const gd_program* program,
                                gd_lag_gpu** made);

/* The arguments are used up. */
gpudsp_status gd_lag_cpu_run(gd_lag_cpu* cpu, gd_lag_arguments* a, size_t n_stretches);
gpudsp_status gd_lag_gpu_run(gd_lag_gpu* gpu, gd_lag_arguments* a, size_t n_stretches);

GD_IN_DOUBLE_TOO(gd_lag_cpu_create);
GD_IN_DOUBLE_TOO(gd_lag_cpu_run);

#endif

/* A lag correlator's shape and plan, as kernel constants and in words. */
#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "ops/lag/paths.h"

#include <stdio.h>
#include <string.h>

enum { least_column = 32 };

gpudsp_status gd_lag_shape_of(const gpudsp_lag_correlator_config* config,
                              gd_lag_shape* shape)
{
    GD_TRY(gd_check_streams(config->input_type, 1, 1, GPUDSP_SEQUENTIAL));
    GD_TRY(gd_check_ninputs(config->ninputs, gd_lag_max_inputs));
    const uint32_t most = (1U << 28) / config->ninputs;
    if (config->length < 1 || config->length > most)
        return GD_REFUSE("length is %u; use 1 to %u", config->length, most);
    if (config->max_lag >= config->length)
        return GD_REFUSE("max_lag is %u; use less than the length, %u",
                         config->max_lag,
                         config->length);
    *shape = (gd_lag_shape){ .inputs = (int)config->ninputs,
                             .length = (int)config->length,
                             .max_lag = (int)config->max_lag,
                             .size = 1,
                             .type = config->input_type };
    GD_TRY(gd_measurement_type_of(
        shape->type, config->output_type, true, &shape->output_type));
    shape->in_double = gd_in_double(shape->type, shape->output_type);
    while (shape->size < shape->length + shape->max_lag)
        shape->size *= 2;
    return GPUDSP_OK;
}

/* Rows have radix 16 at both ends, so that a product stays in its thread's registers. */
static bool plan_four_step(const gd_lag_shape* shape,
                           const gpudsp_internal_limits* limits,
                           gd_lag_plan* plan)
{
    const int row = shape->size >= 1 << 18 ? 4096 : 256, column = shape->size / row;
    if (column < least_column || column > 4096)
        return false;
    gd_fft_factor(row, shape->in_double, &plan->row);
    gd_fft_pad(&plan->row, 1, row + row / 8);
    return gd_lag_row_shared_bytes(plan) < limits->shared_bytes_per_block &&
           gd_fft_plan_strip(column,
                             shape->in_double,
                             row,
                             limits->shared_bytes_per_block,
                             &plan->strip);
}

gpudsp_status gd_lag_choose_plan(const gd_lag_shape* shape,
                                 const gpudsp_internal_limits* limits,
                                 const char* forced_method,
                                 gd_lag_plan* plan)
{
    *plan = (gd_lag_plan){ 0 };
    const bool wants_cufft = forced_method && strcmp(forced_method, "cufft") == 0;
    plan->four_step = !wants_cufft && plan_four_step(shape, limits, plan);
    if (forced_method && !wants_cufft && !plan->four_step)
        return GD_REFUSE("this card cannot run this shape by the method '%s'",
                         forced_method);
    /* cuFFT transforms its whole buffer even for a short call, so it gets a small one. */
    const int points = plan->four_step ? 1 << 22 : 1 << 19;
    plan->batch = GD_MAX(points / shape->size / shape->inputs, 1);
    return GPUDSP_OK;
}

void gd_lag_program(const gd_lag_shape* shape,
                    const gd_lag_plan* plan,
                    gd_program* program)
{
    const gd_constant constants[] = {
        { "INPUTS", shape->inputs },
        { "LENGTH", shape->length },
        { "MAX_LAG", shape->max_lag },
        { "SIZE", shape->size },
    };
    *program = (gd_program){ .path = plan->four_step ? "ops/lag/four_step.cu"
                                                     : "ops/lag/around_cufft.cu" };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(shape->type));
    if (!plan->four_step)
        return;
    gd_fft_define_strip(program, &plan->strip);
    gd_fft_define_as(program, "ROW_LAYOUT", &plan->row);
}

void gd_lag_describe(const gd_lag_shape* shape,
                     const gd_lag_plan* plan,
                     char* text,
                     size_t capacity)
{
    if (plan->four_step)
        snprintf(text,
                 capacity,
                 "four_step: %d x %d points, %d columns a block",
                 plan->strip.fft.size,
                 plan->row.size,
                 plan->strip.columns);
    else
        snprintf(text, capacity, "cufft: %d points", shape->size);
}

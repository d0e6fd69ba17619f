/* A plan as kernel constants, and in words. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/welch/plan.h"

#include <stdio.h>

const char* const gd_welch_method_names[] = {
    "fused", "cluster", "split", "cufft", "lag"
};

void gd_welch_program(const gd_welch_shape* shape,
                      const gd_welch_plan* plan,
                      gd_program* program)
{
    static const char* const paths[] = {
        [gd_welch_fused] = "ops/welch/fused.cu",
        [gd_welch_cluster] = "ops/welch/cluster.cu",
        [gd_welch_split] = "ops/welch/split.cu",
        [gd_welch_cufft] = "ops/welch/around_cufft.cu",
        [gd_welch_lag] = "ops/welch/lag.cu",
    };
    const gd_constant constants[] = {
        { "NPERSEG", shape->nperseg },
        { "STEP", shape->step },
        { "NFFT", shape->nfft },
        { "BINS", shape->bins },
        { "MODE_NUMBER", (int)shape->mode },
        { "RESULT_NUMBER", (int)shape->result },
        { "DETREND", (int)shape->detrend },
        { "WINDOW_PARTS", (int)gd_welch_window_parts(shape) },
        { "DB", shape->db },
        { "SHIFT", shape->shift },
        { "ONE_SIDED", shape->one_sided },
        { "SIZE", plan->size },
        { "COUNT", plan->count },
        { "RESIDUES", plan->residues },
        { "KEPT_RESIDUES", plan->kept_residues },
        { "ROW_PITCH", plan->row_pitch },
        { "PAIRED", plan->paired },
        { "THREADS", plan->threads },
        { "MIN_BLOCKS", plan->min_blocks },
        { "STAGE_POINTS", plan->stage_points },
        { "FINISH_THREADS", gd_welch_finish_threads },
        { "STAGING_THREADS", gd_welch_staging_threads },
        { "WIDEN_THREADS", gd_welch_widen_threads },
        { "CHAINS", plan->chains },
        { "TREND_PARTS", GD_MAX(plan->trend_parts, 1) },
        { "TREND_SPACING", plan->trend_spacing },
        { "LOBE", plan->lobe_bins },
        { "REST_PARTS", plan->rest_parts },
        { "MAX_RUN", gd_welch_max_float_run },
        { "JOINS_TRENDS", plan->joins_trends },
        { "WIDENS", plan->method == gd_welch_lag },
    };
    *program = (gd_program){ .path = paths[plan->method] };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_define_streams(program, &shape->streams);
    gd_define(program,
              "PARTIAL_FORMAT",
              "%s",
              plan->method == gd_welch_lag ? "double" : "real");
    gd_define(
        program, "OUTPUT_PART", "%s", gd_welch_gives_doubles(shape) ? "double" : "float");
    if (plan->fft.size > 0)
        gd_fft_define(program, &plan->fft);
    if (plan->method != gd_welch_split)
        return;
    gd_fft_define_strip(program, &plan->strip);
    gd_define(program, "COLUMN_PASSES", "%d", plan->strip.fft.passes);
    gd_define(program, "COLUMN_BLOCKS", "%d", plan->strip_blocks);
}

void gd_welch_describe(const gd_welch_plan* plan, char* text, size_t capacity)
{
    const char* note = plan->lobe_bins ? ", no pass for the mean" : "";
    if (plan->method == gd_welch_cufft)
        snprintf(text, capacity, "cufft: %d transforms at a time", plan->staged);
    else
        snprintf(text,
                 capacity,
                 "%s: %d x %d points, %d threads, %d KiB shared%s",
                 gd_welch_method_names[plan->method],
                 GD_MAX(plan->count, plan->residues),
                 plan->size,
                 plan->threads,
                 GD_DIVIDE_UP(plan->shared_bytes, 1024),
                 note);
}

/* A plan as kernel constants, and in words. */
#include "base/error.h"
#include "base/integers.h"
#include "internal/xcorr.h"
#include "ops/xcorr/plan.h"

#include <stdio.h>

const char* const gd_xcorr_method_names[] = { "fused", "spectra", "cufft", "x_engine" };

void gd_xcorr_program(const gd_xcorr_shape* shape,
                      const gd_xcorr_plan* plan,
                      gd_program* program)
{
    static const char* const paths[] = {
        [gd_xcorr_fused] = "ops/xcorr/fused.cu",
        [gd_xcorr_spectra] = "ops/xcorr/spectra.cu",
        [gd_xcorr_cufft] = "ops/xcorr/around_cufft.cu",
        [gd_xcorr_x_engine] = "ops/xcorr/x_engine.cu",
    };
    const gd_constant constants[] = {
        { "INPUTS", shape->inputs },
        { "CHANNELS", shape->channels },
        { "BINS", shape->bins },
        { "BRANCH_TAPS", shape->branch_taps },
        { "CHANNELIZED", shape->channelized },
        { "ONE_SIDED", shape->one_sided },
        { "REMOVE_DC", shape->remove_dc },
        { "CONTINUUM", shape->continuum },
        { "NORMALIZE", shape->normalize },
        { "SHIFT", shape->shift },
        { "ROW_PITCH", plan->row_pitch },
        { "RESIDUES", plan->residues },
        { "FILTER_UNROLL", plan->filter_unroll },
        { "TENSOR_CORES", plan->on_tensor_cores },
        { "X_STAGES", plan->x_stages },
        { "RUN", plan->run },
        { "SHORT_RUN", plan->short_run },
        { "GROUPS", plan->groups },
        { "THREADS", plan->threads },
        { "MIN_BLOCKS", plan->min_blocks },
        { "X_THREADS", plan->x_threads },
        { "X_MIN_BLOCKS", plan->x_min_blocks },
        { "X_BINS", plan->x_bins },
        { "X_FRAMES", plan->x_frames },
        { "PLAIN_THREADS", gd_xcorr_plain_threads },
    };
    *program = (gd_program){ .path = paths[plan->method] };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(shape->type));
    if (plan->fft.size > 0)
        gd_fft_define(program, &plan->fft);
    if (plan->method == gd_xcorr_spectra)
        gd_define(program,
                  "DIRECT_STORE",
                  "%d",
                  !shape->one_sided && gd_fft_stores_directly(&plan->fft));
}

void gd_xcorr_describe(const gd_xcorr_plan* plan, char* text, size_t capacity)
{
    const char* name = gd_xcorr_method_names[plan->method];
    if (plan->method == gd_xcorr_cufft)
        snprintf(text, capacity, "%s: %d frames at a time", name, plan->piece_frames);
    else if (plan->method == gd_xcorr_x_engine)
        snprintf(text,
                 capacity,
                 "%s: %d threads, %d KiB shared",
                 name,
                 plan->x_threads,
                 GD_DIVIDE_UP(plan->x_shared_bytes, 1024));
    else
        snprintf(text,
                 capacity,
                 "%s: tiles of %d frames, %d threads, %d KiB shared",
                 name,
                 plan->run * plan->groups,
                 plan->threads,
                 GD_DIVIDE_UP(plan->shared_bytes, 1024));
}

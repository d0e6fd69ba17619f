/* A plan as kernel constants, and in words. */
#include "base/integers.h"
#include "ops/synthesizer/plan.h"

#include <stdio.h>

const char* const gd_synthesizer_method_names[] = {
    "tiled", "sliding", "split", "cufft"
};

void gd_synthesizer_program(const gd_synthesizer_shape* shape,
                            const gd_synthesizer_plan* plan,
                            gd_program* program)
{
    static const char* const paths[] = {
        [gd_synthesizer_tiled] = "ops/synthesizer/tiled.cu",
        [gd_synthesizer_sliding] = "ops/synthesizer/sliding.cu",
        [gd_synthesizer_split] = "ops/synthesizer/split.cu",
        [gd_synthesizer_cufft] = "ops/synthesizer/split.cu",
    };
    *program = (gd_program){ .path = paths[plan->method] };
    const gd_constant constants[] = {
        { "CHANNELS", shape->channels },
        { "HOP", shape->hop },
        { "DEPTH", shape->depth },
        { "INTERLEAVE", shape->interleaved ? shape->batch : 1 },
        { "PERIOD", plan->period },
        { "RUN", plan->run },
        { "STRIDE", plan->stride },
        { "CHUNK", plan->chunk },
        { "CHUNKS", plan->chunks },
        { "GROUPS", plan->groups },
        { "COLUMNS", plan->columns },
        { "STREAMS", plan->streams },
        { "THREADS", plan->threads },
        { "MIN_BLOCKS", plan->min_blocks },
    };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(shape->input_type));
    gd_define(program, "TAP_FORMAT", "%s", shape->complex_taps ? "complex" : "real");
    if (plan->method != gd_synthesizer_cufft)
        gd_fft_define(program, &plan->fft);
}

void gd_synthesizer_describe(const gd_synthesizer_plan* plan, char* text, size_t capacity)
{
    const char* name = gd_synthesizer_method_names[plan->method];
    if (plan->scratch_frames)
        snprintf(text,
                 capacity,
                 "%s: runs of %d, pieces of %d frames",
                 name,
                 plan->run,
                 plan->scratch_frames);
    else
        snprintf(text,
                 capacity,
                 "fused %s: runs of %d, %d threads, %d KiB shared",
                 name,
                 plan->run,
                 plan->threads,
                 (plan->shared_bytes + 1023) / 1024);
}

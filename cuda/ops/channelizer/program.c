/* A plan as kernel constants, and in words. */
#include "base/error.h"
#include "ops/channelizer/plan.h"

#include <stdio.h>

const char* const gd_channelizer_method_names[] = {
    "staged", "sliding", "tiled", "split", "cufft"
};

void gd_channelizer_program(const gd_channelizer_shape* shape,
                            const gd_channelizer_plan* plan,
                            gd_program* program)
{
    static const char* const paths[] = {
        [gd_channelizer_sliding] = "ops/channelizer/sliding.cu",
        [gd_channelizer_staged] = "ops/channelizer/tiled.cu",
        [gd_channelizer_tiled] = "ops/channelizer/tiled.cu",
        [gd_channelizer_split] = "ops/channelizer/split.cu",
        [gd_channelizer_cufft] = "ops/channelizer/around_cufft.cu",
    };
    *program = (gd_program){ .path = paths[plan->method] };
    gd_define(program, "CHANNELS", "%d", shape->channels);
    gd_define(program, "DECIMATION", "%d", shape->decimation);
    gd_define(program, "BRANCH_TAPS", "%d", shape->branch_taps);
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(shape->input_type));
    gd_define(program, "TAP_FORMAT", "%s", shape->complex_taps ? "complex" : "real");
    gd_define(program, "INTERLEAVE", "%d", shape->interleaved ? shape->batch : 1);
    gd_define(program, "RUN", "%d", plan->run);
    gd_define(program, "STEP", "%d", plan->step);
    gd_define(program, "FRAMES_PER_FFT", "%d", plan->frames_per_fft);
    gd_define(program, "CHUNK", "%d", plan->chunk);
    gd_define(program, "STREAMS", "%d", plan->streams);
    gd_define(program, "THREADS", "%d", plan->threads);
    gd_define(program, "MIN_BLOCKS", "%d", plan->min_blocks);
    gd_define(program, "GROUPS", "%d", plan->groups);
    gd_define(program, "TAP_WIDTH", "%d", plan->taps_by_strip ? plan->width : 1);
    gd_define(program, "TAP_LANES", "%d", plan->taps_by_strip ? plan->lanes : 1);
    if (plan->width) {
        gd_define(program, "LANES", "%d", plan->lanes);
        gd_define(program, "BAND", "%d", plan->band);
    }
    if (plan->method == gd_channelizer_cufft)
        return;
    if (plan->method == gd_channelizer_split) {
        gd_fft_define_strip(program, &plan->second);
        gd_define(program, "COLUMN_BLOCKS", "%d", plan->second_blocks);
    }
    gd_define(program, "PREFETCH", "%d", plan->prefetch);
    gd_define(program, "STAGED", "%d", plan->method == gd_channelizer_staged);
    gd_define(program,
              "DIRECT_STORE",
              "%d",
              plan->frames_per_fft == 1 && gd_fft_stores_directly(&plan->fft));
    gd_fft_define(program, &plan->fft);
}

void gd_channelizer_describe(const gd_channelizer_plan* plan, char* text, size_t capacity)
{
    if (plan->method == gd_channelizer_cufft) {
        snprintf(text,
                 capacity,
                 "cufft: runs of %d, pieces of %d frames",
                 plan->run,
                 plan->scratch_frames);
        return;
    }
    if (plan->method == gd_channelizer_split) {
        snprintf(text,
                 capacity,
                 "split: runs of %d, FFT %d in strips of %d, then %d in strips of %d",
                 plan->run,
                 plan->fft.size,
                 plan->lanes,
                 plan->second.fft.size,
                 plan->second.columns);
        return;
    }
    char radices[gd_fft_max_passes * 4] = "";
    for (int i = 0, used = 0; i < plan->fft.passes; i++)
        used += snprintf(radices + used,
                         sizeof radices - (size_t)used,
                         "%s%d",
                         i ? "x" : "",
                         plan->fft.radix[i]);
    snprintf(text,
             capacity,
             "fused %s: runs of %d, FFT %s, %d threads, %d KiB shared",
             gd_channelizer_method_names[plan->method],
             plan->run,
             radices,
             plan->threads,
             (plan->shared_bytes + 1023) / 1024);
}

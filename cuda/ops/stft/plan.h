/* How a GPU runs the short-time transform, or its inverse. */
#ifndef GD_STFT_PLAN_H
#define GD_STFT_PLAN_H

#include "dsp/fft/layout.h"
#include "dsp/fft/library.h"
#include "ops/stft/arguments.h"
#include "ops/stft/shape.h"
#include "stream/stream.h"

enum { gd_stft_plain_threads = 256 }; /* in a block of any kernel but the fused ones */

typedef struct {
    bool is_fused; /* or else it goes through cuFFT */
    int count;     /* of the transforms in a block, or in cuFFT's batch */
    int threads, shared_bytes;
    gd_fft_layout fft;
    /* To find a segment's trend, so many teams of so many lanes share it. */
    int trend_teams, trend_lanes;
    int stage_points; /* that a thread writes for cuFFT */
} gd_stft_plan;

/* A gd_operation's `plan`. */
gpudsp_status gd_stft_choose_plan(gd_stream* s,
                                  const gd_stft_shape* shape,
                                  gd_stft_plan* plan,
                                  gd_program* program);

/* Makes what the plan's transforms need. `fft` is left alone if it is fused. */
gpudsp_status gd_stft_open_transforms(gd_stream* s,
                                      const gd_stft_shape* shape,
                                      const gd_stft_plan* plan,
                                      gd_stft_tables* tables,
                                      gd_gpu_fft** fft);

/* The entry "fused" gets the plan's threads and shared memory. */
gpudsp_status gd_stft_load_kernel(gd_stream* s,
                                  const gd_stft_plan* plan,
                                  const gd_program* program,
                                  const char* entry,
                                  gd_kernel* kernel);

#endif

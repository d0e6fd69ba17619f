/*
 * Tuners with given taps: each mixes the input down, and a resampler filters them all.
 * That is the defining sum for any taps. Fast convolution would be too only if every
 * tuner read every bin, which costs as much.
 */
#ifndef GD_TUNER_MIXER_H
#define GD_TUNER_MIXER_H

#include "ops/tuner/shape.h"
#include "stream/stream.h"

typedef struct {
    gd_stream* filter;
    void *mixed, *filtered;
    size_t most_samples; /* in a piece */
} gd_mixer;

/* These use the stream's queue, pool and kernels. */
void gd_mixer_program(const gd_streams* streams, gd_program* program);
gpudsp_status gd_mixer_open(gd_stream* s,
                            const gd_tuner_shape* shape,
                            const gpudsp_tuner_config* config,
                            const gd_program* program,
                            gd_mixer* mixer);

/* `call` has the input, the oscillators, the output and its pitches. */
gpudsp_status gd_mixer_process(gd_stream* s,
                               const gd_tuner_shape* shape,
                               const gd_mixer* mixer,
                               const gd_mixer_arguments* call);

/* What stands for mixer.cu's kernels on the CPU. */
typedef struct {
    gd_mixer_arguments a;
    gd_streams streams;
    gpudsp_sample_type output_type;
} gd_mixer_job;

void gd_mix_on_cpu(const void* job);
void gd_arrange_on_cpu(const void* job);
GD_IN_DOUBLE_TOO(gd_mix_on_cpu);
GD_IN_DOUBLE_TOO(gd_arrange_on_cpu);

#endif

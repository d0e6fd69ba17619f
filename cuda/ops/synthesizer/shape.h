/* A checked configuration, and one call, as the CPU and GPU paths see them. */
#ifndef GD_SYNTHESIZER_SHAPE_H
#define GD_SYNTHESIZER_SHAPE_H

#include "base/samples.h"
#include "ops/synthesizer/design.h"

#include <gpudsp/synthesizer.h>

typedef struct {
    int channels;
    int hop;   /* the interpolation: outputs from one frame to the next */
    int depth; /* frames that reach an output, which is the taps in whole hops */
    int batch;
    bool interleaved;
    bool complex_taps;
    bool in_double;
    gpudsp_sample_type input_type, output_type;
    size_t n_taps;
} gd_synthesizer_shape;

/* frames.cuh has the sum that these enter. */
typedef struct {
    const void* in;
    void* out;
    unsigned long long* clipped;
    size_t n_frames;
    size_t out_pitch; /* samples from one stream's output to the next's */
    int rotation;     /* the column that the call's first output is made from */
    int n_history;    /* frames before this call that are known */
} gd_synthesizer_call;

/* Checks every field. With no taps given, it also finds the design. */
gpudsp_status gd_synthesizer_shape_of(const gpudsp_synthesizer_config* config,
                                      gd_synthesizer_shape* shape,
                                      gd_synthesis_filter* design);

#endif

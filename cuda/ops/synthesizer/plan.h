/* Chooses the kernels and their launch sizes for a shape and a card. Needs no GPU. */
#ifndef GD_SYNTHESIZER_PLAN_H
#define GD_SYNTHESIZER_PLAN_H

#include "dsp/fft/layout.h"
#include "ops/synthesizer/shape.h"

typedef enum {
    gd_synthesizer_tiled,   /* tiled.cu */
    gd_synthesizer_sliding, /* sliding.cu */
    gd_synthesizer_split,   /* split.cu, with our FFT */
    gd_synthesizer_cufft    /* split.cu, with cuFFT */
} gd_synthesizer_method;

typedef struct {
    gd_synthesizer_method method;
    int period; /* frames after which a column has the same taps again */
    int run;    /* periods that a thread filters at a time */
    int stride; /* split and cufft: frames from a run to the next, or 0: see split.cu */
    int chunk, chunks; /* filter.cuh: the taps that a thread holds, and how many times */
    int groups;        /* a block's runs of a column, or its transforms */
    int columns;       /* sliding: of each thread */
    int streams;       /* interleaved streams that share a warp */
    int threads;
    int min_blocks; /* on each SM, which caps the registers */
    int shared_bytes;
    int scratch_frames; /* split and cufft */
    gd_fft_layout fft;
} gd_synthesizer_plan;

/* The frames before its own that filter.cuh reads for an output. */
static inline int gd_synthesizer_halo(const gd_synthesizer_plan* plan)
{
    return plan->chunks * plan->chunk * plan->period - 1;
}

/* split and cufft: the frames whose outputs are a whole row of runs. */
static inline int gd_synthesizer_granule(const gd_synthesizer_plan* plan)
{
    return plan->stride ? plan->stride : plan->run * plan->period;
}

/* forced_method may be NULL, and then there is always a plan. */
gpudsp_status gd_synthesizer_choose_plan(const gd_synthesizer_shape* shape,
                                         const gpudsp_internal_limits* limits,
                                         const char* forced_method,
                                         gd_synthesizer_plan* plan);

void gd_synthesizer_program(const gd_synthesizer_shape* shape,
                            const gd_synthesizer_plan* plan,
                            gd_program* program);

void gd_synthesizer_describe(const gd_synthesizer_plan* plan,
                             char* text,
                             size_t capacity);

/* Indexed by gd_synthesizer_method. */
extern const char* const gd_synthesizer_method_names[4];

#endif

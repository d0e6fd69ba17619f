/* Chooses a kernel and its launch sizes for a shape and a card. Needs no GPU. */
#ifndef GD_CHANNELIZER_PLAN_H
#define GD_CHANNELIZER_PLAN_H

#include "dsp/fft/layout.h"
#include "internal/stream.h"
#include "ops/channelizer/shape.h"

/* In the order in which they are tried. */
typedef enum {
    gd_channelizer_staged,  /* tiled.cu, reading through shared memory */
    gd_channelizer_sliding, /* sliding.cu */
    gd_channelizer_tiled,   /* tiled.cu */
    gd_channelizer_split,   /* split.cu */
    gd_channelizer_cufft    /* around_cufft.cu */
} gd_channelizer_method;

typedef struct {
    gd_channelizer_method method;
    int run;            /* frames that a thread filters with one window of samples */
    int step;           /* from one of those frames to the next */
    int period;         /* frames this many apart use the same taps */
    int chunk;          /* taps that a thread takes at a time */
    int groups;         /* runs in a tile */
    int streams;        /* interleaved streams that share a block */
    int frames_per_fft; /* 2 when they are real */
    int threads;
    bool prefetch;  /* tiled and split: prefetch a later block's input into L2 */
    int min_blocks; /* on each SM, which caps the registers */
    int shared_bytes;
    gd_fft_layout fft; /* the one beside the filter */

    /* Plans that are not fused cut a frame's `width` columns into strips: see pieces.cuh.
     */
    int width, lanes, band;
    bool taps_by_strip;  /* split: each strip's taps are stored together */
    int scratch_frames;  /* 0 if frames always wait in the output */
    gd_fft_strip second; /* split: the FFT's second level */
    int second_blocks;
} gd_channelizer_plan;

static inline int gd_channelizer_tile_frames(const gd_channelizer_plan* plan)
{
    return plan->run * plan->step * plan->groups;
}

/* Unless the options force a method, there is always a plan. */
gpudsp_status gd_channelizer_choose_plan(const gd_channelizer_shape* shape,
                                         const gpudsp_internal_options* options,
                                         gd_channelizer_plan* plan);

void gd_channelizer_program(const gd_channelizer_shape* shape,
                            const gd_channelizer_plan* plan,
                            gd_program* program);

void gd_channelizer_describe(const gd_channelizer_plan* plan,
                             char* text,
                             size_t capacity);

/* Indexed by gd_channelizer_method. */
extern const char* const gd_channelizer_method_names[5];

#endif

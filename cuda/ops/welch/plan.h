/* Chooses kernels and their launch sizes for a shape and a card. Needs no GPU. */
#ifndef GD_WELCH_PLAN_H
#define GD_WELCH_PLAN_H

#include "dsp/fft/layout.h"
#include "internal/welch.h"
#include "ops/welch/shape.h"

typedef enum {
    gd_welch_fused,   /* fused.cu */
    gd_welch_cluster, /* cluster.cu */
    gd_welch_split,   /* split.cu */
    gd_welch_cufft,   /* around_cufft.cu */
    gd_welch_lag      /* lag.cu */
} gd_welch_method;

enum {
    gd_welch_finish_threads = 512,
    gd_welch_staging_threads = 256,
    gd_welch_widen_threads = 128
};

typedef struct {
    gd_welch_method method;
    int size;     /* of the transforms on chip */
    int count;    /* of those that a block takes at once */
    int residues; /* cluster and split: nfft / size; otherwise 1 */
    int chains;   /* lag: bins that a thread widens at once */
    bool paired;  /* two real segments share a transform */
    int threads, min_blocks, shared_bytes;
    int max_run;       /* segments in a unit */
    int staged;        /* split and cufft: transforms in the scratch */
    int stage_points;  /* that a thread stages, or sends, at once */
    int trend_parts;   /* warps that share the sums for a staged segment's trend */
    bool joins_trends; /* a kernel of its own adds those up */
    double cycles;     /* of one SM, for a segment */
    gd_fft_layout fft;
    gd_fft_strip strip; /* split: for more residues than a thread holds */
} gd_welch_plan;

/* forced_method may be NULL, and then there is always a plan. */
gpudsp_status gd_welch_choose_plan(const gd_welch_shape* shape,
                                   const gpudsp_internal_limits* limits,
                                   const char* forced_method,
                                   gd_welch_plan* plan);

void gd_welch_program(const gd_welch_shape* shape,
                      const gd_welch_plan* plan,
                      gd_program* program);

void gd_welch_describe(const gd_welch_plan* plan, char* text, size_t capacity);

/* Indexed by gd_welch_method. */
extern const char* const gd_welch_method_names[5];

#endif

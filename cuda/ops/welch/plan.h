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
    gd_welch_max_float_run = 64, /* a float sum of so many equal terms is good to 1e-6 */
    gd_welch_finish_threads = 512,
    gd_welch_staging_threads = 256,
    gd_welch_widen_threads = 128
};

typedef struct {
    gd_welch_method method;
    int size;          /* of the transforms on chip */
    int count;         /* of those that a block takes at once */
    int residues;      /* cluster and split: nfft / size; otherwise 1 */
    int kept_residues; /* those that are made; real input needs about half */
    int row_pitch;     /* split and cufft: points in the scratch, for each of those */
    int chains;        /* lag: bins that a thread widens at once */
    bool paired;       /* two real segments share a transform */
    int threads, min_blocks, shared_bytes;
    int max_run;               /* segments in a unit */
    int staged;                /* split and cufft: transforms in the scratch */
    int max_slice;             /* and the segments of one unit that are there at once */
    int stage_points;          /* cufft: that a thread stages */
    int trend_parts;           /* warps that share the sums for a segment's trend, or 0 */
    int trend_spacing;         /* they read a warp's width of every so many samples */
    bool joins_trends;         /* a kernel of its own adds those up */
    int lobe_bins, rest_parts; /* as in trends.cuh; 0 unless the mean is guessed */
    double cycles;             /* of one SM, for a segment */
    gd_fft_layout fft;
    gd_fft_strip strip; /* split: the columns that a block stages */
    int strip_blocks;   /* of those, on an SM */
} gd_welch_plan;

/* Segments in a transform. */
static inline int gd_welch_at_once(const gd_welch_plan* plan)
{
    return plan->paired ? 2 : 1;
}

/* lobe_bins is the window's. With a NULL forced_method, there is always a plan. */
gpudsp_status gd_welch_choose_plan(const gd_welch_shape* shape,
                                   int lobe_bins,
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

/* A Welch plan on a GPU: gpu_memory.c makes it, and gpu.c runs it. */
#ifndef GD_WELCH_GPU_H
#define GD_WELCH_GPU_H

#include "dsp/fft/library.h"
#include "ops/welch/arguments.h"
#include "ops/welch/paths.h"

struct gd_welch_gpu {
    gpudsp_queue* queue;
    gd_welch_shape shape;
    gd_welch_plan plan;
    gd_kernel sum_trends, join_trends, stage, sum_units, mend_lobes, finish, widen;
    gd_gpu_fft* cufft;

    int64_t max_rows;         /* of partial sums, for each stream */
    size_t row_bytes;         /* of all the streams */
    int64_t open_row;         /* median: where the open average's rows start */
    int64_t wave_units;       /* units that the card runs at once */
    gd_welch_arguments fixed; /* what every launch is given; it owns the memory */
    size_t scratch_bytes;
};

static inline int gd_welch_summed_bins(const gd_welch_gpu* gpu)
{
    return gpu->plan.method == gd_welch_lag ? gpu->plan.size : gpu->shape.bins;
}

#endif

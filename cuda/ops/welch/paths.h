/* The two ways to run Welch's method. */
#ifndef GD_WELCH_PATHS_H
#define GD_WELCH_PATHS_H

#include "ops/welch/plan.h"

typedef struct gd_welch_cpu gd_welch_cpu;
typedef struct gd_welch_gpu gd_welch_gpu;

/* A path keeps the open average's sums, and also leaves the next history. */
typedef struct {
    gd_input x, y;
    void* out;
    size_t out_pitch;     /* spectra from one stream's output to the next's */
    int64_t first_sample; /* of the first segment */
    int64_t n_segments;
    int64_t pending;    /* segments in the open average */
    int64_t due;        /* segments until the first spectrum; with 0, a flush */
    double scale;       /* of a median, this has the correction of its bias */
    double independent; /* kurtosis: what a spectrum's segments are worth; NaN for one */
    bool has_state;     /* false if no segment has come since the reset */
} gd_welch_call;

/*
 * For the kurtosis of real input: the d of Nita and Gary, for bins 0 to nfft / 2. It is
 * 1/2 at both ends, where a bin is real, and rises to 1 over the window's main lobe.
 * It is host memory of the pool's, and has no data for any other shape.
 */
gpudsp_status gd_welch_gamma_shapes(gd_pool* pool,
                                    const gd_welch_shape* shape,
                                    const gd_welch_weights* weights,
                                    gd_reals* made);

/* The weights outlive the path. */
gpudsp_status gd_welch_cpu_create(gd_pool* pool,
                                  const gd_welch_shape* shape,
                                  const gd_welch_weights* weights,
                                  gd_welch_cpu** made);
gpudsp_status gd_welch_gpu_create(gd_pool* pool,
                                  const gd_welch_shape* shape,
                                  const gd_welch_weights* weights,
                                  const gd_welch_plan* plan,
                                  const gd_program* program,
                                  gd_welch_gpu** made);

gpudsp_status gd_welch_cpu_process(gd_welch_cpu* cpu, const gd_welch_call* call);
gpudsp_status gd_welch_gpu_process(gd_welch_gpu* gpu, const gd_welch_call* call);

GD_IN_DOUBLE_TOO(gd_welch_gamma_shapes);
GD_IN_DOUBLE_TOO(gd_welch_cpu_create);
GD_IN_DOUBLE_TOO(gd_welch_cpu_process);

size_t gd_welch_gpu_scratch_bytes(const gd_welch_gpu* gpu);

#endif

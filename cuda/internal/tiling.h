/* The model by which the resampler chooses a tiling, for the program that fits it. */
#ifndef GPUDSP_INTERNAL_TILING_H
#define GPUDSP_INTERNAL_TILING_H

#include "internal/device.h"

#include <gpudsp/resampler.h>

/*
 * The choices from which a whole tiling follows; ops/resampler/tiling.h explains them.
 * The method "tiled:2,6,5,13,1,64,64" forces these, in this order.
 */
typedef struct {
    int outputs, rows, columns, run, runs, max_splits, max_threads;
} gpudsp_internal_tiling;

/* ops/resampler/tiling_cost.c shows where each one enters. */
typedef struct {
    double issue_product, issue_access, issue_copy, issue_pass, issue_split, issue_store;
    double shared_word, shared_copy;
    double l2_bytes, memory_bytes;
    double wait_warps, wait_blocks, wait_pass, wait_l1;
} gpudsp_internal_tiling_weights;

/* Those that plans use. */
GPUDSP_EXPORT const gpudsp_internal_tiling_weights* gpudsp_internal_tiling_shipped(void);

/* The call that tilings are judged on, in samples of input or output, whichever has more.
 * It counts those of all streams. */
GPUDSP_EXPORT size_t gpudsp_internal_tiling_usual_call(void);

/* Every tiling that the search tries and the card can run. It counts them all, and
 * writes up to `capacity`. None of these calls needs a GPU. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_tiling_list(const gpudsp_resampler_config* config,
                            const gpudsp_internal_limits* limits,
                            gpudsp_internal_tiling* tilings,
                            size_t capacity,
                            size_t* count);

/* The cycles that the usual call should take by each tiling. Infinite if it cannot run.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_tiling_predict(const gpudsp_resampler_config* config,
                               const gpudsp_internal_limits* limits,
                               const gpudsp_internal_tiling_weights* weights,
                               const gpudsp_internal_tiling* tilings,
                               size_t count,
                               double* cycles);

#endif

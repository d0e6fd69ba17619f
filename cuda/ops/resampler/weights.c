/* tiling_cost.c and fft_cost.c show where each weight enters. */
#include "internal/weights.h"

#include <gpudsp/types.h>

GPUDSP_EXPORT const gpudsp_internal_resampler_weights gpudsp_internal_resampler_usual = {
    /*
     * Most of the tiled kernel's are from a fit on an H200. docs/testing.md says
     * how well they predict and choose, and how to fit them again.
     */
    /* Instructions that a warp issues */
    .issue_product = 0.78,
    .issue_access = 0.86,
    .issue_copy = 6.5,
    .issue_pass = 69,
    .issue_split = 1.8,
    .issue_store = 2.1,
    /* Cycles of shared memory */
    .shared_word = 0.63,
    .shared_copy = 2.5,
    /* Bytes that an SM gets in a cycle */
    .l2_bytes = 59,
    .memory_bytes = 27,
    /* Waits that other warps and blocks do not hide */
    .wait_warps = 1.44,
    .wait_blocks = 0.39,
    .wait_pass = 660,
    .wait_l1 = 0.39,

    /* The rest are estimates. Instructions for a point, and those issued in a cycle */
    .fft_level = 2.5,
    .fft_transform = 14,
    .fft_access = 7,
    .fft_share = 12,
    .fft_issue_rate = 150,
    /* A point's trips through shared memory, and the cycles of a line of L1 */
    .fft_l1_transform = 4.75,
    .fft_l1_conflict = 2,
    .fft_l1_line = 1.2,
    /* Bytes that an SM gets in a cycle */
    .fft_l1_bytes = 150,
    .fft_l2_bytes = 40,
    .fft_memory_bytes = 20,
    /* Cycles for each line that is loaded through the smallest L1 */
    .fft_held_line = 8,
    .fft_wait_blocks = 0.4,
    .fft_wait_warps = 3,
    /* Cycles for a point of floats */
    .levels_point = 3.3,
    .levels_height = 1.0 / 512,
};

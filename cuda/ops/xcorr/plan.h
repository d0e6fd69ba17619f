/* How a card runs a correlator's shape. */
#ifndef GD_XCORR_PLAN_H
#define GD_XCORR_PLAN_H

#include "dsp/fft/layout.h"
#include "internal/stream.h"
#include "ops/xcorr/shape.h"

enum { gd_xcorr_plain_threads = 256 };

typedef enum {
    gd_xcorr_fused,
    gd_xcorr_spectra,
    gd_xcorr_cufft,
    gd_xcorr_x_engine
} gd_xcorr_method;

typedef struct {
    gd_xcorr_method method;

    /* The F stage. A tile is `groups` runs. */
    int residues;      /* the radix of a first pass that the filter does, or 1 */
    gd_fft_layout fft; /* of each residue */
    int filter_unroll; /* columns whose loads a thread has in flight at once */
    int run, short_run, groups;
    int threads, min_blocks;
    int shared_bytes, short_shared_bytes;
    int row_pitch;    /* from one spectrum in memory to the next */
    int piece_frames; /* the most that the scratch has room for */

    /* The X stage, unless fused. */
    bool on_tensor_cores;
    int x_threads, x_min_blocks;
    int x_bins, x_sharers;  /* in a block, and the threads that share each */
    int x_stages, x_frames; /* in shared memory, and in each stage */
    int x_shared_bytes;
} gd_xcorr_plan;

gpudsp_status gd_xcorr_choose_plan(const gd_xcorr_shape* shape,
                                   const gpudsp_internal_options* options,
                                   gd_xcorr_plan* plan);

void gd_xcorr_program(const gd_xcorr_shape* shape,
                      const gd_xcorr_plan* plan,
                      gd_program* program);
void gd_xcorr_describe(const gd_xcorr_plan* plan, char* text, size_t capacity);

extern const char* const gd_xcorr_method_names[];

#endif

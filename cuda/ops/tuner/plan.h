/* How one bank runs on one device. */
#ifndef GD_TUNER_PLAN_H
#define GD_TUNER_PLAN_H

#include "dsp/fft/layout.h"
#include "ops/tuner/shape.h"

typedef struct {
    gd_bank_shape shape; /* with its zoom chosen */
    int most_windows;    /* in a piece, over all its streams */
    int most_weighed;    /* windows of a piece that may each have weights of their own */

    /* On a GPU. A spectrum is `columns.fft.size` times `rows.fft.size` points. Where it
     * fits in shared memory it is one row, and `columns` is all zeros. */
    gd_fft_strip zoom, zoomed, columns, rows, grid;
} gd_bank_plan;

/* With no limits, for the CPU. The method is "zoom", "fft", or NULL for the faster. */
gpudsp_status gd_bank_choose_plan(const gd_tuner_bank* bank,
                                  const gpudsp_internal_limits* limits,
                                  const char* method,
                                  bool is_live,
                                  gd_bank_plan* plan);

void gd_bank_describe(const gd_bank_plan* plan, int n_banks, char* text, size_t capacity);
void gd_bank_program(const gd_bank_plan* plan,
                     const gd_streams* streams,
                     gd_program* program);

/* The spectra that each window of each stream has. */
static inline int gd_spectra_each(const gd_bank_shape* shape)
{
    return shape->zoom_bins ? shape->tuners : 1;
}

#endif

/* What the CPU does to a segment of n samples before its FFT. `parts` is 2 if complex. */
#ifndef GD_DSP_SEGMENT_H
#define GD_DSP_SEGMENT_H

#include "base/reals.h"

#include <gpudsp/welch.h>

#define gd_remove_trend GD_REAL(gd_remove_trend)
#define gd_apply_window GD_REAL(gd_apply_window)

void gd_remove_trend(gpudsp_detrend kind, size_t n, size_t parts, gd_real* x);

/* Only complex samples take a complex window. */
void gd_apply_window(
    const gd_real* window, size_t window_parts, size_t n, size_t parts, gd_real* x);

#endif

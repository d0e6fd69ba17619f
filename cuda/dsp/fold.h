/* A polyphase filter bank's sums on the CPU. fold.cuh is the same for kernels. */
#ifndef GD_DSP_FOLD_H
#define GD_DSP_FOLD_H

#include "base/vectors.h"

#include <stddef.h>

enum { gd_fold_floats = 4 * gd_lanes }; /* a narrower row is slower */

#define gd_fold GD_REAL(gd_fold)

/* row[i] = the sum of taps[j] window[j] over j < length with j = i modulo width. */
void gd_fold(const gd_real* taps,
             const gd_real* window,
             size_t length,
             size_t width,
             gd_real* row);

#endif

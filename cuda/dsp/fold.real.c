#include "dsp/fold.h"

/* Static, since GCC exports any other function that it clones. */
GD_WIDEST_VECTORS static void fold(
    const gd_real* taps, const gd_real* window, size_t length, size_t width, gd_real* row)
{
    size_t i = 0;
    const size_t whole = length / width * width;
    for (; i + gd_fold_floats <= width; i += gd_fold_floats) {
        gd_vector a = { 0 }, b = a, c = a, d = a;
        for (size_t j = i; j < whole; j += width) {
            const gd_vector *g = (const gd_vector*)(taps + j),
                            *x = (const gd_vector*)(window + j);
            a += g[0] * x[0];
            b += g[1] * x[1];
            c += g[2] * x[2];
            d += g[3] * x[3];
        }
        gd_vector* sums = (gd_vector*)(row + i);
        sums[0] = a;
        sums[1] = b;
        sums[2] = c;
        sums[3] = d;
    }
    for (; i + gd_lanes <= width; i += gd_lanes) {
        gd_vector sum = { 0 };
        for (size_t j = i; j < whole; j += width)
            sum += *(const gd_vector*)(taps + j) * *(const gd_vector*)(window + j);
        *(gd_vector*)(row + i) = sum;
    }
    for (; i < width; i++) {
        gd_real sum = 0;
        for (size_t j = i; j < whole; j += width)
            sum += taps[j] * window[j];
        row[i] = sum;
    }
    for (size_t j = whole; j < length; j++)
        row[j - whole] += taps[j] * window[j];
}

void gd_fold(
    const gd_real* taps, const gd_real* window, size_t length, size_t width, gd_real* row)
{
    fold(taps, window, length, width, row);
}

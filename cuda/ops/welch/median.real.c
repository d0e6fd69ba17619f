/* The medians of a table's columns, by selection. */
#include "base/integers.h"
#include "ops/welch/cpu_steps.h"

#include <math.h>

/* Moves the values below the pivot, or up to it, to the front, and counts them. It has no
 * branch, since noise would mislead half of them. */
static inline size_t partition(gd_real* v, size_t n, gd_real pivot, bool takes_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < n; i++) {
        const gd_real value = v[i];
        v[i] = v[front];
        v[front] = value;
        front += takes_equal ? value <= pivot : value < pivot;
    }
    return front;
}

/* Reorders the values. It is NaN if any of them is. */
static double median_of(gd_real* v, size_t n)
{
    int nans = 0;
    for (size_t i = 0; i < n; i++)
        nans |= isnan(v[i]);
    if (nans)
        return NAN;
    /* Hoare's selection. v[first] to v[end - 1] hold the upper of the middle values. */
    const size_t middle = n / 2;
    uint64_t random = 1;
    for (size_t first = 0, end = n; end - first > 1;) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        const gd_real pivot = v[first + ((random >> 32) * (end - first) >> 32)];
        size_t cut = first + partition(v + first, end - first, pivot, false);
        if (cut == first) {
            cut += partition(v + first, end - first, pivot, true);
            if (middle < cut)
                break;
        }
        *(middle < cut ? &end : &first) = cut;
    }
    if (n % 2)
        return v[middle];
    gd_real lower = v[0];
    for (size_t i = 1; i < middle; i++)
        lower = v[i] > lower ? v[i] : lower;
    return 0.5 * lower + 0.5 * v[middle];
}

void gd_column_medians(
    const gd_real* table, size_t rows, size_t columns, gd_real* scratch, double* medians)
{
    const size_t pitch = gd_median_scratch(rows) / gd_median_columns;
    for (size_t first = 0; first < columns; first += gd_median_columns) {
        const size_t count = GD_MIN(columns - first, (size_t)gd_median_columns);
        for (size_t row = 0; row < rows; row++)
            for (size_t c = 0; c < count; c++)
                scratch[c * pitch + row] = table[row * columns + first + c];
        for (size_t c = 0; c < count; c++)
            medians[first + c] = median_of(scratch + c * pitch, rows);
    }
}

/* Steps of the CPU path that know nothing of streams. */
#ifndef GD_WELCH_CPU_STEPS_H
#define GD_WELCH_CPU_STEPS_H

#include "ops/welch/shape.h"

#define gd_column_medians GD_REAL(gd_column_medians)

/* So many columns are copied out together, to use the cache lines that are read. Each is
 * padded, or a power of two of rows would put them all in one set of the cache. */
enum { gd_median_columns = 16 };

static inline size_t gd_median_scratch(size_t rows)
{
    return gd_median_columns * (rows + gd_median_columns);
}

/* A column that holds a NaN has a median of NaN. */
void gd_column_medians(
    const gd_real* table, size_t rows, size_t columns, gd_real* scratch, double* medians);

#endif

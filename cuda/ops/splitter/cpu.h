/* The splitter's kernels on the CPU. Each takes a gd_splitter_arguments. */
#ifndef GD_SPLITTER_CPU_H
#define GD_SPLITTER_CPU_H

#include "base/reals.h"

#define gd_splitter_gather GD_REAL(gd_splitter_gather)
#define gd_splitter_scatter GD_REAL(gd_splitter_scatter)

void gd_splitter_gather(const void* arguments);
void gd_splitter_scatter(const void* arguments);

#endif

/* The merger's kernels on the CPU, with the same arguments. */
#ifndef GD_MERGER_CPU_H
#define GD_MERGER_CPU_H

#include "base/reals.h"

#define gd_merger_join GD_REAL(gd_merger_join)
#define gd_merger_spread GD_REAL(gd_merger_spread)

void gd_merger_join(const void* arguments);
void gd_merger_spread(const void* arguments);

#endif

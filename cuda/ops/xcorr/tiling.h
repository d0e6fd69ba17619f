/* The F stage on chip: its transform, its tile and its threads. */
#ifndef GD_XCORR_TILING_H
#define GD_XCORR_TILING_H

#include "ops/xcorr/plan.h"
#include "stream/search.h"

/* A tile has one input, or else all, and then their sums too. False if none fits. */
bool gd_xcorr_choose_tile(const gd_xcorr_shape* shape,
                          gd_search* search,
                          int inputs,
                          gd_xcorr_plan* plan);

#endif

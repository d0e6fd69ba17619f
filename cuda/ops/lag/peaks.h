/* Finding the peak of each row of lags: the search on the device, the rest on the host.
 */
#ifndef GD_LAG_PEAKS_H
#define GD_LAG_PEAKS_H

#include "device/kernel.h"
#include "ops/lag/arguments.h"

#include <gpudsp/lag_correlator.h>

typedef struct {
    gpudsp_queue* queue;
    gd_kernel search;
    int max_lag;
    bool in_double;       /* the rows */
    size_t per_row, rows; /* candidates, and the rows that there is room for */
    void* on_device;
    gd_lag_candidate* on_host;
} gd_peak_finder;

gpudsp_status
gd_peak_finder_set_up(gd_peak_finder* f, gd_pool* pool, int max_lag, bool in_double);

gpudsp_status
gd_find_peaks(gd_peak_finder* f, const void* rows, size_t n_rows, gpudsp_lag_peak* peaks);

#endif

/* Forcing and compiling the lag correlator's plans, for tests and benchmarks. */
#ifndef GPUDSP_INTERNAL_LAG_CORRELATOR_H
#define GPUDSP_INTERNAL_LAG_CORRELATOR_H

#include "internal/device.h"

#include <gpudsp/lag_correlator.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * As the public create. forced_method is "four_step" or "cufft", and fails if that cannot
 * run. It and limits may be NULL.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_lag_correlator_create(gpudsp_queue* queue,
                                      const gpudsp_lag_correlator_config* config,
                                      const char* forced_method,
                                      const gpudsp_internal_limits* limits,
                                      gpudsp_lag_correlator** made);

/* Describes the plan for a card. With `compile`, also caches it. Needs no GPU. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_lag_correlator_plan(const gpudsp_lag_correlator_config* config,
                                    const char* forced_method,
                                    const gpudsp_internal_limits* limits,
                                    bool compile,
                                    char* text,
                                    size_t capacity);

#ifdef __cplusplus
}
#endif

#endif

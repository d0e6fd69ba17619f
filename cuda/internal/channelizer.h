/* Forcing and compiling channelizer plans, for tests and benchmarks. */
#ifndef GPUDSP_INTERNAL_CHANNELIZER_H
#define GPUDSP_INTERNAL_CHANNELIZER_H

#include "internal/device.h"

#include <gpudsp/channelizer.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * As the public create. forced_method is "staged", "sliding", "tiled" or "cufft", and
 * fails if that cannot run. It and limits may be NULL.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_channelizer_create(gpudsp_queue* queue,
                                   const gpudsp_channelizer_config* config,
                                   const char* forced_method,
                                   const gpudsp_internal_limits* limits,
                                   gpudsp_channelizer** made);

/* Describes the plan for a card. With `compile`, also caches its kernel. Needs no GPU. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_channelizer_plan(const gpudsp_channelizer_config* config,
                                 const char* forced_method,
                                 const gpudsp_internal_limits* limits,
                                 bool compile,
                                 char* text,
                                 size_t capacity);

#ifdef __cplusplus
}
#endif

#endif

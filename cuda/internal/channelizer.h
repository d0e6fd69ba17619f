/* Forcing and compiling channelizer plans, for tests and benchmarks. */
#ifndef GPUDSP_INTERNAL_CHANNELIZER_H
#define GPUDSP_INTERNAL_CHANNELIZER_H

#include "internal/device.h"

#include <gpudsp/channelizer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Overrides for the planner, which fills in whatever is 0. See channelizer/plan.h. */
typedef struct {
    const char* method; /* "sliding", "staged", "tiled" or "cufft" */
    int run;
    int groups;
    int cluster;
    int max_radix;
    int min_blocks;
    int threads;
    int prefetch;
    int waves;
} gpudsp_internal_channelizer_choice;

/* As the public create. choice and limits may be NULL; a choice that cannot run fails. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_channelizer_create(gpudsp_queue* queue,
                                   const gpudsp_channelizer_config* config,
                                   const gpudsp_internal_channelizer_choice* choice,
                                   const gpudsp_internal_limits* limits,
                                   gpudsp_channelizer** made);

/* Describes the plan for a card. With `compile`, also caches its kernel. Needs no GPU. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_channelizer_plan(const gpudsp_channelizer_config* config,
                                 const gpudsp_internal_channelizer_choice* choice,
                                 const gpudsp_internal_limits* limits,
                                 bool compile,
                                 char* text,
                                 size_t capacity);

#ifdef __cplusplus
}
#endif

#endif

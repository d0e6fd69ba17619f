/* What arrays need beyond the public tuner. */
#ifndef GPUDSP_INTERNAL_TUNER_H
#define GPUDSP_INTERNAL_TUNER_H

#include <gpudsp/tuner.h>

/* All the frames of a stream of n_in samples. */
GPUDSP_EXPORT size_t gpudsp_internal_tuner_total_count(const gpudsp_tuner* t,
                                                       size_t n_in);

/* The samples of each stream that it keeps from one call for the next. */
GPUDSP_EXPORT int gpudsp_internal_tuner_reach(const gpudsp_tuner* t);

#endif

/* What arrays and blocks need beyond the public delay estimator. */
#ifndef GPUDSP_INTERNAL_DELAY_ESTIMATOR_H
#define GPUDSP_INTERNAL_DELAY_ESTIMATOR_H

#include <gpudsp/delay_estimator.h>

/* As the public estimate, for two lengths. Zeros must fill the shorter up to the longer.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_estimate_delay(gpudsp_delay_estimator* e,
                                                           const void* const in[2],
                                                           const size_t counts[2],
                                                           gpudsp_delay* found);

/* Of the two signals in the latest estimate, in a unit that stays the same. */
GPUDSP_EXPORT void gpudsp_internal_delay_estimator_powers(const gpudsp_delay_estimator* e,
                                                          double powers[2]);

#endif

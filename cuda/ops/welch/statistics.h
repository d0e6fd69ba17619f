/* How a median and a spectral kurtosis of Gaussian noise behave. */
#ifndef GD_WELCH_STATISTICS_H
#define GD_WELCH_STATISTICS_H

#include "ops/welch/shape.h"

/* The median of so many powers over their mean, on average, as SciPy reckons it. */
double gd_median_bias(int64_t segments);

/* How many independent segments would give as steady a mean as these overlapping ones. */
double gd_independent_segments(const gd_welch_weights* weights, int64_t segments);

gpudsp_status gd_kurtosis_thresholds(const gd_welch_weights* weights,
                                     int64_t segments,
                                     double false_alarm_rate,
                                     double* low,
                                     double* high);

#endif

/* The core's windows as tables, and low-pass filters made with them. */
#ifndef GPUDSP_INTERNAL_WINDOW_H
#define GPUDSP_INTERNAL_WINDOW_H

#include "internal/device.h"

/* As scipy.signal.get_window. Only "kaiser" and "tukey" use the parameter. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_window(
    const char* name, double parameter, bool periodic, size_t length, double* values);

/* As scipy.signal.firwin, times gain. The cutoff is in cycles a sample. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_lowpass(const char* window_name,
                                                    double parameter,
                                                    double cutoff_cycles,
                                                    double gain,
                                                    size_t n_taps,
                                                    float* taps);

#endif

/* The core's windows as tables. */
#ifndef GPUDSP_INTERNAL_WINDOW_H
#define GPUDSP_INTERNAL_WINDOW_H

#include "internal/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As scipy.signal.get_window. Only "kaiser" uses the parameter, as beta. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_window(
    const char* name, double parameter, bool periodic, size_t length, double* values);

#ifdef __cplusplus
}
#endif

#endif

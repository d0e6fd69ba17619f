/* Failures that a test has asked for. */
#ifndef GD_COMMON_FAULTS_H
#define GD_COMMON_FAULTS_H

#include "internal/faults.h"

/* Each counts one call of its kind, and says whether that call must fail. */
bool gd_fake_call_fails(void);
bool gd_host_allocation_fails(void);

#endif

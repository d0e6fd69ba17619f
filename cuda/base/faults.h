/* Fault injection: a test can ask for the nth call of some kind to fail. */
#ifndef GD_BASE_FAULTS_H
#define GD_BASE_FAULTS_H

#include "internal/faults.h"

/* Each counts one call of its kind, and says whether that call must fail. */
bool gd_fake_call_fails(void);
bool gd_host_allocation_fails(void);

#endif

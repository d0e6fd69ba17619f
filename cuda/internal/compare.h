/* For the array functions, which must notice that a user has changed a long filter. */
#ifndef GPUDSP_INTERNAL_COMPARE_H
#define GPUDSP_INTERNAL_COMPARE_H

#include <gpudsp/types.h>
#include <stdbool.h>

/* Whether two runs of host memory hold the same. Several threads share long ones. */
GPUDSP_EXPORT bool gpudsp_internal_same_bytes(const void* a, const void* b, size_t bytes);

#endif

/* For tests of failures and leaks, with gpudsp_internal_fake_fail_after. */
#ifndef GPUDSP_INTERNAL_FAULTS_H
#define GPUDSP_INTERNAL_FAULTS_H

#include "internal/device.h"

/*
 * With `once`, only one call fails. With on_host, it is the core's host allocations that
 * are counted and fail, on any device.
 */
GPUDSP_EXPORT void gpudsp_internal_fake_failure_kind(bool once, bool on_host);

/* How many calls have been made to fail in this process. */
GPUDSP_EXPORT long gpudsp_internal_fake_failures(void);

/* How many allocations, rings, pins, events and queues the device "fake" now has. */
GPUDSP_EXPORT long gpudsp_internal_fake_live_objects(void);

/* Its allocations may take only so many bytes more than now. SIZE_MAX is no limit. */
GPUDSP_EXPORT void gpudsp_internal_fake_leave_free(size_t bytes);

/* How often it has allocated any of those, or waited for a whole queue. On a GPU each of
 * these leaves the card idle, so nothing that streams may do them. */
GPUDSP_EXPORT long gpudsp_internal_fake_stalls(void);

#endif

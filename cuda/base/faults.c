#include "base/faults.h"

#include "base/locks.h"

#include <stdatomic.h>

static atomic_long calls_left = -1;
static bool fails_once, fails_on_host;
static atomic_long failures;

void gpudsp_internal_fake_fail_after(long calls)
{
    gd_lock(gd_faults_lock);
    calls_left = calls;
    gd_unlock(gd_faults_lock);
}

void gpudsp_internal_fake_failure_kind(bool once, bool on_host)
{
    gd_lock(gd_faults_lock);
    fails_once = once;
    fails_on_host = on_host;
    gd_unlock(gd_faults_lock);
}

long gpudsp_internal_fake_failures(void) { return failures; }

static bool fails(bool on_host)
{
    /* A stronger load would synchronise threads, and hide races from ThreadSanitizer. */
    if (atomic_load_explicit(&calls_left, memory_order_relaxed) < 0)
        return false;
    gd_lock(gd_faults_lock);
    const bool counts = on_host == fails_on_host, is_due = counts && calls_left == 0;
    if (is_due)
        failures++;
    if (is_due ? fails_once : counts && calls_left > 0)
        calls_left--;
    gd_unlock(gd_faults_lock);
    return is_due;
}

bool gd_fake_call_fails(void) { return fails(false); }

bool gd_host_allocation_fails(void) { return fails(true); }

/*
 * Every lock that the whole process shares. They are all here because a fork copies a
 * lock but not the thread that holds it, and the child would wait for that for ever.
 */
#ifndef GD_BASE_LOCKS_H
#define GD_BASE_LOCKS_H

#include <pthread.h>

/* The order of locking: a thread that holds one may take it again, or a later one. */
typedef enum {
    /*
     * Opening CUDA's libraries and starting a card. A fork does not wait for this one:
     * CUDA's own start-up may fork, or need the C library's lock that a fork holds. So a
     * child must not trust what it guards.
     */
    gd_cuda_start_lock,

    /* A fork waits for these, so the child finds what they guard in good order. */
    gd_module_list_lock,
    gd_fake_device_lock,
    gd_fft_planner_lock,
    gd_faults_lock,
    gd_crew_lock, /* for threads that copy host memory, to sleep and be woken */

    gd_lock_count
} gd_process_lock;

void gd_lock(gd_process_lock which);
/* Does nothing unless this thread holds it. */
void gd_unlock(gd_process_lock which);
/* Lets go of a lock that this thread holds, until the condition is signalled. */
void gd_await(gd_process_lock which, pthread_cond_t* condition);

#endif

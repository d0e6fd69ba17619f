#include "base/locks.h"

static pthread_mutex_t mutexes[] = {
    [0 ... gd_lock_count - 1] = PTHREAD_MUTEX_INITIALIZER,
};

/*
 * Recursion is counted here. A forked child could not unlock a recursive mutex, because
 * the thread that holds it has a new id there.
 */
static _Thread_local int times_taken[gd_lock_count];

void gd_lock(gd_process_lock which)
{
    if (times_taken[which]++ == 0)
        pthread_mutex_lock(&mutexes[which]);
}

void gd_unlock(gd_process_lock which)
{
    if (times_taken[which] == 0)
        return;
    if (--times_taken[which] == 0)
        pthread_mutex_unlock(&mutexes[which]);
}

void gd_await(gd_process_lock which, pthread_cond_t* condition)
{
    pthread_cond_wait(condition, &mutexes[which]);
}

static void before_fork(void)
{
    for (int which = gd_cuda_start_lock + 1; which < gd_lock_count; which++)
        gd_lock((gd_process_lock)which);
}

static void after_fork(void)
{
    for (int which = gd_lock_count - 1; which > gd_cuda_start_lock; which--)
        gd_unlock((gd_process_lock)which);
}

static void after_fork_in_child(void)
{
    after_fork();
    if (times_taken[gd_cuda_start_lock] == 0)
        pthread_mutex_init(&mutexes[gd_cuda_start_lock], NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

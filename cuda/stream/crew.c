#include "stream/crew.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/locks.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { most_threads = 32 };

/* Waking a thread takes as long as its part of a copy, so it stays awake for this long.
 */
static const int64_t wakeful_ns = 300000, longest_nap_ns = 1000000;

typedef struct {
    gd_copy copy; /* whoever has taken a part may read it */
    int parts;
    atomic_int untaken, unfinished;
    atomic_uint_fast64_t turn; /* copies are done in the order in which they were given */
} task;

struct gd_crew {
    task tasks[gd_crew_places];
    uint64_t given;
    atomic_int untaken; /* of all tasks. It is under 0 for moments. */
    atomic_int sleepers;
    atomic_bool must_end;
    pthread_cond_t news;
    int n_threads;
    pthread_t threads[most_threads];
};

int64_t gd_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int64_t idle_for_ns(int64_t* since_ns)
{
    const int64_t now = gd_now_ns();
    if (*since_ns == 0)
        *since_ns = now;
    return now - *since_ns;
}

void gd_idle(int64_t* idle_since_ns)
{
    const int64_t idle_ns = idle_for_ns(idle_since_ns);
    if (idle_ns > wakeful_ns)
        nanosleep(&(struct timespec){ .tv_nsec = GD_MIN(idle_ns / 8, longest_nap_ns) },
                  NULL);
}

static task* oldest_task(gd_crew* crew)
{
    task* oldest = NULL;
    for (task* t = crew->tasks; t < crew->tasks + gd_crew_places; t++)
        if (t->untaken > 0 && (!oldest || t->turn < oldest->turn))
            oldest = t;
    return oldest;
}

/* A write that changes nothing, even if a copy has got there first. MADV_POPULATE_WRITE
 * would do too, but gains little from several threads. */
static void touch_page(char* address)
{
    atomic_fetch_or((volatile atomic_char*)address, 0);
}

static void do_part(const gd_copy* copy, size_t part)
{
    if (copy->kind == gd_touch_pages)
        touch_page(copy->what.dense + part * gd_huge_page_bytes);
    else if (copy->kind == gd_write_array)
        gd_strided_write(&copy->what, part);
    else
        gd_strided_read(&copy->what, part);
}

bool gd_crew_help(gd_crew* crew)
{
    for (task* t; crew->untaken > 0 && (t = oldest_task(crew));) {
        int left = t->untaken;
        if (left > 0 && atomic_compare_exchange_strong(&t->untaken, &left, left - 1)) {
            crew->untaken--;
            do_part(&t->copy, (size_t)(t->parts - left));
            t->unfinished--;
            return true;
        }
    }
    return false;
}

static void sleep_until_needed(gd_crew* crew)
{
    gd_lock(gd_crew_lock);
    crew->sleepers++;
    while (crew->untaken <= 0 && !crew->must_end)
        gd_await(gd_crew_lock, &crew->news);
    crew->sleepers--;
    gd_unlock(gd_crew_lock);
}

static void wake(gd_crew* crew)
{
    gd_lock(gd_crew_lock); /* so that no thread is between its look and its sleep */
    gd_unlock(gd_crew_lock);
    pthread_cond_broadcast(&crew->news);
}

static void* work(void* argument)
{
    gd_crew* crew = argument;
    pthread_setname_np(pthread_self(), "gpudsp copies");
    for (int64_t idle_since_ns = 0; !crew->must_end;) {
        if (gd_crew_help(crew)) {
            idle_since_ns = 0;
        } else if (idle_for_ns(&idle_since_ns) < wakeful_ns) {
            sched_yield();
        } else {
            sleep_until_needed(crew);
            idle_since_ns = 0;
        }
    }
    return NULL;
}

gpudsp_status gd_crew_create(int threads, gd_crew** made)
{
    GD_NEW(*made, 1);
    gd_crew* crew = *made;
    pthread_cond_init(&crew->news, NULL);

    /* Signals are for the program's own threads, but for those of a bad address. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    while (crew->n_threads < GD_MIN(threads, most_threads) &&
           pthread_create(&crew->threads[crew->n_threads], NULL, work, crew) == 0)
        crew->n_threads++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return GPUDSP_OK;
}

void gd_crew_destroy(gd_crew* crew)
{
    if (!crew)
        return;
    crew->must_end = true;
    wake(crew);
    for (int i = 0; i < crew->n_threads; i++)
        pthread_join(crew->threads[i], NULL);
    pthread_cond_destroy(&crew->news);
    free(crew);
}

void gd_crew_give(gd_crew* crew, int place, gd_copy copy)
{
    task* t = &crew->tasks[place];
    t->copy = copy;
    const size_t part_bytes =
        copy.kind == gd_touch_pages ? gd_huge_page_bytes : gd_strided_part_bytes;
    t->parts = (int)GD_DIVIDE_UP(copy.what.bytes, part_bytes);
    t->turn = crew->given++;
    t->unfinished = t->parts;
    t->untaken = t->parts;
    crew->untaken += t->parts;
    if (crew->sleepers > 0 && crew->untaken > 1)
        wake(crew);
}

bool gd_crew_is_done(const gd_crew* crew, int place)
{
    return crew->tasks[place].unfinished == 0;
}

void gd_crew_cancel(gd_crew* crew)
{
    for (task* t = crew->tasks; t < crew->tasks + gd_crew_places; t++) {
        const int dropped = atomic_exchange(&t->untaken, 0);
        crew->untaken -= dropped;
        t->unfinished -= dropped;
    }
    int64_t idle_since_ns = 0;
    for (int place = 0; place < gd_crew_places; place++)
        while (!gd_crew_is_done(crew, place))
            gd_idle(&idle_since_ns);
}

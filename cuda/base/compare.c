/* One core would take longer to read a few million taps than a GPU takes to apply them.
 */
#include "internal/compare.h"

#include "base/integers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    piece_bytes = 1 << 18,
    least_share_bytes = 1 << 21, /* which repay the start of a thread */
    most_threads = 8
};

typedef struct {
    const char *a, *b;
    size_t bytes;
    atomic_size_t taken;
    atomic_bool differs;
} comparison;

static void* compare_pieces(void* shared)
{
    comparison* c = shared;
    while (!c->differs) {
        const size_t at = atomic_fetch_add(&c->taken, piece_bytes);
        if (at >= c->bytes)
            break;
        if (memcmp(c->a + at, c->b + at, GD_MIN(c->bytes - at, piece_bytes)) != 0)
            c->differs = true;
    }
    return NULL;
}

static size_t threads_for(size_t bytes)
{
    const size_t wanted = GD_MIN(bytes / least_share_bytes, most_threads);
    cpu_set_t cores;
    if (wanted < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return GD_MIN(wanted, (size_t)CPU_COUNT(&cores));
}

bool gpudsp_internal_same_bytes(const void* a, const void* b, size_t bytes)
{
    comparison c = { .a = a, .b = b, .bytes = bytes };
    pthread_t others[most_threads];
    size_t started = 0;
    /* A thread that cannot start leaves its pieces to the rest. */
    for (size_t left = threads_for(bytes); left > 1; left--)
        started += pthread_create(&others[started], NULL, compare_pieces, &c) == 0;
    compare_pieces(&c);
    for (size_t i = 0; i < started; i++)
        pthread_join(others[i], NULL);
    return !c.differs;
}

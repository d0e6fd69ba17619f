/*
 * The memory and the FFT plans that an object owns. They are freed together, so a
 * function that fails midway through making an object just returns.
 */
#ifndef GD_DEVICE_POOL_H
#define GD_DEVICE_POOL_H

#include "base/error.h"
#include "base/reals.h"
#include "device/queue.h"

#include <stdlib.h>

/* Start from zeros but for the queue, which only device memory needs. */
typedef struct {
    gpudsp_queue* queue;
    struct gd_owned* newest;
} gd_pool;

/* Waits for any queued work that may still use what it holds. */
void gd_pool_free(gd_pool* pool);

/* The pool will call release(thing). If this fails, it has done so already. */
gpudsp_status gd_own(gd_pool* pool, void* thing, void (*release)(void*));

/* As GD_NEW, for host memory that the pool owns. */
#define GD_POOL_NEW(pool, pointer, count)        \
    do {                                         \
        GD_NEW(pointer, count);                  \
        GD_TRY(gd_own((pool), (pointer), free)); \
    } while (0)

/* So many zeros in host memory. */
gpudsp_status gd_new_reals(gd_pool* pool, size_t count, bool in_double, gd_reals* made);
/* The same, filled from a config's array. A value too large for a float is refused. */
gpudsp_status gd_copy_reals(gd_pool* pool,
                            const char* name,
                            gd_reals given,
                            size_t count,
                            bool in_double,
                            gd_reals* made);

/* These four give device memory. */
gpudsp_status gd_alloc(gd_pool* pool, size_t bytes, void** made);
/* Zeroed. cuFFT reads all of its buffer, even what we never wrote. */
gpudsp_status gd_alloc_zeros(gd_pool* pool, size_t bytes, void** made);
/* A copy of a host table, complete on return. */
gpudsp_status
gd_upload_table(gd_pool* pool, const void* table, size_t bytes, void** made);
gpudsp_status gd_upload_reals(gd_pool* pool, gd_reals table, size_t count, void** made);

#endif

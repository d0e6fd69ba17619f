#include "device/pool.h"

#include "base/integers.h"

#include <math.h>

typedef struct gd_owned {
    struct gd_owned* older;
    void* thing;
    void (*release)(void*); /* NULL for device memory */
} gd_owned;

static void give_back(const gd_pool* pool, const gd_owned* owned)
{
    if (owned->release)
        owned->release(owned->thing);
    else
        gpudsp_queue_free(pool->queue, owned->thing);
}

gpudsp_status gd_own(gd_pool* pool, void* thing, void (*release)(void*))
{
    const gd_owned owned = { pool->newest, thing, release };
    gd_owned* kept = gd_calloc(1, sizeof *kept);
    if (!kept) {
        give_back(pool, &owned);
        return GPUDSP_OUT_OF_MEMORY;
    }
    *kept = owned;
    pool->newest = kept;
    return GPUDSP_OK;
}

/* Device memory goes first. Freeing it waits for the queue, as cuFFT's plans need. */
void gd_pool_free(gd_pool* pool)
{
    if (pool->queue && pool->newest)
        gd_finish_jobs(pool->queue);
    for (const gd_owned* owned = pool->newest; owned; owned = owned->older)
        if (!owned->release)
            give_back(pool, owned);
    while (pool->newest) {
        gd_owned* owned = pool->newest;
        pool->newest = owned->older;
        if (owned->release)
            give_back(pool, owned);
        free(owned);
    }
}

gpudsp_status gd_new_reals(gd_pool* pool, size_t count, bool in_double, gd_reals* made)
{
    *made = (gd_reals){ gd_calloc(count, (size_t)gd_real_bytes(in_double)), in_double };
    return made->data ? gd_own(pool, made->data, free) : GPUDSP_OUT_OF_MEMORY;
}

gpudsp_status gd_copy_reals(gd_pool* pool,
                            const char* name,
                            gd_reals given,
                            size_t count,
                            bool in_double,
                            gd_reals* made)
{
    GD_TRY(gd_new_reals(pool, count, in_double, made));
    for (size_t i = 0; i < count; i++) {
        gd_set_real(*made, i, gd_real_at(given, i));
        if (isinf(gd_real_at(*made, i)))
            return GD_REFUSE("%s holds %g; use values that a float can hold, or an "
                             "output_type of doubles",
                             name,
                             gd_real_at(given, i));
    }
    return GPUDSP_OK;
}

gpudsp_status gd_alloc(gd_pool* pool, size_t bytes, void** made)
{
    GD_TRY(gpudsp_queue_alloc(pool->queue, bytes, made));
    return gd_own(pool, *made, NULL);
}

gpudsp_status gd_alloc_zeros(gd_pool* pool, size_t bytes, void** made)
{
    static char zeros[1 << 16];
    gpudsp_queue* queue = pool->queue;
    GD_TRY(gd_alloc(pool, bytes, made));
    GD_TRY(gpudsp_internal_copy(queue, *made, zeros, GD_MIN(bytes, sizeof zeros)));
    for (size_t done = sizeof zeros; done < bytes; done *= 2)
        GD_TRY(gpudsp_internal_copy(
            queue, (char*)*made + done, *made, GD_MIN(done, bytes - done)));
    return gpudsp_queue_wait(queue);
}

gpudsp_status gd_upload_table(gd_pool* pool, const void* table, size_t bytes, void** made)
{
    GD_TRY(gd_alloc(pool, bytes, made));
    GD_TRY(gpudsp_queue_upload(pool->queue, *made, table, bytes));
    return gpudsp_queue_wait(pool->queue);
}

gpudsp_status gd_upload_reals(gd_pool* pool, gd_reals table, size_t count, void** made)
{
    return gd_upload_table(
        pool, table.data, count * (size_t)gd_real_bytes(table.in_double), made);
}

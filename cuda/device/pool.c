#include "device/pool.h"

#include "base/integers.h"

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

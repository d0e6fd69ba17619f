/* Rings: the same memory at two addresses in a row, on the host or on a device. */
#include "base/error.h"
#include "base/faults.h"
#include "base/integers.h"
#include "device/queue.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { shortest_mapping = 2 << 20 };

static atomic_bool mirror_always;

void gpudsp_internal_force_mirrored_rings(bool force) { mirror_always = force; }

static char* map_twice(int file, size_t bytes)
{
    if (gd_host_allocation_fails()) {
        errno = ENOMEM;
        return NULL;
    }
    char* base = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    for (size_t half = 0; half < 2; half++) {
        if (mmap(base + half * bytes,
                 bytes,
                 PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED,
                 file,
                 0) == MAP_FAILED) {
            munmap(base, 2 * bytes);
            return NULL;
        }
    }
    return base;
}

gpudsp_status gpudsp_internal_host_ring_create(size_t min_bytes,
                                               gpudsp_internal_ring* made)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t bytes = GD_ROUND_UP(min_bytes, page);
    const int file = memfd_create("gpudsp-ring", MFD_CLOEXEC);
    char* base =
        file >= 0 && ftruncate(file, (off_t)bytes) == 0 ? map_twice(file, bytes) : NULL;
    const int cause = errno;
    if (file >= 0)
        close(file);
    if (!base)
        return GD_FAIL(GPUDSP_OUT_OF_MEMORY,
                       "cannot map a host ring of %zu bytes: %s",
                       bytes,
                       strerror(cause));
    *made = (gpudsp_internal_ring){ .base = base, .bytes = bytes };
    return GPUDSP_OK;
}

void gpudsp_internal_host_ring_destroy(gpudsp_internal_ring* ring)
{
    if (ring->base)
        munmap(ring->base, 2 * ring->bytes);
    *ring = (gpudsp_internal_ring){ 0 };
}

gpudsp_status gpudsp_internal_ring_create(gpudsp_queue* queue,
                                          size_t min_bytes,
                                          gpudsp_internal_ring* made)
{
    *made = (gpudsp_internal_ring){ 0 };
    /* A device mapping is at least 2 MiB long, so a short ring takes less memory as two
     * plain copies. */
    if (!mirror_always && min_bytes > shortest_mapping / 4)
        GD_TRY(queue->backend->map_ring(queue, min_bytes, made));
    if (made->base)
        return GPUDSP_OK;

    const size_t bytes = GD_ROUND_UP(min_bytes, 256);
    void* base;
    GD_TRY(gpudsp_queue_alloc(queue, 2 * bytes, &base));
    *made = (gpudsp_internal_ring){ .base = base, .bytes = bytes, .mirrored = true };
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_ring_commit(gpudsp_queue* queue,
                                          const gpudsp_internal_ring* ring,
                                          size_t offset,
                                          size_t bytes)
{
    if (!ring->mirrored)
        return GPUDSP_OK;
    char* second = ring->base + ring->bytes;
    const size_t in_first = GD_MIN(bytes, ring->bytes - offset);
    GD_TRY(gpudsp_internal_copy(queue, second + offset, ring->base + offset, in_first));
    return gpudsp_internal_copy(queue, ring->base, second, bytes - in_first);
}

void gpudsp_internal_ring_destroy(gpudsp_queue* queue, gpudsp_internal_ring* ring)
{
    if (ring->mirrored)
        gpudsp_queue_free(queue, ring->base);
    else if (ring->base)
        queue->backend->unmap_ring(queue, ring);
    *ring = (gpudsp_internal_ring){ 0 };
}

/* A real GPU, through the driver API. */
#include "base/error.h"
#include "base/integers.h"
#include "device/nvidia/cards.h"

#include <stdio.h>
#include <time.h>

#define CALL(queue, ...) GD_IN_CONTEXT(queue, GD_DRIVER(__VA_ARGS__))

static CUdeviceptr address(const void* memory) { return (CUdeviceptr)(uintptr_t)memory; }

/*
 * Clean-up calls do not use GD_DRIVER, which would overwrite the message of the failure
 * that led to them.
 */

static void cuda_close(gpudsp_queue* queue)
{
    if (!queue->owns_stream || !gd_enter(queue))
        return;
    gd_driver.cuStreamSynchronize(queue->stream);
    gd_driver.cuStreamDestroy(queue->stream);
    gd_leave(GPUDSP_OK);
}

static gpudsp_status cuda_wait(gpudsp_queue* queue)
{
    return CALL(queue, cuStreamSynchronize, queue->stream);
}

static gpudsp_status cuda_alloc(gpudsp_queue* queue, size_t bytes, void** made)
{
    CUdeviceptr memory;
    GD_TRY(CALL(queue, cuMemAlloc, &memory, bytes));
    *made = (void*)(uintptr_t)memory;
    return GPUDSP_OK;
}

static void cuda_free(gpudsp_queue* queue, void* memory)
{
    if (!gd_enter(queue))
        return;
    if (queue->owns_stream)
        gd_driver.cuStreamSynchronize(queue->stream);
    else
        gd_driver.cuCtxSynchronize(); /* its owner may have destroyed the stream by now */
    gd_driver.cuMemFree(address(memory));
    gd_leave(GPUDSP_OK);
}

static gpudsp_status
cuda_copy(gpudsp_queue* queue, void* to, const void* from, size_t bytes)
{
    return CALL(queue, cuMemcpyAsync, address(to), address(from), bytes, queue->stream);
}

static void release_addresses(CUdeviceptr base, size_t bytes)
{
    gd_driver.cuMemUnmap(base, bytes);
    gd_driver.cuMemUnmap(base + bytes, bytes);
    gd_driver.cuMemAddressFree(base, 2 * bytes);
}

static gpudsp_status map_halves(CUdeviceptr base,
                                size_t bytes,
                                CUmemGenericAllocationHandle memory,
                                CUmemLocation location)
{
    const CUmemAccessDesc access = { location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
    GD_TRY(GD_DRIVER(cuMemMap, base, bytes, 0, memory, 0));
    GD_TRY(GD_DRIVER(cuMemMap, base + bytes, bytes, 0, memory, 0));
    return GD_DRIVER(cuMemSetAccess, base, 2 * bytes, &access, 1);
}

static gpudsp_status
map_twice(const gd_card* card, size_t min_bytes, gpudsp_internal_ring* made)
{
    const CUmemAllocationProp kind = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = card->number },
    };
    size_t granule;
    GD_TRY(GD_DRIVER(cuMemGetAllocationGranularity,
                     &granule,
                     &kind,
                     CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    const size_t bytes = GD_ROUND_UP(min_bytes, granule);
    CUmemGenericAllocationHandle memory;
    GD_TRY(GD_DRIVER(cuMemCreate, &memory, bytes, &kind, 0));

    CUdeviceptr base;
    gpudsp_status status =
        GD_DRIVER(cuMemAddressReserve, &base, 2 * bytes, granule, 0, 0);
    if (status == GPUDSP_OK) {
        status = map_halves(base, bytes, memory, kind.location);
        if (status == GPUDSP_OK)
            *made =
                (gpudsp_internal_ring){ .base = (char*)(uintptr_t)base, .bytes = bytes };
        else
            release_addresses(base, bytes);
    }
    gd_driver.cuMemRelease(memory); /* the mappings keep it alive */
    return status;
}

static gpudsp_status
cuda_map_ring(gpudsp_queue* queue, size_t min_bytes, gpudsp_internal_ring* made)
{
    const gd_card* card = gd_card_of(queue);
    return card->maps_twice ? GD_IN_CONTEXT(queue, map_twice(card, min_bytes, made))
                            : GPUDSP_OK;
}

static void cuda_unmap_ring(gpudsp_queue* queue, gpudsp_internal_ring* ring)
{
    if (!gd_enter(queue))
        return;
    release_addresses(address(ring->base), ring->bytes);
    gd_leave(GPUDSP_OK);
}

static gpudsp_status cuda_pin(gpudsp_queue* queue, void* host, size_t bytes)
{
    return CALL(queue,
                cuMemHostRegister,
                host,
                bytes,
                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

static gpudsp_status cuda_mapped_address(gpudsp_queue* queue, void* host, void** mapped)
{
    CUdeviceptr memory;
    GD_TRY(CALL(queue, cuMemHostGetDevicePointer, &memory, host, 0));
    *mapped = (void*)(uintptr_t)memory;
    return GPUDSP_OK;
}

static void cuda_unpin(gpudsp_queue* queue, void* host)
{
    if (!gd_enter(queue))
        return;
    gd_driver.cuMemHostUnregister(host);
    gd_leave(GPUDSP_OK);
}

static gpudsp_status
cuda_event_create(gpudsp_queue* queue, bool timed, gpudsp_internal_event** made)
{
    return CALL(queue,
                cuEventCreate,
                (CUevent*)made,
                timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
}

static gpudsp_status cuda_event_record(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    return CALL(queue, cuEventRecord, (CUevent)event, queue->stream);
}

static gpudsp_status cuda_event_follow(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    return CALL(queue, cuStreamWaitEvent, queue->stream, (CUevent)event, 0);
}

static gpudsp_status query(CUevent event, bool* is_reached)
{
    const CUresult state = gd_driver.cuEventQuery(event);
    *is_reached = state != CUDA_ERROR_NOT_READY;
    return *is_reached ? gd_driver_status(state, "cuEventQuery") : GPUDSP_OK;
}

static gpudsp_status
cuda_event_query(gpudsp_queue* queue, gpudsp_internal_event* event, bool* is_reached)
{
    return GD_IN_CONTEXT(queue, query((CUevent)event, is_reached));
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/*
 * Polls the event, and between polls sleeps for a quarter of the time waited so far.
 * cuEventSynchronize would spin, unless the event is a blocking one, and those are costly
 * even when no one waits. On an H200, blocking events raised a live flowgraph's load from
 * 0.58 cores to 1.05, and slowed one that stays on the device from 52 GS/s to 36.
 */
static gpudsp_status sleep_until(CUevent event)
{
    const int64_t began_ns = now_ns(), longest_ns = 1000000;
    for (;;) {
        bool is_reached;
        GD_TRY(query(event, &is_reached));
        if (is_reached)
            return GPUDSP_OK;
        const int64_t nap_ns = (now_ns() - began_ns) / 4;
        nanosleep(&(struct timespec){ .tv_nsec = GD_MIN(nap_ns, longest_ns) }, NULL);
    }
}

static gpudsp_status cuda_event_wait(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    return GD_IN_CONTEXT(queue, sleep_until((CUevent)event));
}

static gpudsp_status cuda_event_elapsed_us(gpudsp_queue* queue,
                                           gpudsp_internal_event* from,
                                           gpudsp_internal_event* to,
                                           double* us)
{
    float milliseconds;
    GD_TRY(CALL(queue, cuEventElapsedTime, &milliseconds, (CUevent)from, (CUevent)to));
    *us = 1e3 * milliseconds;
    return GPUDSP_OK;
}

static void cuda_event_destroy(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    if (!gd_enter(queue))
        return;
    gd_driver.cuEventDestroy((CUevent)event);
    gd_leave(GPUDSP_OK);
}

gpudsp_status
gd_cuda_open(gpudsp_queue* queue, int cuda_device, bool own_stream, void* stream)
{
    static const gd_backend backend = {
        .close = cuda_close,
        .wait = cuda_wait,
        .alloc = cuda_alloc,
        .free = cuda_free,
        .copy = cuda_copy,
        .map_ring = cuda_map_ring,
        .unmap_ring = cuda_unmap_ring,
        .pin = cuda_pin,
        .mapped_address = cuda_mapped_address,
        .unpin = cuda_unpin,
        .event_create = cuda_event_create,
        .event_record = cuda_event_record,
        .event_follow = cuda_event_follow,
        .event_wait = cuda_event_wait,
        .event_query = cuda_event_query,
        .event_elapsed_us = cuda_event_elapsed_us,
        .event_destroy = cuda_event_destroy,
    };
    const gd_card* card;
    GD_TRY(gd_card_start(cuda_device, &card));
    *queue = (gpudsp_queue){
        .backend = &backend,
        .card = card->name,
        .limits = &card->limits,
        .cuda_device = card->number,
        .context = card->context,
        .stream = stream,
        .owns_stream = own_stream,
    };
    snprintf(queue->device, sizeof queue->device, "cuda:%d", card->number);
    if (!own_stream)
        return GPUDSP_OK;
    return CALL(queue, cuStreamCreate, (CUstream*)&queue->stream, CU_STREAM_NON_BLOCKING);
}

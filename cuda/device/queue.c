/* Choosing a device, and passing calls on to its backend. */
#include "device/queue.h"

#include "base/error.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_uint_fast64_t bytes_uploaded, bytes_downloaded;

static gpudsp_status open_named(gpudsp_queue* queue, const char* what, const char* name)
{
    if (strcmp(name, "auto") == 0)
        name = gpudsp_internal_why_no_gpu() ? "cpu" : "cuda";
    if (strcmp(name, "cpu") == 0) {
        gd_cpu_open(queue);
        return GPUDSP_OK;
    }
    if (strcmp(name, "fake") == 0)
        return gd_fake_open(queue);
    if (strcmp(name, "cuda") == 0)
        return gd_cuda_open(queue, -1, true, NULL);
    if (strncmp(name, "cuda:", 5) == 0 && isdigit((unsigned char)name[5])) {
        char* end;
        const long number = strtol(name + 5, &end, 10);
        if (*end == '\0' && number <= INT16_MAX)
            return gd_cuda_open(queue, (int)number, true, NULL);
    }
    return GD_REFUSE("%s is '%s'; use auto, cpu, cuda or cuda:N", what, name);
}

static gpudsp_status keep(gpudsp_status opened, gpudsp_queue* queue, gpudsp_queue** made)
{
    if (opened != GPUDSP_OK) {
        free(queue);
        queue = NULL;
    }
    *made = queue;
    return opened;
}

gpudsp_status gpudsp_queue_create(const char* device, gpudsp_queue** made)
{
    if (!made)
        return GD_REFUSE("queue: made is NULL; pass the address of a pointer");
    *made = NULL;
    const char* what = "device";
    const char* preferred = getenv("GPUDSP_DEVICE");
    if (!device)
        device = "auto";
    if (strcmp(device, "auto") == 0 && preferred && *preferred) {
        what = "GPUDSP_DEVICE";
        device = preferred;
    }
    gpudsp_queue* queue;
    GD_NEW(queue, 1);
    return keep(open_named(queue, what, device), queue, made);
}

gpudsp_status gpudsp_queue_wrap(int cuda_device, void* cuda_stream, gpudsp_queue** made)
{
    if (!made)
        return GD_REFUSE("queue: made is NULL; pass the address of a pointer");
    *made = NULL;
    if (cuda_device < 0)
        return GD_REFUSE("queue: cuda_device is %d; use 0 or more", cuda_device);
    gpudsp_queue* queue;
    GD_NEW(queue, 1);
    return keep(gd_cuda_open(queue, cuda_device, false, cuda_stream), queue, made);
}

void gpudsp_queue_destroy(gpudsp_queue* queue)
{
    if (queue)
        queue->backend->close(queue);
    free(queue);
}

const char* gpudsp_queue_device(const gpudsp_queue* queue) { return queue->device; }

const char* gpudsp_internal_queue_card(const gpudsp_queue* queue) { return queue->card; }

const gpudsp_internal_limits* gpudsp_internal_queue_limits(const gpudsp_queue* queue)
{
    return queue->limits;
}

void* gpudsp_internal_queue_stream(const gpudsp_queue* queue)
{
    return queue->limits ? queue->stream : NULL;
}

gpudsp_status gpudsp_queue_wait(gpudsp_queue* queue)
{
    return queue->backend->wait(queue);
}

gpudsp_status gpudsp_queue_alloc(gpudsp_queue* queue, size_t bytes, void** made)
{
    *made = NULL;
    const gpudsp_status status = queue->backend->alloc(queue, bytes ? bytes : 1, made);
    if (status != GPUDSP_OK)
        gd_set_error("cannot allocate %zu bytes on %s: %s",
                     bytes,
                     queue->device,
                     gpudsp_last_error());
    return status;
}

void gpudsp_queue_free(gpudsp_queue* queue, void* memory)
{
    if (memory)
        queue->backend->free(queue, memory);
}

gpudsp_status
gpudsp_internal_copy(gpudsp_queue* queue, void* to, const void* from, size_t bytes)
{
    if (bytes == 0)
        return GPUDSP_OK;
    if (!to || !from)
        return GD_REFUSE(
            "queue: cannot copy %zu bytes %s NULL", bytes, to ? "from" : "to");
    return queue->backend->copy(queue, to, from, bytes);
}

static bool has_own_memory(const gpudsp_queue* queue)
{
    return queue->limits || queue->address_mark;
}

gpudsp_status gpudsp_queue_upload(gpudsp_queue* queue,
                                  void* to_device,
                                  const void* from_host,
                                  size_t bytes)
{
    if (has_own_memory(queue))
        bytes_uploaded += bytes;
    return gpudsp_internal_copy(queue, to_device, from_host, bytes);
}

gpudsp_status gpudsp_queue_download(gpudsp_queue* queue,
                                    void* to_host,
                                    const void* from_device,
                                    size_t bytes)
{
    gd_count_download(queue, bytes);
    return gpudsp_internal_copy(queue, to_host, from_device, bytes);
}

void gd_count_download(const gpudsp_queue* queue, size_t bytes)
{
    if (has_own_memory(queue))
        bytes_downloaded += bytes;
}

void gpudsp_internal_traffic(uint64_t* uploaded, uint64_t* downloaded)
{
    *uploaded = bytes_uploaded;
    *downloaded = bytes_downloaded;
}

gpudsp_status gpudsp_internal_pin(gpudsp_queue* queue, void* host, size_t bytes)
{
    return queue->backend->pin(queue, host, bytes);
}

gpudsp_status
gpudsp_internal_mapped_address(gpudsp_queue* queue, void* host, void** mapped)
{
    return queue->backend->mapped_address(queue, host, mapped);
}

void gpudsp_internal_unpin(gpudsp_queue* queue, void* host)
{
    queue->backend->unpin(queue, host);
}

gpudsp_status gpudsp_internal_event_create(gpudsp_queue* queue,
                                           bool timed,
                                           gpudsp_internal_event** made)
{
    return queue->backend->event_create(queue, timed, made);
}

gpudsp_status gpudsp_internal_event_record(gpudsp_queue* queue,
                                           gpudsp_internal_event* event)
{
    return queue->backend->event_record(queue, event);
}

gpudsp_status gpudsp_internal_event_follow(gpudsp_queue* queue,
                                           gpudsp_internal_event* event)
{
    return queue->backend->event_follow(queue, event);
}

gpudsp_status gpudsp_internal_event_wait(gpudsp_queue* queue,
                                         gpudsp_internal_event* event)
{
    return queue->backend->event_wait(queue, event);
}

gpudsp_status gpudsp_internal_event_elapsed_us(gpudsp_queue* queue,
                                               gpudsp_internal_event* from,
                                               gpudsp_internal_event* to,
                                               double* elapsed_us)
{
    return queue->backend->event_elapsed_us(queue, from, to, elapsed_us);
}

void gpudsp_internal_event_destroy(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    if (event)
        queue->backend->event_destroy(queue, event);
}

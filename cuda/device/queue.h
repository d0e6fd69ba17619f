/* The queue, and the calls that each kind of device implements. */
#ifndef GD_DEVICE_QUEUE_H
#define GD_DEVICE_QUEUE_H

#include "internal/device.h"

/* The CPU path of an operation, given a copy of its arguments. */
typedef void (*gd_job)(const void* arguments);

/* internal/device.h and gpudsp/queue.h say what these do. The CPU has the first six. */
typedef struct {
    void (*close)(gpudsp_queue*);
    gpudsp_status (*wait)(gpudsp_queue*);
    gpudsp_status (*alloc)(gpudsp_queue*, size_t bytes, void** made);
    void (*free)(gpudsp_queue*, void* memory);
    gpudsp_status (*copy)(gpudsp_queue*, void* to, const void* from, size_t bytes);
    /* NULL on a real GPU, which runs kernels instead. */
    gpudsp_status (*run)(gpudsp_queue*, gd_job job, const void* arguments, size_t bytes);

    /* Leaves made->base NULL if the device cannot map memory twice. */
    gpudsp_status (*map_ring)(gpudsp_queue*,
                              size_t min_bytes,
                              gpudsp_internal_ring* made);
    void (*unmap_ring)(gpudsp_queue*, gpudsp_internal_ring*);
    gpudsp_status (*pin)(gpudsp_queue*, void* host, size_t bytes);
    gpudsp_status (*mapped_address)(gpudsp_queue*, void* host, void** mapped);
    void (*unpin)(gpudsp_queue*, void* host);
    gpudsp_status (*event_create)(gpudsp_queue*,
                                  bool timed,
                                  gpudsp_internal_event** made);
    gpudsp_status (*event_record)(gpudsp_queue*, gpudsp_internal_event*);
    gpudsp_status (*event_follow)(gpudsp_queue*, gpudsp_internal_event*);
    gpudsp_status (*event_wait)(gpudsp_queue*, gpudsp_internal_event*);
    /* Whether its place has been reached. It does not wait. */
    gpudsp_status (*event_query)(gpudsp_queue*, gpudsp_internal_event*, bool* is_reached);
    gpudsp_status (*event_elapsed_us)(gpudsp_queue*,
                                      gpudsp_internal_event* from,
                                      gpudsp_internal_event* to,
                                      double* us);
    void (*event_destroy)(gpudsp_queue*, gpudsp_internal_event*);
} gd_backend;

struct gpudsp_queue {
    const gd_backend* backend;
    char device[24];
    const char* card;
    const gpudsp_internal_limits* limits; /* NULL unless this is a real GPU */
    uintptr_t address_mark; /* bits that the fake device sets in addresses */

    int cuda_device;
    void* context;
    void* stream;
    bool owns_stream;
};

/* Each fills in a zeroed queue. A negative cuda_device is the first usable one. */
void gd_cpu_open(gpudsp_queue* queue);
gpudsp_status gd_fake_open(gpudsp_queue* queue);
gpudsp_status
gd_cuda_open(gpudsp_queue* queue, int cuda_device, bool own_stream, void* stream);

/*
 * Turns a device address into one that a CPU job can read. They differ only on the fake
 * device.
 */
static inline void* gd_job_address(const gpudsp_queue* queue, const void* memory)
{
    return memory ? (void*)((uintptr_t)memory ^ queue->address_mark) : NULL;
}

/*
 * Runs any jobs that the fake device has put off. Call it before freeing what they point
 * to. It cannot fail.
 */
void gd_finish_jobs(gpudsp_queue* queue);

/* Adds to the count of bytes downloaded, for a kernel that writes to pinned memory. */
void gd_count_download(const gpudsp_queue* queue, size_t bytes);

#endif

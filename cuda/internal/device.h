/*
 * What the blocks and the tests need from a device, beyond the public queue.
 * The headers in this folder are not installed, and promise nothing between versions.
 */
#ifndef GPUDSP_INTERNAL_DEVICE_H
#define GPUDSP_INTERNAL_DEVICE_H

#include <gpudsp/queue.h>
#include <stdbool.h>

/* All that a plan may know of a card. */
typedef struct {
    int arch; /* 90 for sm_90 */
    int sm_count;
    int shared_bytes_per_block;
    int l2_bytes;
} gpudsp_internal_limits;

/* NULL unless the queue is on a real GPU. */
GPUDSP_EXPORT const gpudsp_internal_limits*
gpudsp_internal_queue_limits(const gpudsp_queue* queue);

/* The queue's cudaStream_t. NULL unless the queue is on a real GPU. */
GPUDSP_EXPORT void* gpudsp_internal_queue_stream(const gpudsp_queue* queue);

/* The card's product name, or "CPU". */
GPUDSP_EXPORT const char* gpudsp_internal_queue_card(const gpudsp_queue* queue);

/* Why "auto" finds no GPU, or NULL if it finds one. */
GPUDSP_EXPORT const char* gpudsp_internal_why_no_gpu(void);

/* Writes the CUDA versions, the cards and the kernel cache, a line each. */
GPUDSP_EXPORT void gpudsp_internal_describe(char* text, size_t capacity);

GPUDSP_EXPORT size_t gpudsp_internal_sample_bytes(gpudsp_sample_type type);
GPUDSP_EXPORT bool gpudsp_internal_sample_is_complex(gpudsp_sample_type type);
GPUDSP_EXPORT gpudsp_status gpudsp_internal_sample_type(const char* name,
                                                        gpudsp_sample_type* type);

/* Bytes that have crossed between host and device in this process. */
GPUDSP_EXPORT void gpudsp_internal_traffic(uint64_t* uploaded, uint64_t* downloaded);

/* A queued copy within the device. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_copy(gpudsp_queue* queue,
                                                 void* to,
                                                 const void* from,
                                                 size_t bytes);

/* Memory of which base[i] and base[i + bytes] are the same, so that no span wraps. */
typedef struct {
    char* base;
    size_t bytes;
    bool mirrored; /* two real halves, kept alike by gpudsp_internal_ring_commit */
} gpudsp_internal_ring;

/* Both kinds start at min_bytes or a little more. A host ring starts as zeros. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_host_ring_create(size_t min_bytes,
                                                             gpudsp_internal_ring* made);
GPUDSP_EXPORT void gpudsp_internal_host_ring_destroy(gpudsp_internal_ring* ring);

/* The rest is for a GPU or the fake device, not for the CPU. */

GPUDSP_EXPORT gpudsp_status gpudsp_internal_ring_create(gpudsp_queue* queue,
                                                        size_t min_bytes,
                                                        gpudsp_internal_ring* made);
/* Call after queuing a write of `bytes` at base + offset. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_ring_commit(gpudsp_queue* queue,
                                                        const gpudsp_internal_ring* ring,
                                                        size_t offset,
                                                        size_t bytes);
/* No queued work may still use the ring. */
GPUDSP_EXPORT void gpudsp_internal_ring_destroy(gpudsp_queue* queue,
                                                gpudsp_internal_ring* ring);

/* Page-locks host memory for every device. Kernels reach it at the mapped address. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_pin(gpudsp_queue* queue,
                                                void* host,
                                                size_t bytes);
GPUDSP_EXPORT gpudsp_status gpudsp_internal_mapped_address(gpudsp_queue* queue,
                                                           void* host,
                                                           void** mapped);
GPUDSP_EXPORT void gpudsp_internal_unpin(gpudsp_queue* queue, void* host);

/* A place in a queue. `queue` is any queue of the event's device, except where noted. */
typedef struct gpudsp_internal_event gpudsp_internal_event;

GPUDSP_EXPORT gpudsp_status gpudsp_internal_event_create(gpudsp_queue* queue,
                                                         bool timed,
                                                         gpudsp_internal_event** made);
/* Moves the event to the present end of this queue. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_event_record(gpudsp_queue* queue,
                                                         gpudsp_internal_event* event);
/* Holds later work on this queue until the event's present place is reached. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_event_follow(gpudsp_queue* queue,
                                                         gpudsp_internal_event* event);
/* Puts the calling thread to sleep until then. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_event_wait(gpudsp_queue* queue,
                                                       gpudsp_internal_event* event);
/* Between two timed events that have been reached, on a real GPU. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_event_elapsed_us(gpudsp_queue* queue,
                                                             gpudsp_internal_event* from,
                                                             gpudsp_internal_event* to,
                                                             double* elapsed_us);
GPUDSP_EXPORT void gpudsp_internal_event_destroy(gpudsp_queue* queue,
                                                 gpudsp_internal_event* event);

/* For tests: compiles an embedded source with no constants defined. Needs no GPU. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_compile(const char* path, int arch);

/* For tests: rings made from now on are mirrored, as on a card that cannot map twice. */
GPUDSP_EXPORT void gpudsp_internal_force_mirrored_rings(bool force);

/* For tests: the device "fake" fails for good after this many calls. Negative: never. */
GPUDSP_EXPORT void gpudsp_internal_fake_fail_after(long calls);

#endif

/*
 * A device and one ordered queue of work on it.
 *
 * On a GPU, copies and `process` calls return before their work is done, and run in the
 * order of the calls. On the CPU they are done on return, and "device memory" is any
 * host memory. A queue must outlive the objects made on it.
 *
 * A process that is forked after CUDA has started cannot use a GPU. There "auto" means
 * the CPU, and a GPU, or a queue inherited on one, gives GPUDSP_NO_DEVICE.
 */
#ifndef GPUDSP_QUEUE_H
#define GPUDSP_QUEUE_H

#include <gpudsp/types.h>

typedef struct gpudsp_queue gpudsp_queue;

/*
 * device is "cpu", "cuda", "cuda:N" or "auto" (also NULL). "auto" means what the
 * environment variable GPUDSP_DEVICE names; without it, the first usable GPU, or the CPU.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_queue_create(const char* device, gpudsp_queue** made);

/* Queues on the caller's cudaStream_t, in the device's primary context. Never owns it. */
GPUDSP_EXPORT gpudsp_status gpudsp_queue_wrap(int cuda_device,
                                              void* cuda_stream,
                                              gpudsp_queue** made);

/* "cpu" or "cuda:N". The queue owns the text. */
GPUDSP_EXPORT const char* gpudsp_queue_device(const gpudsp_queue* queue);

/* Device memory. Freeing waits for queued work, and accepts NULL. */
GPUDSP_EXPORT gpudsp_status gpudsp_queue_alloc(gpudsp_queue* queue,
                                               size_t bytes,
                                               void** made);
GPUDSP_EXPORT void gpudsp_queue_free(gpudsp_queue* queue, void* memory);

/* Queued copies. Leave the host memory alone until gpudsp_queue_wait has returned. */
GPUDSP_EXPORT gpudsp_status gpudsp_queue_upload(gpudsp_queue* queue,
                                                void* to_device,
                                                const void* from_host,
                                                size_t bytes);
GPUDSP_EXPORT gpudsp_status gpudsp_queue_download(gpudsp_queue* queue,
                                                  void* to_host,
                                                  const void* from_device,
                                                  size_t bytes);

/* Waits for all queued work, and reports an error that any of it met. */
GPUDSP_EXPORT gpudsp_status gpudsp_queue_wait(gpudsp_queue* queue);

GPUDSP_EXPORT void gpudsp_queue_destroy(gpudsp_queue* queue); /* NULL is fine */

#endif

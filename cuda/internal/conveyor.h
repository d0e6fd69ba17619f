/*
 * Copies between a device and arrays in ordinary host memory, at the speed of the bus.
 *
 * A GPU reaches only page-locked memory, and one core cannot fill that as fast as the bus
 * empties it. So a conveyor has a small ring of it for each direction, threads that copy
 * to and from the rings, and a queue for each direction. Uploads, downloads and the
 * caller's own work then all overlap.
 *
 * It serves one thread at a time, and only that thread calls the device. So a transfer
 * gets further than its ring only during these calls.
 */
#ifndef GPUDSP_INTERNAL_CONVEYOR_H
#define GPUDSP_INTERNAL_CONVEYOR_H

#include "internal/stream.h"

typedef struct gpudsp_internal_conveyor gpudsp_internal_conveyor;

/* What an upload does to each element. Integers keep their values. */
typedef enum {
    GPUDSP_WIDEN_NOTHING = 0,
    GPUDSP_WIDEN_INT8 = 1, /* these four to floats */
    GPUDSP_WIDEN_UINT8 = 2,
    GPUDSP_WIDEN_INT16 = 3,
    GPUDSP_WIDEN_UINT16 = 4,
    GPUDSP_WIDEN_INT32 = 5, /* and these to doubles */
    GPUDSP_WIDEN_INT64 = 6
} gpudsp_internal_widening;

/* An array as NumPy describes one. On the device it is dense, with its last axis fastest.
 */
typedef struct {
    void* first; /* need not be aligned */
    int n_axes;  /* up to 64 */
    const int64_t* lengths;
    const int64_t* strides_bytes;
    size_t element_bytes; /* a power of two, up to 64 */
    gpudsp_internal_widening widening;
} gpudsp_internal_host_array;

/* For the device of that queue, which is no CPU. `threads` counts the caller's. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_conveyor_create(
    gpudsp_queue* queue, int threads, gpudsp_internal_conveyor** made);

/*
 * Each starts a transfer, which follows the work that `queue` has been given so far. The
 * array's memory is in use until finish has said so, or stop has returned. An upload's is
 * free once it has been joined, unless that memory is itself page-locked.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_conveyor_upload(gpudsp_internal_conveyor* c,
                                gpudsp_queue* queue,
                                void* to_device,
                                const gpudsp_internal_host_array* from,
                                uint64_t* ticket);
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_conveyor_download(gpudsp_internal_conveyor* c,
                                  gpudsp_queue* queue,
                                  const gpudsp_internal_host_array* to,
                                  const void* from_device,
                                  uint64_t* ticket);

/*
 * These two give up after patience_ms, which may be 0, so that the caller can look for
 * signals, and must be called again until *is_done. join makes the later work of `queue`
 * follow a transfer, and those before it in its direction. finish waits for all
 * transfers.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_conveyor_join(gpudsp_internal_conveyor* c,
                                                          gpudsp_queue* queue,
                                                          uint64_t ticket,
                                                          int patience_ms,
                                                          bool* is_done);
GPUDSP_EXPORT gpudsp_status gpudsp_internal_conveyor_finish(gpudsp_internal_conveyor* c,
                                                            int patience_ms,
                                                            bool* is_done);

/* Abandons all transfers, and leaves their memory alone from now on. After a failure,
 * call this before anything else. */
GPUDSP_EXPORT void gpudsp_internal_conveyor_stop(gpudsp_internal_conveyor* c);

/* It stops first. In a forked child, which has none of the threads, it does nothing. */
GPUDSP_EXPORT void gpudsp_internal_conveyor_destroy(gpudsp_internal_conveyor* c);

/* For a stream that has taken only some pieces of an array. Its calls are then refused
 * until it is reset, as after any call that has failed midway. */
GPUDSP_EXPORT void gpudsp_internal_stream_abandon(gpudsp_internal_stream* s);

#endif

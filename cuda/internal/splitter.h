/*
 * Picks columns out of frames of samples, on the queue's device, into narrower
 * frames or into one ring per column. It can store them as integers on the way, so that
 * only those which it picks count as clipped.
 */
#ifndef GPUDSP_INTERNAL_SPLITTER_H
#define GPUDSP_INTERNAL_SPLITTER_H

#include "internal/device.h"

typedef struct gpudsp_internal_splitter gpudsp_internal_splitter;

/* Picks zeros. */
enum { GPUDSP_INTERNAL_SILENT_COLUMN = 0x7fffffff };

/* Frame n of pick `port` goes to base[n % ring_items]. */
typedef struct {
    void* base; /* device memory, or the mapped address of pinned memory */
    uint32_t ring_items;
    uint32_t port;
    bool on_host;
} gpudsp_internal_splitter_target;

/* Frames come `width` wide. The two types may differ only if both are complex, and the
 * input is not of integers. There are n_ports picks, with up to three targets each, which
 * are listed together. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_splitter_create(gpudsp_queue* queue,
                                uint32_t width,
                                uint32_t n_ports,
                                gpudsp_sample_type input_type,
                                gpudsp_sample_type output_type,
                                gpudsp_internal_splitter** made);

/* Both copy their table, wait for the queue, and act on calls made after them. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_splitter_set_columns(
    gpudsp_internal_splitter* s, const uint32_t* columns);
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_splitter_set_targets(gpudsp_internal_splitter* s,
                                     const gpudsp_internal_splitter_target* targets,
                                     size_t n_targets);

/* out[n][port] = in[n][columns[port]]. It adds those that clip to *clipped, which is
 * device memory, or NULL unless they are integers. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_splitter_gather(gpudsp_internal_splitter* s,
                                                            const void* in,
                                                            uint32_t n_frames,
                                                            void* out,
                                                            uint64_t* clipped);

/* Writes frames first_frame onwards to the targets. n_frames fits in every ring.
 * Here, `clipped` has a count for each port. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_splitter_scatter(gpudsp_internal_splitter* s,
                                                             const void* in,
                                                             uint32_t n_frames,
                                                             uint64_t first_frame,
                                                             uint64_t* clipped);

GPUDSP_EXPORT void gpudsp_internal_splitter_destroy(gpudsp_internal_splitter* s);

#endif

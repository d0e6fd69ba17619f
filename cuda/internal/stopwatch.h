/* Timing calls on a GPU, and measuring the limits that they are held against. */
#ifndef GPUDSP_INTERNAL_STOPWATCH_H
#define GPUDSP_INTERNAL_STOPWATCH_H

#include "internal/stream.h"

/*
 * The median time of a process call, over 1 to 99 groups of about 1.5 ms of back-to-back
 * calls. They take n_sets sets of addresses in turn: in[set][port] and out[set][port].
 * With `restarts`, each call begins a new stream.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_stream_time(gpudsp_internal_stream* s,
                                                        const void* const* in,
                                                        size_t n_in,
                                                        void* const* out,
                                                        size_t out_capacity,
                                                        size_t n_sets,
                                                        bool restarts,
                                                        int groups,
                                                        double* median_us);

typedef struct {
    double bytes_per_us;        /* of a copy within the device, read and written */
    double flops_per_us;        /* float32 multiply-adds, each counted as two */
    double launch_us;           /* from one empty kernel to the next */
    double upload_bytes_per_us; /* from page-locked host memory */
} gpudsp_internal_peaks;

GPUDSP_EXPORT gpudsp_status gpudsp_internal_measure_peaks(gpudsp_queue* queue,
                                                          gpudsp_internal_peaks* peaks);

#endif

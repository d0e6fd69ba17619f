/*
 * Any operation's object, whatever its type. Blocks, Python, tests and benchmarks drive
 * streams through these calls, and the typed public calls are thin covers for them.
 *
 * A pointer to a public object, such as a gpudsp_welch*, may be cast to a
 * gpudsp_internal_stream*, and back.
 */
#ifndef GPUDSP_INTERNAL_STREAM_H
#define GPUDSP_INTERNAL_STREAM_H

#include "internal/device.h"

typedef struct gpudsp_internal_stream gpudsp_internal_stream;

/* Each operation exports one of these, named gpudsp_internal_NAME_operation. */
typedef struct gpudsp_internal_operation gpudsp_internal_operation;

/* What the public create leaves at 0. */
typedef struct {
    /* A plan's name. If that cannot run, create fails. Where a planner searches, choices
     * from its listing may follow: "split:64", or "split:64;128" for the cheaper. */
    const char* method;
    const gpudsp_internal_limits* limits; /* to plan for, in place of the queue's own */
    bool keeps_no_history; /* for whole arrays: every call starts a new stream */
    int least_history;     /* samples, so that a longer filter can take over smoothly */
    /* For a search: a struct of internal/weights.h in place of the usual one, and text
     * that gets a line for each candidate, with its choices, a space and its cost in %a.
     */
    const void* weights;
    char* listing;
    size_t listing_capacity;
} gpudsp_internal_options;

/* The inputs of a stream, or its outputs. An item is `width` samples of one type. */
typedef struct {
    uint32_t count;
    gpudsp_sample_type type;
    size_t width;
} gpudsp_internal_ports;

typedef struct {
    gpudsp_internal_ports in, out;
    size_t batch;     /* independent streams in each port, from 1 */
    bool interleaved; /* [time][batch], and not [batch][time] */
    double delay_samples;
} gpudsp_internal_format;

/* config is the operation's public one. options may be NULL. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_stream_create(gpudsp_queue* queue,
                              const gpudsp_internal_operation* operation,
                              const void* config,
                              const gpudsp_internal_options* options,
                              gpudsp_internal_stream** made);

/* Checks a config and gives its format, with no device. With options->limits, it also
 * describes the plan for that card, and with `compile`, caches its kernels. */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_stream_preview(const gpudsp_internal_operation* operation,
                               const void* config,
                               const gpudsp_internal_options* options,
                               bool compile,
                               gpudsp_internal_format* format,
                               char* text,
                               size_t capacity);

GPUDSP_EXPORT const gpudsp_internal_format*
gpudsp_internal_stream_format(const gpudsp_internal_stream* s);

/*
 * The rest do what docs/c-api.md says under "Life cycle". in, n_in and out are host
 * arrays, with an entry for each port. Only the correlator's n_in may differ.
 */
GPUDSP_EXPORT size_t gpudsp_internal_stream_output_count(const gpudsp_internal_stream* s,
                                                         const size_t* n_in);
GPUDSP_EXPORT gpudsp_status gpudsp_internal_stream_process(gpudsp_internal_stream* s,
                                                           const void* const* in,
                                                           const size_t* n_in,
                                                           void* const* out,
                                                           size_t out_capacity,
                                                           size_t* n_out);
GPUDSP_EXPORT size_t gpudsp_internal_stream_flush_count(const gpudsp_internal_stream* s);
GPUDSP_EXPORT gpudsp_status gpudsp_internal_stream_flush(gpudsp_internal_stream* s,
                                                         void* const* out,
                                                         size_t out_capacity,
                                                         size_t* n_out);
GPUDSP_EXPORT gpudsp_status gpudsp_internal_stream_reset(gpudsp_internal_stream* s);
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_stream_clipped_count(gpudsp_internal_stream* s, uint64_t* count);
/* From now on it counts those in this device memory, which must outlive its calls. */
GPUDSP_EXPORT void gpudsp_internal_stream_count_clipped_in(gpudsp_internal_stream* s,
                                                           uint64_t* count);
GPUDSP_EXPORT const char* gpudsp_internal_stream_plan(const gpudsp_internal_stream* s);
GPUDSP_EXPORT void gpudsp_internal_stream_destroy(gpudsp_internal_stream* s);

/* s carries on where `previous` stands. Only the filters can. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_stream_take_over(
    gpudsp_internal_stream* s, const gpudsp_internal_stream* previous);

#endif

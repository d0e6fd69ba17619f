/*
 * What an operation supplies, and what stream.c does for it.
 *
 * An operation's object is a struct whose first field is a gd_stream. stream.c reads the
 * config, checks every call's addresses and room, keeps the history, frees what the
 * object owns, and names the operation in messages. So the functions of a gd_operation
 * only compute.
 */
#ifndef GD_STREAM_STREAM_H
#define GD_STREAM_STREAM_H

#include "base/error.h"
#include "internal/stream.h"
#include "stream/history.h"

enum { gd_max_ports = 64, gd_max_histories = 2, gd_max_kernels = 2 };

typedef gpudsp_internal_stream gd_stream;
typedef gpudsp_internal_operation gd_operation;

struct gpudsp_internal_stream {
    const gd_operation* operation;
    gpudsp_queue* queue; /* NULL in a preview, which only configures and plans */
    gpudsp_internal_options options; /* until create returns */
    gd_pool pool;                    /* all that the object owns */
    gd_pool setup;                   /* what is needed only until create returns */
    gpudsp_internal_format format;
    bool in_double; /* set from the format, once configure has returned */
    /* Device memory that counts clipped outputs, if they are integers. Else NULL. */
    unsigned long long* clipped;
    gd_reals taps; /* for GD_TAPS_CALLS: those in use, in the stream's precision */
    size_t n_taps;
    char plan[160];
    gd_history history[gd_max_histories]; /* of each input, after gd_keep_history */
    gd_kernel kernels[gd_max_kernels];    /* the operation's `entries`, on a GPU */
    bool is_broken; /* a call failed midway, so the stream is at no known place */
};

typedef struct {
    const void* const* in;
    const size_t* n_in;
    void* const* out;
    size_t capacity;             /* the items that each stream of `out` has room for */
    size_t n_out;                /* the items to make */
    unsigned long long* clipped; /* the stream's, as kernels and jobs address it */
    bool flushes;        /* there is no input, and what is unfinished is to be given */
    const void* details; /* for an operation's own calls to gd_run */
    gd_input joined[gd_max_histories]; /* each input after its history; gd_run sets it */
} gd_call;

/* It needs configure and process, and either `path` or plan and open. */
struct gpudsp_internal_operation {
    const char* name;
    size_t config_size, object_size;
    bool may_be_retried; /* a call that fails on the device leaves the stream as it was */
    bool has_own_paces;  /* its inputs may be given different counts */
    bool works_in_place; /* an output may be an input of its own type */

    /* For an operation with one method: its source, which is compiled with INPUT_FORMAT
     * defined, the kernels in it, and the threads in their blocks. */
    const char* path;
    const char* entries[gd_max_kernels];
    int threads;

    /* Checks every field, and sets the format. It uses no device. */
    gpudsp_status (*configure)(gd_stream*, const void* config);
    /* On a GPU: chooses a method for options.limits, names it in `plan`, and writes the
     * program that runs it. It uses no device. OUTPUT_FORMAT is then added to the
     * program, and IN_DOUBLE if the stream is. */
    gpudsp_status (*plan)(gd_stream*, gd_program*);
    /* Allocates and compiles. The program is NULL where the CPU path runs. */
    gpudsp_status (*open)(gd_stream*, const void* config, const gd_program*);

    /* Without these, each input item gives one output, and a flush gives none. */
    size_t (*output_count)(const gd_stream*, const size_t* n_in);
    size_t (*flush_count)(const gd_stream*);
    /* The samples of history that a call is to leave. Without it, as many as fit. */
    int (*history_left)(const gd_stream*, size_t n_in);
    /* May refuse a call, before anything has changed. */
    gpudsp_status (*admit)(const gd_stream*, const gd_call*);
    gpudsp_status (*process)(gd_stream*, const gd_call*);
    void (*reset)(gd_stream*);
    /* `previous` is another object of this operation, queue, batch and input type. */
    gpudsp_status (*take_over)(gd_stream*, const gd_stream* previous);
};

/* The format of `batch` streams, with one port each way and items of one sample. */
gpudsp_internal_format gd_format_of(gd_streams streams, gpudsp_sample_type output_type);

/* For `open`: keeps so many samples of each input from call to call. 0 is allowed. */
gpudsp_status gd_keep_history(gd_stream* s, int samples);

/* Launches one of `entries` with a thread for each of so many, or else runs the CPU's job
 * on the same arguments. Their addresses must have gone through gd_job_address. */
gpudsp_status gd_launch_entry(gd_stream* s,
                              int entry,
                              size_t threads,
                              gd_job job,
                              const void* arguments,
                              size_t bytes);

/* Checks a call and makes it, for an operation that chooses n_out itself. */
gpudsp_status gd_run(gd_stream* s, gd_call* call);

/* The rest is for an operation's typed calls, whose object may be NULL. */

gpudsp_status gd_check_object(const char* name, const void* object);

const void* gd_taps_in(const gd_stream* s, bool in_double, size_t* n_taps);

/* Also leaves a count of 0, for any failure that follows. */
gpudsp_status gd_begin_call(const char* name, const void* object, size_t* n_out);

/* As the calls in internal/stream.h, with the same count for every input. */
size_t gd_output_count(const gd_stream* s, size_t n_in);
gpudsp_status gd_process(const char* name,
                         gd_stream* s,
                         const void* const* in,
                         size_t n_in,
                         void* const* out,
                         size_t out_capacity,
                         size_t* n_out);

/*
 * Defines gpudsp_internal_NAME_operation from the initializers that follow the name, and
 * the public calls that are the same for every operation.
 */
#define GD_OPERATION(NAME, ...)                                                          \
    GPUDSP_EXPORT const gd_operation gpudsp_internal_##NAME##_operation = {              \
        .name = #NAME,                                                                   \
        .config_size = sizeof(gpudsp_##NAME##_config),                                   \
        .object_size = sizeof(gpudsp_##NAME),                                            \
        __VA_ARGS__                                                                      \
    };                                                                                   \
    gpudsp_status gpudsp_##NAME##_create(                                                \
        gpudsp_queue* queue, const gpudsp_##NAME##_config* config, gpudsp_##NAME** made) \
    {                                                                                    \
        gd_stream* s = NULL;                                                             \
        const gpudsp_status status = gpudsp_internal_stream_create(                      \
            queue, &gpudsp_internal_##NAME##_operation, config, NULL, made ? &s : NULL); \
        if (made)                                                                        \
            *made = (gpudsp_##NAME*)s;                                                   \
        return status;                                                                   \
    }                                                                                    \
    size_t gpudsp_##NAME##_flush_count(const gpudsp_##NAME* s)                           \
    {                                                                                    \
        return gpudsp_internal_stream_flush_count(&s->stream);                           \
    }                                                                                    \
    gpudsp_status gpudsp_##NAME##_flush(                                                 \
        gpudsp_##NAME* s, void* out, size_t out_capacity, size_t* n_out)                 \
    {                                                                                    \
        GD_TRY(gd_begin_call(#NAME, s, n_out));                                          \
        return gpudsp_internal_stream_flush(                                             \
            &s->stream, (void* [gd_max_ports]){ out }, out_capacity, n_out);             \
    }                                                                                    \
    gpudsp_status gpudsp_##NAME##_reset(gpudsp_##NAME* s)                                \
    {                                                                                    \
        GD_TRY(gd_check_object(#NAME, s));                                               \
        return gpudsp_internal_stream_reset(&s->stream);                                 \
    }                                                                                    \
    double gpudsp_##NAME##_delay_samples(const gpudsp_##NAME* s)                         \
    {                                                                                    \
        return s->stream.format.delay_samples;                                           \
    }                                                                                    \
    gpudsp_status gpudsp_##NAME##_clipped_count(gpudsp_##NAME* s, uint64_t* count)       \
    {                                                                                    \
        GD_TRY(gd_check_object(#NAME, s));                                               \
        return gpudsp_internal_stream_clipped_count(&s->stream, count);                  \
    }                                                                                    \
    const char* gpudsp_##NAME##_plan(const gpudsp_##NAME* s) { return s->stream.plan; }  \
    void gpudsp_##NAME##_destroy(gpudsp_##NAME* s)                                       \
    {                                                                                    \
        gpudsp_internal_stream_destroy((gd_stream*)s);                                   \
    }

/* Defines output_count, for an operation whose inputs are in step. */
#define GD_OUTPUT_COUNT(NAME)                                                \
    size_t gpudsp_##NAME##_output_count(const gpudsp_##NAME* s, size_t n_in) \
    {                                                                        \
        return gd_output_count(&s->stream, n_in);                            \
    }

/* Defines taps and taps_f64, for an operation that sets its stream's taps. */
#define GD_TAPS_CALLS(NAME)                                                        \
    const float* gpudsp_##NAME##_taps(const gpudsp_##NAME* s, size_t* n_taps)      \
    {                                                                              \
        return gd_taps_in(&s->stream, false, n_taps);                              \
    }                                                                              \
    const double* gpudsp_##NAME##_taps_f64(const gpudsp_##NAME* s, size_t* n_taps) \
    {                                                                              \
        return gd_taps_in(&s->stream, true, n_taps);                               \
    }

/* Defines output_count, process and take_over, for one input and one output. */
#define GD_FILTER_CALLS(NAME)                                                            \
    GD_OUTPUT_COUNT(NAME)                                                                \
    gpudsp_status gpudsp_##NAME##_process(gpudsp_##NAME* s,                              \
                                          const void* in,                                \
                                          size_t n_in,                                   \
                                          void* out,                                     \
                                          size_t out_capacity,                           \
                                          size_t* n_out)                                 \
    {                                                                                    \
        return gd_process(#NAME, (gd_stream*)s, &in, n_in, &out, out_capacity, n_out);   \
    }                                                                                    \
    gpudsp_status gpudsp_##NAME##_take_over(gpudsp_##NAME* s,                            \
                                            const gpudsp_##NAME* previous)               \
    {                                                                                    \
        GD_TRY(gd_check_object(#NAME, s));                                               \
        return gpudsp_internal_stream_take_over(&s->stream, (const gd_stream*)previous); \
    }

#endif

/* The latest samples of a batch of streams, kept on the device from call to call. */
#ifndef GD_STREAM_HISTORY_H
#define GD_STREAM_HISTORY_H

#include "device/kernel.h"
#include "stream/arguments.h"

typedef struct {
    gpudsp_sample_type type;
    int batch;
    bool interleaved;
    bool in_double; /* the precision of the history, and of all arithmetic */
} gd_streams;

/* In float. Set in_double from gd_in_double, once the output's type is known. */
static inline gd_streams
gd_streams_of(gpudsp_sample_type type, size_t batch, gpudsp_layout layout)
{
    return (gd_streams){ .type = type,
                         .batch = batch ? (int)batch : 1,
                         .interleaved = layout == GPUDSP_INTERLEAVED && batch > 1 };
}

/* Start from zeros but for the queue and the streams. That keeps no samples. */
typedef struct {
    gpudsp_queue* queue;
    gd_streams streams;
    void *now, *next; /* a call reads one; a long call writes the other */
    int pitch;        /* samples of each stream that they have room for */
    int count;        /* that `now` holds */
    int added;        /* by short calls, which write on in `now` and so move its end */
} gd_history;

/* Makes room for `pitch` samples, and holds none. After a failure all is as it was. */
gpudsp_status gd_history_resize(gd_history* h, int pitch);
void gd_history_free(gd_history* h);

/* Takes over the newest `count` samples of another, making room if it must. */
gpudsp_status gd_history_copy(gd_history* h, const gd_history* from, int count);

/* Describes a call's input. The call is to leave at most `keep` samples. */
gd_input gd_history_join(const gd_history* h, const void* in, size_t n_in, int keep);

/* Once that call is queued. */
void gd_history_advance(gd_history* h, const gd_input* input);

/* For a GPU path: sets input->movers for this kernel, and returns them. */
unsigned gd_input_movers(gd_input* input, const gd_kernel* kernel);
void gd_define_streams(gd_program* program, const gd_streams* streams);
/* stream.c does this for the program that `plan` writes. Any other needs it too. */
void gd_define_output(gd_program* program, gpudsp_sample_type type, bool in_double);

/* For a CPU path: the same input at the addresses that a job sees. */
gd_input gd_input_for_job(const gpudsp_queue* queue, gd_input input);
#define gd_input_gather GD_REAL(gd_input_gather)
#define gd_input_move_history GD_REAL(gd_input_move_history)
/* Samples first to first + count - 1 of one stream, as gd_real. */
void gd_input_gather(const gd_streams* streams,
                     const gd_input* input,
                     size_t stream,
                     int64_t first,
                     int64_t count,
                     gd_real* to);
void gd_input_move_history(const gd_streams* streams, const gd_input* input);

#endif

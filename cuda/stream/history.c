#include "stream/history.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/samples.h"

static size_t working_bytes(const gd_streams* streams, size_t samples)
{
    return samples * gd_sample_floats(streams->type) *
           (size_t)gd_real_bytes(streams->in_double);
}

/* Room after each stream's history. Without it every call would move the whole history,
 * and a long one that comes in short calls would cost the square of its length. */
static int spare(const gd_history* h) { return h->pitch / 4; }
static size_t row(const gd_history* h) { return (size_t)h->pitch + (size_t)spare(h); }

static char* now_at(const gd_history* h, size_t sample)
{
    return (char*)h->now + working_bytes(&h->streams, (size_t)h->added + sample);
}

void gd_history_free(gd_history* h)
{
    if (!h->queue)
        return;
    gpudsp_queue_free(h->queue, h->now);
    gpudsp_queue_free(h->queue, h->next);
}

gpudsp_status gd_history_resize(gd_history* h, int pitch)
{
    gd_history made = { .queue = h->queue, .streams = h->streams, .pitch = pitch };
    const size_t bytes = working_bytes(
        &h->streams, (size_t)h->streams.batch * row(&made) + (size_t)spare(&made));
    gpudsp_status status = gpudsp_queue_alloc(h->queue, bytes, &made.now);
    if (status == GPUDSP_OK)
        status = gpudsp_queue_alloc(h->queue, bytes, &made.next);
    gd_history_free(status == GPUDSP_OK ? h : &made);
    if (status == GPUDSP_OK)
        *h = made;
    return status;
}

static char* tail(const gd_history* h, size_t stream, int count)
{
    return now_at(h, (stream + 1) * row(h) - (size_t)count);
}

gpudsp_status gd_history_copy(gd_history* h, const gd_history* from, int count)
{
    if (count > h->pitch)
        GD_TRY(gd_history_resize(h, count));
    for (size_t s = 0; s < (size_t)h->streams.batch; s++)
        GD_TRY(gpudsp_internal_copy(h->queue,
                                    tail(h, s, count),
                                    tail(from, s, count),
                                    working_bytes(&h->streams, (size_t)count)));
    h->count = count;
    return GPUDSP_OK;
}

gd_input gd_history_join(const gd_history* h, const void* in, size_t n_in, int keep)
{
    const size_t kept = GD_MIN((size_t)h->count + n_in, (size_t)GD_MIN(keep, h->pitch));
    const bool adds = n_in < kept && n_in <= (size_t)(spare(h) - h->added);
    return (gd_input){
        .in = in,
        .history = h->now ? now_at(h, 0) : NULL,
        .next_history = adds ? now_at(h, n_in) : h->next,
        .n_in = (long long)n_in,
        .history_pitch = (int)row(h),
        .n_history = h->count,
        .next_n_history = (int)(adds || n_in == 0 ? n_in : kept),
        .n_kept = (int)kept,
        .n_streams = (unsigned)h->streams.batch,
    };
}

void gd_history_advance(gd_history* h, const gd_input* input)
{
    if (input->n_in == 0)
        return;
    h->count = input->n_kept;
    if (input->next_n_history < input->n_kept) {
        h->added += input->next_n_history;
        return;
    }
    h->next = h->now;
    h->now = input->next_history;
    h->added = 0;
}

/* Each stream gets an equal number of movers, or takes its turn at one. */
unsigned gd_input_movers(gd_input* input, const gd_kernel* kernel)
{
    const unsigned most = (unsigned)kernel->resident_blocks, streams = input->n_streams;
    const unsigned wanted =
        (unsigned)GD_DIVIDE_UP(input->next_n_history, kernel->threads);
    input->movers = GD_MIN(streams, most) * GD_MIN(wanted, GD_MAX(most / streams, 1));
    return input->movers;
}

void gd_define_streams(gd_program* program, const gd_streams* streams)
{
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(streams->type));
    gd_define(program, "INTERLEAVE", "%d", streams->interleaved ? streams->batch : 1);
}

void gd_define_output(gd_program* program, gpudsp_sample_type type, bool in_double)
{
    gd_define(program, "OUTPUT_FORMAT", "format::%s", gd_sample_name(type));
    if (in_double)
        gd_define(program, "IN_DOUBLE", "1");
}

gd_input gd_input_for_job(const gpudsp_queue* queue, gd_input input)
{
    input.in = gd_job_address(queue, input.in);
    input.history = gd_job_address(queue, input.history);
    input.next_history = gd_job_address(queue, input.next_history);
    return input;
}

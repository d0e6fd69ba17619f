#include "internal/stopwatch.h"

#include "base/error.h"
#include "device/kernel.h"
#include "ops/stopwatch/arguments.h"
#include "stream/stream.h"

#include <stdlib.h>
#include <string.h>

enum { max_groups = 99, usual_groups = 21 };
static const double group_us = 1500.0;

/* Queues call number `index`. */
typedef gpudsp_status (*timed_call)(void* context, size_t index);

typedef struct {
    gpudsp_queue* queue;
    timed_call call;
    void* context;
    size_t calls_made;
    gpudsp_internal_event *start, *stop;
} stopwatch;

static gpudsp_status time_group(stopwatch* s, size_t calls, double* us_per_call)
{
    /* An untimed call goes first, so that the card is not idle when the clock starts. */
    GD_TRY(s->call(s->context, s->calls_made++));
    GD_TRY(gpudsp_internal_event_record(s->queue, s->start));
    for (size_t i = 0; i < calls; i++)
        GD_TRY(s->call(s->context, s->calls_made++));
    GD_TRY(gpudsp_internal_event_record(s->queue, s->stop));
    GD_TRY(gpudsp_internal_event_wait(s->queue, s->stop));
    GD_TRY(gpudsp_internal_event_elapsed_us(s->queue, s->start, s->stop, us_per_call));
    *us_per_call /= (double)calls;
    return GPUDSP_OK;
}

static int ascending(const void* a, const void* b)
{
    return (*(const double*)a > *(const double*)b) -
           (*(const double*)a < *(const double*)b);
}

static gpudsp_status time_groups(stopwatch* s, int groups, double* median_us)
{
    GD_TRY(gpudsp_internal_event_create(s->queue, true, &s->start));
    GD_TRY(gpudsp_internal_event_create(s->queue, true, &s->stop));
    double rough, times[max_groups];
    GD_TRY(time_group(s, 2, &rough));
    for (int i = 0; i < groups; i++)
        GD_TRY(time_group(s, (size_t)(group_us / (rough + 1.0)) + 1, &times[i]));
    qsort(times, (size_t)groups, sizeof *times, ascending);
    *median_us = times[groups / 2];
    return GPUDSP_OK;
}

static gpudsp_status need_gpu(const gpudsp_queue* queue)
{
    return queue->limits
               ? GPUDSP_OK
               : GD_REFUSE("stopwatch: the device is %s; use a GPU", queue->device);
}

static gpudsp_status time_calls(
    gpudsp_queue* queue, timed_call call, void* context, int groups, double* median_us)
{
    GD_TRY(need_gpu(queue));
    if (groups < 1 || groups > max_groups)
        return GD_REFUSE("stopwatch: groups is %d; use 1 to %d", groups, max_groups);
    stopwatch s = { .queue = queue, .call = call, .context = context };
    const gpudsp_status status = time_groups(&s, groups, median_us);
    gpudsp_internal_event_destroy(queue, s.start);
    gpudsp_internal_event_destroy(queue, s.stop);
    return status;
}

typedef struct {
    gd_stream* s;
    const void* const* in;
    void* const* out;
    size_t n_in, capacity, n_sets;
    bool restarts;
} process_calls;

static gpudsp_status process(void* context, size_t index)
{
    const process_calls* p = context;
    const size_t set = index % p->n_sets;
    GD_TRY(p->restarts ? gpudsp_internal_stream_reset(p->s) : GPUDSP_OK);
    return gd_process(p->s->operation->name,
                      p->s,
                      p->in + set * p->s->format.in.count,
                      p->n_in,
                      p->out + set * p->s->format.out.count,
                      p->capacity,
                      &(size_t){ 0 });
}

gpudsp_status gpudsp_internal_stream_time(gd_stream* s,
                                          const void* const* in,
                                          size_t n_in,
                                          void* const* out,
                                          size_t out_capacity,
                                          size_t n_sets,
                                          bool restarts,
                                          int groups,
                                          double* median_us)
{
    process_calls calls = { s, in, out, n_in, out_capacity, n_sets, restarts };
    return time_calls(s->queue, process, &calls, groups, median_us);
}

typedef struct {
    gpudsp_queue* queue;
    void* memory; /* two halves */
    size_t half_bytes;
    gpudsp_internal_ring host;
    gd_kernel kernel;
    size_t blocks;
    gd_spin_arguments spin;
} probe;

static gpudsp_status copy(void* context, size_t index)
{
    const probe* p = context;
    return gpudsp_internal_copy(
        p->queue, (char*)p->memory + p->half_bytes, p->memory, p->half_bytes);
}

static gpudsp_status upload(void* context, size_t index)
{
    const probe* p = context;
    return gpudsp_internal_copy(p->queue, p->memory, p->host.base, p->host.bytes);
}

static gpudsp_status time_upload(probe* p, double* bytes_per_us)
{
    double us = 0.0;
    GD_TRY(gpudsp_internal_host_ring_create((size_t)64 << 20, &p->host));
    memset(p->host.base, 1, p->host.bytes);
    GD_TRY(gpudsp_internal_pin(p->queue, p->host.base, p->host.bytes));
    const gpudsp_status status = time_calls(p->queue, upload, p, usual_groups, &us);
    gpudsp_internal_unpin(p->queue, p->host.base);
    *bytes_per_us = (double)p->host.bytes / us;
    return status;
}

static gpudsp_status spin(void* context, size_t index)
{
    const probe* p = context;
    return gd_kernel_launch(p->queue, &p->kernel, p->blocks, &p->spin);
}

static gpudsp_status measure(probe* p, gpudsp_internal_peaks* peaks)
{
    double us;
    GD_TRY(gpudsp_queue_alloc(p->queue, 2 * p->half_bytes, &p->memory));
    GD_TRY(time_calls(p->queue, copy, p, usual_groups, &us));
    peaks->bytes_per_us = 2.0 * (double)p->half_bytes / us;
    GD_TRY(time_upload(p, &peaks->upload_bytes_per_us));

    GD_TRY(gd_kernel_load(
        p->queue, &(gd_program){ .path = "ops/stopwatch/spin.cu" }, "spin", &p->kernel));
    p->blocks = 1;
    p->spin = (gd_spin_arguments){ .out = p->memory, .factor = 0.5f };
    GD_TRY(time_calls(p->queue, spin, p, usual_groups, &peaks->launch_us));

    p->blocks = (size_t)p->kernel.resident_blocks;
    p->spin.rounds = 256;
    GD_TRY(time_calls(p->queue, spin, p, usual_groups, &us));
    peaks->flops_per_us = 2.0 * gd_spin_multiply_adds * p->spin.rounds * gd_spin_threads *
                          (double)p->blocks / us;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_measure_peaks(gpudsp_queue* queue,
                                            gpudsp_internal_peaks* peaks)
{
    GD_TRY(need_gpu(queue));
    probe p = { .queue = queue,
                .half_bytes = (size_t)1 << 30,
                .kernel.threads = gd_spin_threads };
    const gpudsp_status status = measure(&p, peaks);
    gpudsp_queue_free(queue, p.memory);
    gpudsp_internal_host_ring_destroy(&p.host);
    return status;
}

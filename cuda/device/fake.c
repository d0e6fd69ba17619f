/*
 * A device for testing order and indexing without a GPU.
 *
 * It runs the CPU path, but as unhelpfully as CUDA's rules allow. Its addresses fault on
 * the host, and host addresses fault in its jobs. Queued work mostly waits until someone
 * waits for it, and now and then a queue runs ahead. So a missing wait gives wrong
 * samples.
 */
#include "base/error.h"
#include "base/faults.h"
#include "base/locks.h"
#include "device/queue.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define ADDRESS_MARK ((uintptr_t)1 << 54)

typedef struct stream stream;

/* A position in a stream's queue: the point at which `count` steps have run. */
struct gpudsp_internal_event {
    stream* in;
    uint64_t count;
};

typedef struct step {
    struct step* next;
    gpudsp_internal_event after;
    gd_job job;
    max_align_t arguments[];
} step;

/* Never freed, since events may outlive a queue. A later queue takes it over. */
struct stream {
    step *first, *last;
    uint64_t queued, done;
    stream* next_idle;
};

typedef struct pinned {
    struct pinned* next;
    uintptr_t base;
    size_t bytes;
} pinned;

typedef struct {
    void* to;
    const void* from;
    size_t bytes;
} copy_arguments;

static stream* idle_streams;
static pinned* pins;
static unsigned dice = 1;
static atomic_long live_objects, stalls;
static atomic_size_t bytes_in_use, most_bytes = SIZE_MAX;

long gpudsp_internal_fake_live_objects(void) { return live_objects; }
long gpudsp_internal_fake_stalls(void) { return stalls; }

void gpudsp_internal_fake_leave_free(size_t bytes)
{
    most_bytes = bytes < SIZE_MAX - bytes_in_use ? bytes_in_use + bytes : SIZE_MAX;
}

static void count_object(void)
{
    live_objects++;
    stalls++;
}

static gpudsp_status count_call(const char* name)
{
    return gd_fake_call_fails()
               ? GD_FAIL(GPUDSP_DEVICE_ERROR, "%s: the fake device has failed", name)
               : GPUDSP_OK;
}

/* The lock is held. */
static void run_until(gpudsp_internal_event place)
{
    stream* s = place.in;
    while (s && s->done < place.count) {
        step* next = s->first;
        run_until(next->after);
        if (next->job)
            next->job(next->arguments);
        s->first = next->next;
        s->done++;
        free(next);
    }
}

static void drain(stream* s)
{
    stalls++;
    gd_lock(gd_fake_device_lock);
    run_until((gpudsp_internal_event){ s, s->queued });
    gd_unlock(gd_fake_device_lock);
}

void gd_finish_jobs(gpudsp_queue* queue)
{
    if (queue->address_mark)
        drain(queue->stream);
}

static void append(stream* s, step* added, const gpudsp_internal_event* after)
{
    gd_lock(gd_fake_device_lock);
    if (after)
        added->after = *after;
    if (s->first)
        s->last->next = added;
    else
        s->first = added;
    s->last = added;
    s->queued++;
    if (rand_r(&dice) % 16 == 0)
        run_until((gpudsp_internal_event){ s, s->queued });
    gd_unlock(gd_fake_device_lock);
}

static gpudsp_status new_step(const char* name, gd_job job, size_t bytes, step** made)
{
    GD_TRY(count_call(name));
    *made = gd_calloc(1, sizeof(step) + bytes);
    if (!*made)
        return GPUDSP_OUT_OF_MEMORY;
    (*made)->job = job;
    return GPUDSP_OK;
}

static gpudsp_status
fake_run(gpudsp_queue* queue, gd_job job, const void* arguments, size_t bytes)
{
    step* added;
    GD_TRY(new_step("launch", job, bytes, &added));
    memcpy(added->arguments, arguments, bytes);
    append(queue->stream, added, NULL);
    return GPUDSP_OK;
}

static gpudsp_status fake_wait(gpudsp_queue* queue)
{
    drain(queue->stream);
    return count_call("wait");
}

static void fake_close(gpudsp_queue* queue)
{
    stream* s = queue->stream;
    drain(s);
    gd_lock(gd_fake_device_lock);
    s->next_idle = idle_streams;
    idle_streams = s;
    gd_unlock(gd_fake_device_lock);
    live_objects--;
}

static gpudsp_status fake_alloc(gpudsp_queue* queue, size_t bytes, void** made)
{
    GD_TRY(count_call("alloc"));
    if (bytes > most_bytes || bytes_in_use > most_bytes - bytes)
        return GD_FAIL(GPUDSP_OUT_OF_MEMORY, "alloc: out of memory");
    void* memory = malloc(bytes);
    if (!memory)
        return GD_FAIL(GPUDSP_OUT_OF_MEMORY, "out of host memory");
    bytes_in_use += malloc_usable_size(memory);
    *made = gd_job_address(queue, memset(memory, 0xff, bytes)); /* NaN */
    count_object();
    return GPUDSP_OK;
}

static void fake_free(gpudsp_queue* queue, void* memory)
{
    drain(queue->stream);
    bytes_in_use -= malloc_usable_size(gd_job_address(queue, memory));
    free(gd_job_address(queue, memory));
    live_objects--;
}

static bool is_pageable(const void* memory)
{
    const uintptr_t address = (uintptr_t)memory;
    bool pageable = !(address & ADDRESS_MARK);
    gd_lock(gd_fake_device_lock);
    for (const pinned* p = pins; p && pageable; p = p->next)
        pageable = address - p->base >= p->bytes;
    gd_unlock(gd_fake_device_lock);
    return pageable;
}

static void copy_job(const void* arguments)
{
    const copy_arguments* a = arguments;
    memcpy(a->to, a->from, a->bytes);
}

/*
 * CUDA does not promise to be done with pageable memory when a copy returns, so here the
 * copy is always put off.
 */
static gpudsp_status
fake_copy(gpudsp_queue* queue, void* to, const void* from, size_t bytes)
{
    step* added;
    GD_TRY(new_step("copy", copy_job, sizeof(copy_arguments), &added));
    copy_arguments* a = (copy_arguments*)added->arguments;
    a->to = (void*)((uintptr_t)to & ~ADDRESS_MARK);
    a->bytes = bytes;
    a->from = (const void*)((uintptr_t)from & ~ADDRESS_MARK);
    append(queue->stream, added, NULL);
    return GPUDSP_OK;
}

static gpudsp_status
fake_map_ring(gpudsp_queue* queue, size_t min_bytes, gpudsp_internal_ring* made)
{
    GD_TRY(count_call("map"));
    /* A page longer than a host ring that is asked for the same size, so that the two
     * wrap at different places and code that confuses them fails. */
    GD_TRY(gpudsp_internal_host_ring_create(min_bytes + 4096, made));
    made->base = gd_job_address(queue, made->base);
    count_object();
    return GPUDSP_OK;
}

static void fake_unmap_ring(gpudsp_queue* queue, gpudsp_internal_ring* ring)
{
    ring->base = gd_job_address(queue, ring->base);
    gpudsp_internal_host_ring_destroy(ring);
    live_objects--;
}

static gpudsp_status fake_pin(gpudsp_queue* queue, void* host, size_t bytes)
{
    GD_TRY(count_call("pin"));
    if (!is_pageable(host))
        return GD_FAIL(GPUDSP_DEVICE_ERROR, "pin: that memory is pinned already");
    pinned* added;
    GD_NEW(added, 1);
    gd_lock(gd_fake_device_lock);
    *added = (pinned){ pins, (uintptr_t)host, bytes };
    pins = added;
    gd_unlock(gd_fake_device_lock);
    count_object();
    return GPUDSP_OK;
}

static gpudsp_status fake_mapped_address(gpudsp_queue* queue, void* host, void** mapped)
{
    if (is_pageable(host))
        return GD_FAIL(GPUDSP_DEVICE_ERROR, "mapped address: that memory is not pinned");
    *mapped = gd_job_address(queue, host);
    return GPUDSP_OK;
}

static void fake_unpin(gpudsp_queue* queue, void* host)
{
    gd_lock(gd_fake_device_lock);
    pinned** link = &pins;
    while (*link && (*link)->base != (uintptr_t)host)
        link = &(*link)->next;
    pinned* found = *link;
    if (found) {
        *link = found->next;
        live_objects--;
    }
    gd_unlock(gd_fake_device_lock);
    free(found);
}

static gpudsp_status
fake_event_create(gpudsp_queue* queue, bool timed, gpudsp_internal_event** made)
{
    GD_TRY(count_call("event"));
    GD_NEW(*made, 1);
    count_object();
    return GPUDSP_OK;
}

static gpudsp_status fake_event_record(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    GD_TRY(count_call("record"));
    stream* s = queue->stream;
    gd_lock(gd_fake_device_lock);
    *event = (gpudsp_internal_event){ s, s->queued };
    gd_unlock(gd_fake_device_lock);
    return GPUDSP_OK;
}

static gpudsp_status fake_event_follow(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    step* added;
    GD_TRY(new_step("follow", NULL, 0, &added));
    append(queue->stream, added, event);
    return GPUDSP_OK;
}

static gpudsp_status fake_event_wait(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    gd_lock(gd_fake_device_lock);
    run_until(*event);
    gd_unlock(gd_fake_device_lock);
    return count_call("wait");
}

/* It mostly says no. Only a yes counts as a call, so that their number is repeatable. */
static gpudsp_status
fake_event_query(gpudsp_queue* queue, gpudsp_internal_event* event, bool* is_reached)
{
    gd_lock(gd_fake_device_lock);
    if (rand_r(&dice) % 8 == 0)
        run_until(*event);
    *is_reached = !event->in || event->in->done >= event->count;
    gd_unlock(gd_fake_device_lock);
    return *is_reached ? count_call("query") : GPUDSP_OK;
}

static void fake_event_destroy(gpudsp_queue* queue, gpudsp_internal_event* event)
{
    free(event);
    live_objects--;
}

gpudsp_status gd_fake_open(gpudsp_queue* queue)
{
    static const gd_backend backend = {
        .close = fake_close,
        .wait = fake_wait,
        .alloc = fake_alloc,
        .free = fake_free,
        .copy = fake_copy,
        .run = fake_run,
        .map_ring = fake_map_ring,
        .unmap_ring = fake_unmap_ring,
        .pin = fake_pin,
        .mapped_address = fake_mapped_address,
        .unpin = fake_unpin,
        .event_create = fake_event_create,
        .event_record = fake_event_record,
        .event_follow = fake_event_follow,
        .event_wait = fake_event_wait,
        .event_query = fake_event_query,
        .event_destroy = fake_event_destroy,
    };
    GD_TRY(count_call("open"));
    gd_lock(gd_fake_device_lock);
    stream* s = idle_streams;
    if (s)
        idle_streams = s->next_idle;
    gd_unlock(gd_fake_device_lock);
    if (!s)
        GD_NEW(s, 1);
    *queue = (gpudsp_queue){ .backend = &backend,
                             .device = "fake",
                             .card = "fake device",
                             .address_mark = ADDRESS_MARK,
                             .stream = s };
    count_object();
    return GPUDSP_OK;
}

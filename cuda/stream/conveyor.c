/*
 * A transfer is cut into chunks, and each takes a slot of its direction's ring for two
 * steps: the crew's copy between the array and the slot, and a trip over the bus. An
 * upload does them in that order, and a download in the other.
 */
#include "internal/conveyor.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/queue.h"
#include "stream/crew.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A ring lasts the bus for 0.6 ms at 55 GB/s, which covers the caller's own steps. */
enum {
    slots = 8,
    chunk_bytes = 4 << 20,
    rings_bytes = 2 * slots * chunk_bytes,
    most_transfers = 4
};

/* Of an array that is page-locked already, runs this long go without the ring. */
static const size_t least_direct_bytes = 256 << 10;

typedef struct {
    gd_strided array;
    char* device;
    bool is_direct;
    size_t cut_bytes;             /* that chunks have been made of */
    gpudsp_internal_event* ready; /* on the caller's queue, where this may begin */
    gpudsp_internal_event* done;  /* on the lane's, after its last trip */
} transfer;

typedef struct {
    transfer* of;
    size_t offset, bytes;
    char* host;
    gpudsp_internal_event* crossed;
} chunk;

/* One direction. Its transfers and chunks are numbered, and pass each stage in order. */
typedef struct {
    bool downloads;
    gpudsp_queue* queue;
    gd_crew* crew;
    char* ring;
    transfer transfers[most_transfers];
    uint64_t given, cut, queued, retired; /* transfers */
    chunk chunks[slots];
    uint64_t begun, halfway, ended; /* chunks */
} lane;

struct gpudsp_internal_conveyor {
    pid_t process;
    gd_crew* crew;
    char *mapping, *rings;
    bool is_pinned;
    bool reaches_all; /* the device does, so that is no sign of page-locked memory */
    lane lanes[2];    /* up and down. The low bit of a ticket says which. */
};

typedef gpudsp_internal_conveyor conveyor;

_Static_assert(2 * slots + 2 <= gd_crew_places, "each slot has a place, and touches two");

static int crew_place(const lane* l, const chunk* k)
{
    return (int)(l->downloads * slots + (size_t)(k - l->chunks));
}

static bool is_last(const chunk* k)
{
    return k->offset + k->bytes == k->of->array.dense_bytes;
}

static gpudsp_status start_trip(lane* l, const chunk* k)
{
    const transfer* t = k->of;
    char* device = t->device + k->offset;
    if (k->offset == 0)
        GD_TRY(gpudsp_internal_event_follow(l->queue, t->ready));
    GD_TRY(l->downloads ? gpudsp_queue_download(l->queue, k->host, device, k->bytes)
                        : gpudsp_queue_upload(l->queue, device, k->host, k->bytes));
    GD_TRY(gpudsp_internal_event_record(l->queue, k->crossed));
    if (!is_last(k))
        return GPUDSP_OK;
    l->queued++;
    return gpudsp_internal_event_record(l->queue, t->done);
}

static gpudsp_status start_step(lane* l, const chunk* k, bool is_trip)
{
    if (is_trip)
        return start_trip(l, k);
    const gd_copy_kind kind = l->downloads ? gd_write_array : gd_read_array;
    const gd_copy copy = { kind, { k->host, k->bytes, &k->of->array, k->offset } };
    if (!k->of->is_direct)
        gd_crew_give(l->crew, crew_place(l, k), copy);
    return GPUDSP_OK;
}

static gpudsp_status check_step(lane* l, const chunk* k, bool is_trip, bool* is_over)
{
    if (is_trip)
        return l->queue->backend->event_query(l->queue, k->crossed, is_over);
    *is_over = gd_crew_is_done(l->crew, crew_place(l, k));
    return GPUDSP_OK;
}

static chunk* cut_chunk(lane* l)
{
    const size_t slot = l->begun++ % slots;
    chunk* k = &l->chunks[slot];
    transfer* t = k->of = &l->transfers[l->cut % most_transfers];
    k->offset = t->cut_bytes;
    k->bytes = GD_MIN(chunk_bytes, t->array.dense_bytes - k->offset);
    k->host = l->ring + slot * chunk_bytes;
    if (t->is_direct) {
        k->bytes = GD_MIN(k->bytes, gd_strided_run(&t->array, k->offset));
        k->host = gd_strided_address(&t->array, k->offset);
    }
    t->cut_bytes += k->bytes;
    l->cut += is_last(k);
    return k;
}

/* Starts every step that can start now. */
static gpudsp_status advance(lane* l)
{
    bool is_over;
    while (l->halfway < l->begun) {
        const chunk* k = &l->chunks[l->halfway % slots];
        GD_TRY(check_step(l, k, l->downloads, &is_over));
        if (!is_over)
            break;
        GD_TRY(start_step(l, k, !l->downloads));
        l->halfway++;
    }
    while (l->ended < l->halfway) {
        const chunk* k = &l->chunks[l->ended % slots];
        GD_TRY(check_step(l, k, !l->downloads, &is_over));
        if (!is_over)
            break;
        l->retired += is_last(k);
        l->ended++;
    }
    while (l->cut < l->given && l->begun - l->ended < slots)
        GD_TRY(start_step(l, cut_chunk(l), l->downloads));
    return GPUDSP_OK;
}

static uint64_t steps_taken(const conveyor* c)
{
    return c->lanes[0].halfway + c->lanes[0].ended + c->lanes[1].halfway +
           c->lanes[1].ended;
}

static int64_t deadline_after(int ms) { return gd_now_ns() + ms * 1000000LL; }

/* Keeps both lanes going until a count of theirs reaches `goal`, or until that time. */
static gpudsp_status
run_until(conveyor* c, const uint64_t* count, uint64_t goal, int64_t deadline_ns)
{
    int64_t idle_since_ns = 0;
    while (*count < goal) {
        const uint64_t before = steps_taken(c);
        GD_TRY(advance(&c->lanes[0]));
        GD_TRY(advance(&c->lanes[1]));
        if (*count >= goal || gd_now_ns() >= deadline_ns)
            break;
        if (steps_taken(c) > before || gd_crew_help(c->crew))
            idle_since_ns = 0;
        else
            gd_idle(&idle_since_ns);
    }
    return GPUDSP_OK;
}

static bool is_reachable(gpudsp_queue* queue, void* host)
{
    void* mapped;
    return gpudsp_internal_mapped_address(queue, host, &mapped) == GPUDSP_OK;
}

static bool can_go_directly(const conveyor* c, gpudsp_queue* queue, const gd_strided* a)
{
    if (c->reaches_all || gd_strided_run(a, 0) < least_direct_bytes)
        return false;
    char* last = gd_strided_address(a, a->dense_bytes - a->element_bytes);
    return is_reachable(queue, a->first) && is_reachable(queue, last);
}

/* A result is mostly new memory. The crew can get its pages while the device works. */
static void touch_ahead(lane* l, const gd_strided* a)
{
    const int place = 2 * slots + (int)(l->given % 2);
    const gd_copy touch = { gd_touch_pages,
                            { .dense = a->first, .bytes = gd_strided_run(a, 0) } };
    if (touch.what.bytes > gd_huge_page_bytes && gd_crew_is_done(l->crew, place))
        gd_crew_give(l->crew, place, touch);
}

static gpudsp_status add_transfer(conveyor* c,
                                  lane* l,
                                  gpudsp_queue* queue,
                                  const gpudsp_internal_host_array* array,
                                  const void* device,
                                  uint64_t* ticket)
{
    if (l->given >= most_transfers)
        GD_TRY(run_until(c, &l->retired, l->given - most_transfers + 1, INT64_MAX));
    transfer* t = &l->transfers[l->given % most_transfers];
    GD_TRY(gd_strided_of(array, &t->array));
    if (t->array.dense_bytes > 0) {
        t->device = (char*)device;
        t->is_direct = can_go_directly(c, queue, &t->array);
        t->cut_bytes = 0;
        GD_TRY(gpudsp_internal_event_record(queue, t->ready));
        if (l->downloads && !t->is_direct)
            touch_ahead(l, &t->array);
        l->given++;
    }
    *ticket = 2 * l->given + l->downloads;
    return advance(l);
}

gpudsp_status gpudsp_internal_conveyor_upload(conveyor* c,
                                              gpudsp_queue* queue,
                                              void* to_device,
                                              const gpudsp_internal_host_array* from,
                                              uint64_t* ticket)
{
    return add_transfer(c, &c->lanes[0], queue, from, to_device, ticket);
}

gpudsp_status gpudsp_internal_conveyor_download(conveyor* c,
                                                gpudsp_queue* queue,
                                                const gpudsp_internal_host_array* to,
                                                const void* from_device,
                                                uint64_t* ticket)
{
    return add_transfer(c, &c->lanes[1], queue, to, from_device, ticket);
}

gpudsp_status gpudsp_internal_conveyor_join(
    conveyor* c, gpudsp_queue* queue, uint64_t ticket, int patience_ms, bool* is_done)
{
    lane* l = &c->lanes[ticket % 2];
    const uint64_t count = ticket / 2;
    GD_TRY(run_until(c, &l->queued, count, deadline_after(patience_ms)));
    *is_done = l->queued >= count;
    if (!*is_done || l->retired >= count)
        return GPUDSP_OK;
    return gpudsp_internal_event_follow(queue,
                                        l->transfers[(count - 1) % most_transfers].done);
}

gpudsp_status gpudsp_internal_conveyor_finish(conveyor* c, int patience_ms, bool* is_done)
{
    const int64_t deadline_ns = deadline_after(patience_ms);
    *is_done = true;
    for (lane* l = c->lanes; l < c->lanes + 2; l++) {
        GD_TRY(run_until(c, &l->retired, l->given, deadline_ns));
        *is_done &= l->retired == l->given;
    }
    if (*is_done)
        gd_crew_cancel(c->crew); /* a touch may have been overtaken */
    return GPUDSP_OK;
}

void gpudsp_internal_conveyor_stop(conveyor* c)
{
    if (c->process != getpid())
        return;
    if (c->crew)
        gd_crew_cancel(c->crew);
    for (lane* l = c->lanes; l < c->lanes + 2; l++) {
        if (l->retired < l->given)
            (void)gpudsp_queue_wait(l->queue);
        l->cut = l->queued = l->retired = l->given;
        l->halfway = l->ended = l->begun;
    }
}

static gpudsp_status open_lane(lane* l, const char* device)
{
    GD_TRY(gpudsp_queue_create(device, &l->queue));
    for (transfer* t = l->transfers; t < l->transfers + most_transfers; t++) {
        GD_TRY(gpudsp_internal_event_create(l->queue, false, &t->ready));
        GD_TRY(gpudsp_internal_event_create(l->queue, false, &t->done));
    }
    for (chunk* k = l->chunks; k < l->chunks + slots; k++)
        GD_TRY(gpudsp_internal_event_create(l->queue, false, &k->crossed));
    return GPUDSP_OK;
}

static void close_lane(lane* l)
{
    for (transfer* t = l->transfers; t < l->transfers + most_transfers; t++) {
        gpudsp_internal_event_destroy(l->queue, t->ready);
        gpudsp_internal_event_destroy(l->queue, t->done);
    }
    for (chunk* k = l->chunks; k < l->chunks + slots; k++)
        gpudsp_internal_event_destroy(l->queue, k->crossed);
    gpudsp_queue_destroy(l->queue);
}

static gpudsp_status map_rings(conveyor* c)
{
    const size_t bytes = rings_bytes + gd_huge_page_bytes;
    char* mapping =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return GD_FAIL(GPUDSP_OUT_OF_MEMORY, "out of host memory: %zu bytes", bytes);
    c->mapping = mapping;
    c->rings = mapping + -(uintptr_t)mapping % gd_huge_page_bytes;
    madvise(mapping, bytes, MADV_HUGEPAGE);
    /* Else a write after a fork could move a page, and leave the device with the old one.
     */
    madvise(mapping, bytes, MADV_DONTFORK);
    return GPUDSP_OK;
}

static gpudsp_status set_up(conveyor* c, const char* device, int threads)
{
    c->process = getpid();
    GD_TRY(gd_crew_create(threads - 1, &c->crew));
    GD_TRY(map_rings(c));
    for (size_t i = 0; i < 2; i++) {
        lane* l = &c->lanes[i];
        l->downloads = i == 1;
        l->crew = c->crew;
        l->ring = c->rings + i * rings_bytes / 2;
        GD_TRY(open_lane(l, device));
    }
    c->reaches_all = is_reachable(c->lanes->queue, c->rings);
    /* If the system will lock no more, copies are still right, and only slower. */
    c->is_pinned =
        gpudsp_internal_pin(c->lanes->queue, c->rings, rings_bytes) == GPUDSP_OK;
    return GPUDSP_OK;
}

gpudsp_status
gpudsp_internal_conveyor_create(gpudsp_queue* queue, int threads, conveyor** made)
{
    *made = NULL;
    if (!queue->backend->pin)
        return GD_REFUSE("conveyor: the device is %s; use a GPU", queue->device);
    GD_NEW(*made, 1);
    const gpudsp_status status = set_up(*made, queue->device, threads);
    if (status != GPUDSP_OK) {
        gpudsp_internal_conveyor_destroy(*made);
        *made = NULL;
    }
    return status;
}

void gpudsp_internal_conveyor_destroy(conveyor* c)
{
    if (!c || c->process != getpid())
        return;
    gpudsp_internal_conveyor_stop(c);
    gd_crew_destroy(c->crew);
    if (c->is_pinned)
        gpudsp_internal_unpin(c->lanes->queue, c->rings);
    if (c->mapping)
        munmap(c->mapping, rings_bytes + gd_huge_page_bytes);
    close_lane(&c->lanes[0]);
    close_lane(&c->lanes[1]);
    free(c);
}

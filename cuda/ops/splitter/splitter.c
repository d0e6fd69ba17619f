#include "internal/splitter.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/kernel.h"
#include "ops/splitter/arguments.h"

#include <stdlib.h>

/* A port may feed the host, and both halves of a mirrored device ring. */
enum { targets_per_port = 3 };

typedef struct {
    float re, im;
} value;

static const value silence;
_Static_assert((int)gd_silent_column == (int)GPUDSP_INTERNAL_SILENT_COLUMN, "one value");

struct gpudsp_internal_splitter {
    gpudsp_queue* queue;
    gd_pool pool;
    gd_kernel gather, scatter;
    void *columns, *targets; /* device memory */
    gd_splitter_target* staged_targets;
    uint32_t width, n_ports, n_targets, n_host_targets;
};

static void cpu_gather(const void* arguments)
{
    const gd_splitter_arguments* a = arguments;
    const value* in = a->in;
    value* out = a->out;
    for (size_t frame = 0; frame < a->n_frames; frame++, in += a->width)
        for (size_t port = 0; port < a->n_ports; port++)
            *out++ =
                a->columns[port] == gd_silent_column ? silence : in[a->columns[port]];
}

static void cpu_scatter(const void* arguments)
{
    enum { frames_in_cache = 64 };
    const gd_splitter_arguments* a = arguments;
    for (size_t first = 0; first < a->n_frames; first += frames_in_cache) {
        const size_t last = GD_MIN(first + frames_in_cache, a->n_frames);
        for (size_t t = 0; t < a->n_targets; t++) {
            const gd_splitter_target target = a->targets[t];
            const bool is_silent = a->columns[target.port] == gd_silent_column;
            const value* column =
                is_silent ? &silence : (const value*)a->in + a->columns[target.port];
            const size_t width = is_silent ? 0 : a->width;
            size_t at = (a->first_frame + first) % target.ring_items;
            for (size_t frame = first; frame < last; frame++) {
                ((value*)target.base)[at] = column[frame * width];
                at = at + 1 < target.ring_items ? at + 1 : 0;
            }
        }
    }
}

static gpudsp_status set_up(gpudsp_internal_splitter* s)
{
    const size_t most_targets = (size_t)targets_per_port * s->n_ports;
    GD_POOL_NEW(&s->pool, s->staged_targets, most_targets);
    GD_TRY(gd_alloc(&s->pool, s->n_ports * sizeof(uint32_t), &s->columns));
    GD_TRY(gd_alloc(&s->pool, most_targets * sizeof(gd_splitter_target), &s->targets));
    if (!s->queue->limits)
        return GPUDSP_OK;
    const gd_program program = { .path = "ops/splitter/splitter.cu" };
    s->gather.threads = s->scatter.threads = gd_splitter_threads;
    GD_TRY(gd_kernel_load(s->queue, &program, "gather", &s->gather));
    return gd_kernel_load(s->queue, &program, "scatter", &s->scatter);
}

gpudsp_status gpudsp_internal_splitter_create(gpudsp_queue* queue,
                                              uint32_t width,
                                              uint32_t n_ports,
                                              gpudsp_internal_splitter** made)
{
    gpudsp_internal_splitter* s;
    GD_NEW(s, 1);
    s->queue = s->pool.queue = queue;
    s->width = width;
    s->n_ports = n_ports;
    const gpudsp_status status = set_up(s);
    if (status == GPUDSP_OK)
        *made = s;
    else
        gpudsp_internal_splitter_destroy(s);
    return status;
}

void gpudsp_internal_splitter_destroy(gpudsp_internal_splitter* s)
{
    if (s)
        gd_pool_free(&s->pool);
    free(s);
}

static gpudsp_status
replace_table(gpudsp_internal_splitter* s, void* table, const void* from, size_t bytes)
{
    GD_TRY(gpudsp_queue_upload(s->queue, table, from, bytes));
    return gpudsp_queue_wait(s->queue);
}

gpudsp_status gpudsp_internal_splitter_set_columns(gpudsp_internal_splitter* s,
                                                   const uint32_t* columns)
{
    return replace_table(s, s->columns, columns, s->n_ports * sizeof *columns);
}

gpudsp_status
gpudsp_internal_splitter_set_targets(gpudsp_internal_splitter* s,
                                     const gpudsp_internal_splitter_target* targets,
                                     size_t n_targets)
{
    if (n_targets > (size_t)targets_per_port * s->n_ports)
        return GD_REFUSE(
            "splitter: %zu targets are too many for %u ports", n_targets, s->n_ports);
    s->n_targets = (uint32_t)n_targets;
    s->n_host_targets = 0;
    for (size_t i = 0; i < n_targets; i++) {
        s->staged_targets[i] =
            (gd_splitter_target){ gd_job_address(s->queue, targets[i].base),
                                  targets[i].ring_items,
                                  targets[i].port };
        s->n_host_targets += targets[i].on_host;
    }
    return replace_table(
        s, s->targets, s->staged_targets, n_targets * sizeof(gd_splitter_target));
}

static gd_splitter_arguments
arguments_for(const gpudsp_internal_splitter* s, const void* in, uint32_t n_frames)
{
    return (gd_splitter_arguments){
        .in = gd_job_address(s->queue, in),
        .columns = gd_job_address(s->queue, s->columns),
        .targets = gd_job_address(s->queue, s->targets),
        .width = s->width,
        .n_ports = s->n_ports,
        .n_targets = s->n_targets,
        .n_frames = n_frames,
    };
}

gpudsp_status gpudsp_internal_splitter_gather(gpudsp_internal_splitter* s,
                                              const void* in,
                                              uint32_t n_frames,
                                              void* out)
{
    gd_splitter_arguments a = arguments_for(s, in, n_frames);
    a.out = gd_job_address(s->queue, out);
    const size_t blocks =
        GD_DIVIDE_UP((size_t)n_frames * s->n_ports, gd_splitter_threads);
    return gd_launch_or_run(s->queue, &s->gather, blocks, cpu_gather, &a, sizeof a);
}

gpudsp_status gpudsp_internal_splitter_scatter(gpudsp_internal_splitter* s,
                                               const void* in,
                                               uint32_t n_frames,
                                               uint64_t first_frame)
{
    gd_splitter_arguments a = arguments_for(s, in, n_frames);
    a.first_frame = first_frame;
    gd_count_download(s->queue, (size_t)n_frames * s->n_host_targets * sizeof(value));
    const size_t blocks = GD_DIVIDE_UP((size_t)n_frames, gd_scatter_frames) *
                          GD_DIVIDE_UP((size_t)s->n_targets, gd_scatter_targets);
    return gd_launch_or_run(s->queue, &s->scatter, blocks, cpu_scatter, &a, sizeof a);
}

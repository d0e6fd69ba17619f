#include "internal/splitter.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/typed_program.h"
#include "ops/splitter/arguments.h"
#include "ops/splitter/cpu.h"

#include <stdlib.h>

/* A port may feed the host, and both halves of a mirrored device ring. */
enum { targets_per_port = 3 };

/*
 * A few blocks fill the bus to the host, and more only hold up the upload that shares it.
 * On an H100, a channelizer with 64 ports took in 45 GB/s with 8 to 24, and 39 with 48.
 */
enum { blocks_on_bus = 16 };

_Static_assert((int)gd_silent_column == (int)GPUDSP_INTERNAL_SILENT_COLUMN, "one value");

struct gpudsp_internal_splitter {
    gpudsp_queue* queue;
    gd_pool pool;
    gd_kernel gather, scatter;
    void *columns, *targets; /* device memory */
    gd_splitter_target* staged_targets;
    uint32_t width, n_ports, n_targets, n_host_targets;
    gpudsp_sample_type input_type, output_type;
};

GD_IN_DOUBLE_TOO(gd_splitter_gather);
GD_IN_DOUBLE_TOO(gd_splitter_scatter);

static bool in_double(const gpudsp_internal_splitter* s)
{
    return gd_in_double(s->input_type, s->output_type);
}

static gpudsp_status set_up(gpudsp_internal_splitter* s)
{
    const bool can_convert = gpudsp_internal_sample_is_complex(s->input_type) &&
                             gpudsp_internal_sample_is_complex(s->output_type) &&
                             gd_sample_part(s->input_type) < gd_i16;
    if (s->input_type != s->output_type && !can_convert)
        return GD_REFUSE("splitter: it cannot make %s of %s",
                         gd_sample_name(s->output_type),
                         gd_sample_name(s->input_type));
    const size_t most_targets = (size_t)targets_per_port * s->n_ports;
    GD_POOL_NEW(&s->pool, s->staged_targets, most_targets);
    GD_TRY(gd_alloc(&s->pool, s->n_ports * sizeof(uint32_t), &s->columns));
    GD_TRY(gd_alloc(&s->pool, most_targets * sizeof(gd_splitter_target), &s->targets));
    if (!s->queue->limits)
        return GPUDSP_OK;
    const gd_program program =
        gd_typed_program("ops/splitter/splitter.cu", s->input_type, s->output_type);
    s->gather.threads = s->scatter.threads = gd_splitter_threads;
    GD_TRY(gd_kernel_load(s->queue, &program, "gather", &s->gather));
    return gd_kernel_load(s->queue, &program, "scatter", &s->scatter);
}

gpudsp_status gpudsp_internal_splitter_create(gpudsp_queue* queue,
                                              uint32_t width,
                                              uint32_t n_ports,
                                              gpudsp_sample_type input_type,
                                              gpudsp_sample_type output_type,
                                              gpudsp_internal_splitter** made)
{
    gpudsp_internal_splitter* s;
    GD_NEW(s, 1);
    s->queue = s->pool.queue = queue;
    s->width = width;
    s->n_ports = n_ports;
    s->input_type = input_type;
    s->output_type = output_type;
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
                                  targets[i].port,
                                  i == 0 || targets[i - 1].port != targets[i].port };
        s->n_host_targets += targets[i].on_host;
    }
    return replace_table(
        s, s->targets, s->staged_targets, n_targets * sizeof(gd_splitter_target));
}

static gd_splitter_arguments arguments_for(const gpudsp_internal_splitter* s,
                                           const void* in,
                                           uint32_t n_frames,
                                           uint64_t* clipped)
{
    return (gd_splitter_arguments){
        .in = gd_job_address(s->queue, in),
        .columns = gd_job_address(s->queue, s->columns),
        .targets = gd_job_address(s->queue, s->targets),
        .clipped = gd_job_address(s->queue, clipped),
        .width = s->width,
        .n_ports = s->n_ports,
        .n_targets = s->n_targets,
        .n_frames = n_frames,
        .input_type = (int)s->input_type,
        .output_type = (int)s->output_type,
    };
}

gpudsp_status gpudsp_internal_splitter_gather(gpudsp_internal_splitter* s,
                                              const void* in,
                                              uint32_t n_frames,
                                              void* out,
                                              uint64_t* clipped)
{
    gd_splitter_arguments a = arguments_for(s, in, n_frames, clipped);
    a.out = gd_job_address(s->queue, out);
    const size_t blocks =
        GD_DIVIDE_UP((size_t)n_frames * s->n_ports, gd_splitter_threads);
    return gd_launch_or_run(s->queue,
                            &s->gather,
                            blocks,
                            GD_PICK(in_double(s), gd_splitter_gather),
                            &a,
                            sizeof a);
}

gpudsp_status gpudsp_internal_splitter_scatter(gpudsp_internal_splitter* s,
                                               const void* in,
                                               uint32_t n_frames,
                                               uint64_t first_frame,
                                               uint64_t* clipped)
{
    gd_splitter_arguments a = arguments_for(s, in, n_frames, clipped);
    a.first_frame = first_frame;
    gd_count_download(s->queue,
                      (size_t)n_frames * s->n_host_targets *
                          gpudsp_internal_sample_bytes(s->output_type));
    const size_t run_frames =
        gd_scatter_bytes / gpudsp_internal_sample_bytes(s->input_type);
    a.n_runs = (unsigned)GD_DIVIDE_UP(first_frame % run_frames + n_frames, run_frames) *
               s->n_targets;
    size_t blocks = GD_DIVIDE_UP(a.n_runs, gd_scatter_runs);
    if (s->n_host_targets > 0)
        blocks = GD_MIN(blocks, (size_t)blocks_on_bus * s->n_targets / s->n_host_targets);
    return gd_launch_or_run(s->queue,
                            &s->scatter,
                            blocks,
                            GD_PICK(in_double(s), gd_splitter_scatter),
                            &a,
                            sizeof a);
}

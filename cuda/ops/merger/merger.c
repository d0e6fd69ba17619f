#include "internal/merger.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/typed_program.h"
#include "ops/merger/arguments.h"
#include "ops/merger/cpu.h"

#include <stdlib.h>
#include <string.h>

GD_IN_DOUBLE_TOO(gd_merger_join);
GD_IN_DOUBLE_TOO(gd_merger_spread);

struct gpudsp_internal_merger {
    gpudsp_queue* queue;
    gd_pool pool;
    gd_kernel join, spread;
    void* lists; /* device memory */
    int* staged_lists;
    uint32_t width, max_inputs, n_inputs;
    gpudsp_sample_type input_type, vector_type, output_type;
};

static gpudsp_status set_up(gpudsp_internal_merger* m)
{
    const size_t entries = (size_t)m->width + m->max_inputs;
    GD_POOL_NEW(&m->pool, m->staged_lists, entries);
    GD_TRY(gd_alloc(&m->pool, entries * sizeof(int), &m->lists));
    if (!m->queue->limits)
        return GPUDSP_OK;
    const char* path = "ops/merger/merger.cu";
    const gd_program join = gd_typed_program(path, m->input_type, m->output_type),
                     spread = gd_typed_program(path, m->vector_type, m->output_type);
    m->join.threads = m->spread.threads = gd_merger_threads;
    GD_TRY(gd_kernel_load(m->queue, &join, "join", &m->join));
    return gd_kernel_load(m->queue, &spread, "spread", &m->spread);
}

gpudsp_status gpudsp_internal_merger_create(gpudsp_queue* queue,
                                            uint32_t width,
                                            uint32_t max_inputs,
                                            bool come_apart,
                                            gpudsp_sample_type input_type,
                                            gpudsp_sample_type output_type,
                                            gpudsp_internal_merger** made)
{
    gpudsp_internal_merger* m;
    GD_NEW(m, 1);
    m->queue = m->pool.queue = queue;
    m->width = width;
    m->max_inputs = max_inputs;
    m->input_type = input_type;
    m->vector_type = come_apart ? output_type : input_type;
    m->output_type = output_type;
    const gpudsp_status status = set_up(m);
    if (status == GPUDSP_OK)
        *made = m;
    else
        gpudsp_internal_merger_destroy(m);
    return status;
}

void gpudsp_internal_merger_destroy(gpudsp_internal_merger* m)
{
    if (m)
        gd_pool_free(&m->pool);
    free(m);
}

gpudsp_status gpudsp_internal_merger_set_channels(gpudsp_internal_merger* m,
                                                  const uint32_t* channels,
                                                  uint32_t n_inputs)
{
    if (n_inputs > m->max_inputs)
        return GD_REFUSE(
            "merger: %u inputs are more than its %u", n_inputs, m->max_inputs);
    const size_t bytes = ((size_t)m->width + n_inputs) * sizeof(int);
    int *firsts = memset(m->staged_lists, -1, bytes), *nexts = firsts + m->width;
    for (uint32_t input = n_inputs; input-- > 0;) {
        if (channels[input] < m->width) {
            nexts[input] = firsts[channels[input]];
            firsts[channels[input]] = (int)input;
        }
    }
    m->n_inputs = n_inputs;
    GD_TRY(gpudsp_queue_upload(m->queue, m->lists, firsts, bytes));
    return gpudsp_queue_wait(m->queue);
}

gpudsp_status gpudsp_internal_merger_join(gpudsp_internal_merger* m,
                                          const void* const* in,

                                          size_t first,
                                          size_t n_frames,
                                          void* out)
{
    const size_t skipped = first * gpudsp_internal_sample_bytes(m->input_type),
                 bytes = gpudsp_internal_sample_bytes(m->output_type);
    const gd_job job = GD_PICK(m->output_type == GPUDSP_CF64, gd_merger_join);
    gd_join_arguments a = { .n_frames = n_frames,
                            .out_pitch = m->n_inputs,
                            .input_type = (int)m->input_type };
    for (uint32_t done = 0; done < m->n_inputs; done += a.n_inputs) {
        a.n_inputs = GD_MIN(m->n_inputs - done, gd_inputs_in_a_launch);
        a.out = gd_job_address(m->queue, (char*)out + done * bytes);
        for (uint32_t i = 0; i < a.n_inputs; i++)
            a.in[i] = gd_job_address(m->queue, (const char*)in[done + i] + skipped);
        const size_t blocks = GD_DIVIDE_UP(n_frames, gd_join_bytes / bytes) *
                              GD_DIVIDE_UP((size_t)a.n_inputs, gd_join_inputs);
        GD_TRY(gd_launch_or_run(m->queue, &m->join, blocks, job, &a, sizeof a));
    }
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_merger_spread(gpudsp_internal_merger* m,
                                            const void* in,

                                            size_t n_frames,
                                            void* out)
{
    const gd_spread_arguments a = {
        .in = gd_job_address(m->queue, in),
        .out = gd_job_address(m->queue, out),
        .lists = gd_job_address(m->queue, m->lists),
        .n_frames = n_frames,
        .n_inputs = m->n_inputs,
        .width = m->width,
        .input_type = (int)m->vector_type,
    };
    const size_t blocks = GD_DIVIDE_UP(n_frames * m->width, gd_merger_threads);
    const gd_job job = GD_PICK(m->output_type == GPUDSP_CF64, gd_merger_spread);
    return gd_launch_or_run(m->queue, &m->spread, blocks, job, &a, sizeof a);
}

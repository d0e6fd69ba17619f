#include "internal/merger.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/samples.h"
#include "device/kernel.h"
#include "ops/merger/arguments.h"

#include <stdlib.h>
#include <string.h>

enum { converted_at_once = 64 };

typedef struct {
    float re, im;
} value;

struct gpudsp_internal_merger {
    gpudsp_queue* queue;
    gd_pool pool;
    gd_kernel join, spread;
    void* lists; /* device memory */
    int* staged_lists;
    uint32_t width, max_inputs, n_inputs;
};

static gd_merger_format format_of(gpudsp_sample_type type)
{
    const size_t floats = gd_sample_floats(type),
                 part_bytes = gpudsp_internal_sample_bytes(type) / floats;
    const gd_parts parts = part_bytes == 4      ? gd_float_parts
                           : part_bytes == 2    ? gd_int16_parts
                           : type == GPUDSP_CU8 ? gd_uint8_parts
                                                : gd_int8_parts;
    return (gd_merger_format){ parts, floats == 2, (int)type };
}

/* Samples `first` onwards as complex floats: in place if they are so, and else in `room`.
 */
static const value* values_of(
    gd_merger_format format, const void* in, size_t first, size_t count, value* room)
{
    const gpudsp_sample_type type = (gpudsp_sample_type)format.type;
    if (type == GPUDSP_CF32)
        return (const value*)in + first;
    float floats[2 * converted_at_once];
    gd_samples_to_real(type,
                       (const char*)in + first * gpudsp_internal_sample_bytes(type),
                       1,
                       count,
                       floats);
    for (size_t i = 0; i < count; i++)
        room[i] = format.is_complex ? (value){ floats[2 * i], floats[2 * i + 1] }
                                    : (value){ floats[i], 0.0f };
    return room;
}

static void cpu_join(const void* arguments)
{
    const gd_join_arguments* a = arguments;
    const size_t pitch = a->out_pitch;
    value room[converted_at_once];
    for (size_t first = 0; first < a->n_frames; first += converted_at_once) {
        const size_t count = GD_MIN(a->n_frames - first, converted_at_once);
        for (size_t input = 0; input < a->n_inputs; input++) {
            const value* from = values_of(a->format, a->in[input], first, count, room);
            value* to = (value*)a->out + first * pitch + input;
            for (size_t i = 0; i < count; i++)
                to[i * pitch] = from[i];
        }
    }
}

static void cpu_spread(const void* arguments)
{
    const gd_spread_arguments* a = arguments;
    value* out = a->out;
    for (size_t frame = 0; frame < a->n_frames; frame++) {
        for (size_t k = 0; k < a->width; k++) {
            value sum = { 0 }, room;
            for (int input = a->lists[k]; input >= 0;
                 input = a->lists[a->width + (size_t)input]) {
                const value* v = values_of(
                    a->format, a->in, frame * a->n_inputs + (size_t)input, 1, &room);
                sum = (value){ sum.re + v->re, sum.im + v->im };
            }
            *out++ = sum;
        }
    }
}

static gpudsp_status set_up(gpudsp_internal_merger* m)
{
    const size_t entries = (size_t)m->width + m->max_inputs;
    GD_POOL_NEW(&m->pool, m->staged_lists, entries);
    GD_TRY(gd_alloc(&m->pool, entries * sizeof(int), &m->lists));
    if (!m->queue->limits)
        return GPUDSP_OK;
    const gd_program program = { .path = "ops/merger/merger.cu" };
    m->join.threads = m->spread.threads = gd_merger_threads;
    GD_TRY(gd_kernel_load(m->queue, &program, "join", &m->join));
    return gd_kernel_load(m->queue, &program, "spread", &m->spread);
}

gpudsp_status gpudsp_internal_merger_create(gpudsp_queue* queue,
                                            uint32_t width,
                                            uint32_t max_inputs,
                                            gpudsp_internal_merger** made)
{
    gpudsp_internal_merger* m;
    GD_NEW(m, 1);
    m->queue = m->pool.queue = queue;
    m->width = width;
    m->max_inputs = max_inputs;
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
                                          gpudsp_sample_type type,
                                          size_t first,
                                          size_t n_frames,
                                          void* out)
{
    const size_t skipped = first * gpudsp_internal_sample_bytes(type);
    gd_join_arguments a = { .n_frames = n_frames,
                            .out_pitch = m->n_inputs,
                            .format = format_of(type) };
    for (uint32_t done = 0; done < m->n_inputs; done += a.n_inputs) {
        a.n_inputs = GD_MIN(m->n_inputs - done, gd_inputs_in_a_launch);
        a.out = gd_job_address(m->queue, (value*)out + done);
        for (uint32_t i = 0; i < a.n_inputs; i++)
            a.in[i] = gd_job_address(m->queue, (const char*)in[done + i] + skipped);
        const size_t blocks = GD_DIVIDE_UP(n_frames, gd_join_frames) *
                              GD_DIVIDE_UP((size_t)a.n_inputs, gd_join_inputs);
        GD_TRY(gd_launch_or_run(m->queue, &m->join, blocks, cpu_join, &a, sizeof a));
    }
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_merger_spread(gpudsp_internal_merger* m,
                                            const void* in,
                                            gpudsp_sample_type type,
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
        .format = format_of(type),
    };
    const size_t blocks = GD_DIVIDE_UP(n_frames * m->width, gd_merger_threads);
    return gd_launch_or_run(m->queue, &m->spread, blocks, cpu_spread, &a, sizeof a);
}

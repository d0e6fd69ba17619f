#include "internal/hilbert.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/kernel.h"
#include "dsp/fft/library.h"
#include "ops/hilbert/cpu.h"

#include <inttypes.h>

/* So that an index into the result fits an int, as cuFFT needs. */
static const uint64_t most_samples = 1 << 30;

struct gpudsp_internal_hilbert {
    gd_pool pool;
    gd_hilbert_arguments shape;
    gd_hilbert_cpu* cpu;
    gd_gpu_fft* fft;
    gd_kernel pack, turn, join;
};

static gpudsp_status set_up(gpudsp_internal_hilbert* h)
{
    gpudsp_queue* queue = h->pool.queue;
    const gd_hilbert_arguments* a = &h->shape;
    if (!queue->limits)
        return GD_PICK(a->in_double, gd_hilbert_cpu_create)(&h->pool, a, &h->cpu);
    const gd_program program = { .path = "ops/hilbert/hilbert.cu" };
    h->pack.threads = h->turn.threads = h->join.threads = gd_hilbert_threads;
    GD_TRY(gd_kernel_load(queue, &program, "pack", &h->pack));
    GD_TRY(gd_kernel_load(queue, &program, "turn", &h->turn));
    GD_TRY(gd_kernel_load(queue, &program, "join", &h->join));
    /* A pool waits for the queue only to free memory, and cuFFT's plan needs that wait.
     */
    void* unused;
    GD_TRY(gd_alloc(&h->pool, 1, &unused));
    return gd_gpu_fft_create(&h->pool, (int)a->size, (int)a->rows, a->in_double, &h->fft);
}

gpudsp_status gpudsp_internal_hilbert_create(gpudsp_queue* queue,
                                             uint64_t rows,
                                             uint64_t n_in,
                                             uint64_t length,
                                             bool in_double,
                                             gpudsp_internal_hilbert** made)
{
    if (rows == 0 || length == 0 || length > most_samples / rows)
        return GD_REFUSE("the result has %" PRIu64 " rows of %" PRIu64
                         " samples; use 1 to 2**30 samples in all",
                         rows,
                         length);
    gpudsp_internal_hilbert* h;
    GD_NEW(h, 1);
    h->pool.queue = queue;
    h->shape =
        (gd_hilbert_arguments){ .n_in = n_in,
                                .rows = (unsigned)rows,
                                .length = (unsigned)length,
                                .size = (unsigned)(length % 2 ? length : length / 2),
                                .in_double = in_double };
    const gpudsp_status status = set_up(h);
    if (status == GPUDSP_OK)
        *made = h;
    else
        gpudsp_internal_hilbert_destroy(h);
    return status;
}

void gpudsp_internal_hilbert_destroy(gpudsp_internal_hilbert* h)
{
    if (h)
        gd_pool_free(&h->pool);
    free(h);
}

static size_t point_bytes(const gpudsp_internal_hilbert* h)
{
    return 2 * (size_t)gd_real_bytes(h->shape.in_double);
}

size_t gpudsp_internal_hilbert_scratch_bytes(const gpudsp_internal_hilbert* h)
{
    return h->cpu ? 0 : (size_t)h->shape.rows * h->shape.size * point_bytes(h);
}

static gpudsp_status launch(gpudsp_queue* queue,
                            const gd_kernel* kernel,
                            size_t columns,
                            const gd_hilbert_arguments* a)
{
    const size_t items = (size_t)gd_hilbert_threads * gd_hilbert_items;
    return gd_kernel_launch(queue, kernel, GD_DIVIDE_UP(a->rows * columns, items), a);
}

gpudsp_status gpudsp_internal_hilbert_run(gpudsp_internal_hilbert* h,
                                          const void* x,
                                          void* out,
                                          void* scratch)
{
    gpudsp_queue* queue = h->pool.queue;
    gd_hilbert_arguments a = h->shape;
    a.x = gd_job_address(queue, x);
    a.out = gd_job_address(queue, out);
    a.points = scratch;
    if (h->cpu)
        return GD_PICK(a.in_double, gd_hilbert_cpu_run)(h->cpu, &a);

    const bool is_packed_already =
        a.n_in == a.length && a.size < a.length && (uintptr_t)x % point_bytes(h) == 0;
    if (!is_packed_already)
        GD_TRY(launch(queue, &h->pack, a.size, &a));
    GD_TRY(gd_gpu_fft_forward(h->fft, is_packed_already ? (void*)x : scratch, scratch));
    GD_TRY(launch(queue, &h->turn, a.size / 2 + 1, &a));
    GD_TRY(gd_gpu_fft_forward(h->fft, scratch, scratch));
    return launch(queue, &h->join, a.length, &a);
}

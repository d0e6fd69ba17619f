/* The CPU as a device: host memory, and every call done before it returns. */
#include "base/error.h"
#include "device/queue.h"

#include <stdlib.h>
#include <string.h>

static void cpu_close(gpudsp_queue* queue) {}

static gpudsp_status cpu_wait(gpudsp_queue* queue) { return GPUDSP_OK; }

static gpudsp_status cpu_alloc(gpudsp_queue* queue, size_t bytes, void** made)
{
    if (posix_memalign(made, 64, bytes) != 0)
        return GD_FAIL(GPUDSP_OUT_OF_MEMORY, "out of host memory");
    return GPUDSP_OK;
}

static void cpu_free(gpudsp_queue* queue, void* memory) { free(memory); }

static gpudsp_status
cpu_copy(gpudsp_queue* queue, void* to, const void* from, size_t bytes)
{
    memcpy(to, from, bytes);
    return GPUDSP_OK;
}

static gpudsp_status
cpu_run(gpudsp_queue* queue, gd_job job, const void* arguments, size_t bytes)
{
    job(arguments);
    return GPUDSP_OK;
}

void gd_cpu_open(gpudsp_queue* queue)
{
    static const gd_backend backend = {
        .close = cpu_close,
        .wait = cpu_wait,
        .alloc = cpu_alloc,
        .free = cpu_free,
        .copy = cpu_copy,
        .run = cpu_run,
    };
    *queue = (gpudsp_queue){ .backend = &backend, .device = "cpu", .card = "CPU" };
}

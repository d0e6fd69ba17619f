/* Loading and launching kernels. Modules are never unloaded, so each loads only once. */
#include "base/error.h"
#include "base/integers.h"
#include "base/locks.h"
#include "device/nvidia/cards.h"
#include "device/nvidia/compiler.h"

#include <stdlib.h>

typedef struct loaded {
    struct loaded* next;
    uint64_t key;
    int cuda_device;
    CUmodule module;
} loaded;

static loaded* modules;

static CUmodule find_module(uint64_t key, int cuda_device)
{
    gd_lock(gd_module_list_lock);
    const loaded* m = modules;
    while (m && (m->key != key || m->cuda_device != cuda_device))
        m = m->next;
    gd_unlock(gd_module_list_lock);
    return m ? m->module : NULL;
}

/* Compiles outside the lock. Two threads may load one program twice, which does no harm.
 */
static gpudsp_status
get_module(gpudsp_queue* queue, const gd_program* program, CUmodule* module)
{
    const gd_target target = { queue->limits->arch, gd_card_of(queue)->imitates != NULL };
    const uint64_t key = gd_program_key(program, target);
    *module = find_module(key, queue->cuda_device);
    if (*module)
        return GPUDSP_OK;

    void* image;
    GD_TRY(gd_program_image(program, target, &image));
    const gpudsp_status status =
        GD_IN_CONTEXT(queue, GD_DRIVER(cuModuleLoadData, module, image));
    free(image);
    GD_TRY(status);

    loaded* added;
    GD_NEW(added, 1);
    gd_lock(gd_module_list_lock);
    *added = (loaded){ modules, key, queue->cuda_device, *module };
    modules = added;
    gd_unlock(gd_module_list_lock);
    return GPUDSP_OK;
}

static CUlaunchConfig
launch_of(const gpudsp_queue* queue, const gd_kernel* kernel, size_t blocks)
{
    return (CUlaunchConfig){ .gridDimX = (unsigned)blocks,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = (unsigned)kernel->threads,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .sharedMemBytes = (unsigned)kernel->shared_bytes,
                             .hStream = queue->stream };
}

static gpudsp_status
count_on_one_sm(const gpudsp_queue* queue, const gd_kernel* kernel, int* blocks)
{
    GD_TRY(GD_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor,
                     blocks,
                     kernel->function,
                     kernel->threads,
                     (size_t)kernel->shared_bytes));
    const gd_imitation* smaller = gd_card_of(queue)->imitates;
    if (!smaller)
        return GPUDSP_OK;
    int static_bytes = 0;
    GD_TRY(GD_DRIVER(cuFuncGetAttribute,
                     &static_bytes,
                     CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                     kernel->function));
    const int there = gd_imitation_blocks(
        smaller, kernel->threads, static_bytes + kernel->shared_bytes);
    *blocks = GD_MIN(*blocks, there);
    return GPUDSP_OK;
}

static gpudsp_status count_resident(const gpudsp_queue* queue, gd_kernel* kernel)
{
    int count = 0;
    if (kernel->cluster_blocks > 0) {
        const CUlaunchConfig one =
            launch_of(queue, kernel, (size_t)kernel->cluster_blocks);
        GD_TRY(GD_DRIVER(cuOccupancyMaxActiveClusters, &count, kernel->function, &one));
        kernel->resident_blocks = count * kernel->cluster_blocks;
    } else {
        GD_TRY(count_on_one_sm(queue, kernel, &count));
        kernel->resident_blocks = count * queue->limits->sm_count;
    }
    if (count == 0)
        return GD_FAIL(GPUDSP_DEVICE_ERROR,
                       "%s has no room for %d threads with %d bytes of shared memory",
                       queue->card,
                       kernel->threads,
                       kernel->shared_bytes);
    return GPUDSP_OK;
}

static gpudsp_status
prepare(const gpudsp_queue* queue, CUmodule module, const char* entry, gd_kernel* kernel)
{
    GD_TRY(GD_DRIVER(cuModuleGetFunction, (CUfunction*)&kernel->function, module, entry));
    GD_TRY(GD_DRIVER(cuFuncSetAttribute,
                     kernel->function,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     kernel->shared_bytes));
    return count_resident(queue, kernel);
}

gpudsp_status gd_kernel_load(gpudsp_queue* queue,
                             const gd_program* program,
                             const char* entry,
                             gd_kernel* kernel)
{
    GD_TRY(gd_open_nvrtc()); /* this fails in a forked child */
    CUmodule module;
    GD_TRY(get_module(queue, program, &module));
    return GD_IN_CONTEXT(queue, prepare(queue, module, entry, kernel));
}

gpudsp_status gd_kernel_launch(gpudsp_queue* queue,
                               const gd_kernel* kernel,
                               size_t blocks,
                               const void* arguments)
{
    if (blocks > INT32_MAX)
        return GD_REFUSE(
            "this call needs %zu thread blocks; cut it so that it needs under 2^31",
            blocks);
    void* parameters[] = { (void*)arguments };
    CUlaunchAttribute waits_by_itself = {
        .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        .value.programmaticStreamSerializationAllowed = 1,
    };
    CUlaunchConfig launch = launch_of(queue, kernel, blocks);
    launch.attrs = &waits_by_itself;
    launch.numAttrs = queue->limits->arch >= 90;
    return GD_IN_CONTEXT(
        queue, GD_DRIVER(cuLaunchKernelEx, &launch, kernel->function, parameters, NULL));
}

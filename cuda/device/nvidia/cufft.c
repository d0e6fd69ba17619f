#include "base/error.h"
#include "device/nvidia/libraries.h"
#include "dsp/fft/by_cufft.h"

#define CUFFT(function, ...) cufft_status(gd_cufft.function(__VA_ARGS__), #function)

struct gd_cufft_plan {
    gpudsp_queue* queue;
    cufftHandle handle;
    bool in_double;
};

static gpudsp_status cufft_status(cufftResult result, const char* call)
{
    switch (result) {
    case CUFFT_SUCCESS:
        return GPUDSP_OK;
    case CUFFT_ALLOC_FAILED:
        return GD_FAIL(
            GPUDSP_OUT_OF_MEMORY, "%s: out of memory (CUFFT_ALLOC_FAILED)", call);
    case CUFFT_EXEC_FAILED:
        return GD_FAIL(
            GPUDSP_DEVICE_ERROR, "%s: a launch failed (CUFFT_EXEC_FAILED)", call);
    default:
        return GD_FAIL(GPUDSP_DEVICE_ERROR, "%s: cufftResult %d", call, (int)result);
    }
}

static void destroy_plan(void* made)
{
    const gd_cufft_plan* fft = made;
    if (gd_enter(fft->queue)) {
        gd_cufft.cufftDestroy(fft->handle);
        gd_leave(GPUDSP_OK);
    }
}

gpudsp_status
gd_cufft_create(gd_pool* pool, int size, int batch, bool in_double, gd_cufft_plan** made)
{
    GD_TRY(gd_open_cufft());
    GD_POOL_NEW(pool, *made, 1);
    gd_cufft_plan* fft = *made;
    gpudsp_queue* queue = fft->queue = pool->queue;
    fft->in_double = in_double;
    const cufftType type = in_double ? CUFFT_Z2Z : CUFFT_C2C;
    GD_TRY(GD_IN_CONTEXT(queue, CUFFT(cufftPlan1d, &fft->handle, size, type, batch)));
    GD_TRY(gd_own(pool, fft, destroy_plan));
    return GD_IN_CONTEXT(queue, CUFFT(cufftSetStream, fft->handle, queue->stream));
}

gpudsp_status gd_cufft_forward(gd_cufft_plan* fft, void* in, void* out)
{
    if (fft->in_double)
        return GD_IN_CONTEXT(fft->queue,
                             CUFFT(cufftExecZ2Z, fft->handle, in, out, CUFFT_FORWARD));
    return GD_IN_CONTEXT(fft->queue,
                         CUFFT(cufftExecC2C, fft->handle, in, out, CUFFT_FORWARD));
}

#include "base/error.h"
#include "device/nvidia/libraries.h"
#include "dsp/fft/library.h"

#include <stdlib.h>

#define CUFFT(function, ...) cufft_status(gd_cufft.function(__VA_ARGS__), #function)

struct gd_gpu_fft {
    gpudsp_queue* queue;
    cufftHandle handle;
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

gpudsp_status
gd_gpu_fft_create(gpudsp_queue* queue, int size, int batch, gd_gpu_fft** made)
{
    GD_TRY(gd_open_cufft());
    gd_gpu_fft* fft;
    GD_NEW(fft, 1);
    fft->queue = queue;
    const gpudsp_status status =
        GD_IN_CONTEXT(queue, CUFFT(cufftPlan1d, &fft->handle, size, CUFFT_C2C, batch));
    if (status != GPUDSP_OK) {
        free(fft);
        return status;
    }
    *made = fft;
    return GD_IN_CONTEXT(queue, CUFFT(cufftSetStream, fft->handle, queue->stream));
}

gpudsp_status gd_gpu_fft_forward(gd_gpu_fft* fft, void* in, void* out)
{
    return GD_IN_CONTEXT(fft->queue,
                         CUFFT(cufftExecC2C, fft->handle, in, out, CUFFT_FORWARD));
}

void gd_gpu_fft_destroy(gd_gpu_fft* fft)
{
    if (!fft)
        return;
    if (gd_enter(fft->queue)) {
        gd_cufft.cufftDestroy(fft->handle);
        gd_leave(GPUDSP_OK);
    }
    free(fft);
}

/* Stands in for device/nvidia/ in a build with GPUDSP_CUDA=OFF. */
#include "base/error.h"
#include "device/kernel.h"
#include "dsp/fft/by_cufft.h"
#include "why_no_cuda.h" /* from CMake */

#include <stdio.h>

static const char reason[] = "this build is CPU-only: " WHY_NO_CUDA;

static gpudsp_status absent(void)
{
    return GD_FAIL(GPUDSP_NO_DEVICE, "no usable GPU: %s", reason);
}

const char* gpudsp_internal_why_no_gpu(void) { return reason; }

void gpudsp_internal_describe(char* text, size_t capacity)
{
    snprintf(text, capacity, "CUDA: %s\n", reason);
}

gpudsp_status
gd_cuda_open(gpudsp_queue* queue, int cuda_device, bool own_stream, void* stream)
{
    return absent();
}

gpudsp_status gd_program_compile(const gd_program* program, int arch) { return absent(); }

gpudsp_status gd_kernel_load(gpudsp_queue* queue,
                             const gd_program* program,
                             const char* entry,
                             gd_kernel* kernel)
{
    return absent();
}

gpudsp_status gd_kernel_launch(gpudsp_queue* queue,
                               const gd_kernel* kernel,
                               size_t blocks,
                               const void* arguments)
{
    return absent();
}

gpudsp_status
gd_cufft_create(gd_pool* pool, int size, int batch, bool in_double, gd_cufft_plan** made)
{
    return absent();
}

gpudsp_status gd_cufft_forward(gd_cufft_plan* fft, void* in, void* out)
{
    return absent();
}

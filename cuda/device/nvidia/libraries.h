/* The driver, NVRTC and cuFFT, each opened on first use, so that none is needed to run.
 */
#ifndef GD_DEVICE_NVIDIA_LIBRARIES_H
#define GD_DEVICE_NVIDIA_LIBRARIES_H

#include "base/error.h"
#include "device/queue.h"

#include <cuda.h>
#include <cufft.h>
#include <limits.h>
#include <nvrtc.h>

/* NVIDIA's newer headers, which the tests use, rename this to a function that drivers
 * before 12.8 lack. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent from, CUevent to);

/* clang-format off */
#define GD_DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) \
    X(cuEventElapsedTime) X(cuMemAlloc) X(cuMemFree) X(cuMemcpyAsync) \
    X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemHostGetDevicePointer) \
    X(cuMemGetAllocationGranularity) X(cuMemCreate) X(cuMemRelease) X(cuMemMap) \
    X(cuMemUnmap) X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemSetAccess) \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuLaunchKernelEx) \
    X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuOccupancyMaxActiveClusters)

#define GD_NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX) \
    X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)

#define GD_CUFFT_FUNCTIONS(X) \
    X(cufftGetVersion) X(cufftPlan1d) X(cufftSetStream) X(cufftExecC2C) X(cufftExecZ2Z) X(cufftDestroy)
/* clang-format on */

#define GD_POINTER_TO(function) __typeof__(function)*(function);

typedef struct {
    GD_DRIVER_FUNCTIONS(GD_POINTER_TO)
    int version; /* the newest CUDA that it runs: 13000 for 13.0 */
} gd_driver_library;

typedef struct {
    GD_NVRTC_FUNCTIONS(GD_POINTER_TO)
    int major, minor;
    char file[PATH_MAX];
} gd_nvrtc_library;

typedef struct {
    GD_CUFFT_FUNCTIONS(GD_POINTER_TO)
    char file[PATH_MAX];
} gd_cufft_library;

/* Each is usable once its open call has succeeded. */
extern gd_driver_library gd_driver;
extern gd_nvrtc_library gd_nvrtc;
extern gd_cufft_library gd_cufft;

gpudsp_status gd_open_driver(void);
gpudsp_status gd_open_nvrtc(void);
gpudsp_status gd_open_cufft(void);

/* A driver result as a status, with CUDA's own words as the message. */
gpudsp_status gd_driver_status(CUresult result, const char* call);

/* The failure of a process that was forked after CUDA had started. */
extern const char gd_after_fork[];
static inline gpudsp_status gd_refuse_child(void)
{
    return GD_FAIL(GPUDSP_NO_DEVICE, "%s", gd_after_fork);
}

/* Makes the queue's context current in this thread, and then puts back what was. In a
 * forked child gd_enter is false, and neither CUDA nor gd_leave may be called. */
__attribute__((warn_unused_result)) bool gd_enter(const gpudsp_queue* queue);
gpudsp_status gd_leave(gpudsp_status status);

#define GD_DRIVER(function, ...) \
    gd_driver_status(gd_driver.function(__VA_ARGS__), #function)
#define GD_IN_CONTEXT(queue, call) (gd_enter(queue) ? gd_leave(call) : gd_refuse_child())

#endif

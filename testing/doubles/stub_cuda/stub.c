#include "stub.h"

#include "device/nvidia/libraries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef STUB_VERSION
#define STUB_VERSION CUDA_VERSION
#endif

/* A test sets and reads these, between calls from its one thread. */
long stub_calls_left = -1, stub_failures, stub_live_objects;
bool stub_fails_once;
char stub_failed_call[64];    /* the first, since it was emptied */
char stub_last_program[2048]; /* the text that NVRTC was last given */

bool stub_fails(const char* name)
{
    const bool is_due = stub_calls_left == 0;
    if (is_due ? stub_fails_once : stub_calls_left > 0)
        stub_calls_left--;
    stub_failures += is_due;
    if (is_due && !stub_failed_call[0])
        snprintf(stub_failed_call, sizeof stub_failed_call, "%s", name);
    return is_due;
}

/* In all three libraries 2 is an error, and in two of them a lack of memory. */
#define MAKE(function, made, value) \
    return stub_fails(#function) ? 2 : (*(made) = (value), stub_live_objects++, 0)
#define ANSWER(place, value) return *(place) = (value), 0
#define RELEASE(memory) return free((void*)(memory)), stub_live_objects--, 0

/* clang-format off */
CUresult cuDriverGetVersion(int* version) { ANSWER(version, STUB_VERSION); }
CUresult cuGetErrorName(CUresult r, const char** text) { ANSWER(text, "STUB_ERROR"); }
CUresult cuGetErrorString(CUresult r, const char** text) { ANSWER(text, "no room"); }
CUresult cuDeviceGetName(char* name, int size, CUdevice d) { return snprintf(name, size, "Stub"), 0; }
CUresult cuDeviceGetCount(int* count) { ANSWER(count, 1); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* made, CUdevice d) { ANSWER(made, (void*)8); }
CUresult cuCtxPushCurrent(CUcontext context) { return 0; }
CUresult cuCtxPopCurrent(CUcontext* context) { return 0; }

CUresult cuStreamCreate(CUstream* made, unsigned flags) { MAKE(cuStreamCreate, made, malloc(1)); }
CUresult cuStreamDestroy(CUstream stream) { RELEASE(stream); }
CUresult cuMemAlloc(CUdeviceptr* made, size_t bytes) { MAKE(cuMemAlloc, made, (CUdeviceptr)calloc(bytes, 1)); }
CUresult cuMemFree(CUdeviceptr memory) { RELEASE(memory); }
cufftResult cufftPlan1d(cufftHandle* made, int size, cufftType type, int batch) { MAKE(cufftPlan1d, made, 1); }
cufftResult cufftDestroy(cufftHandle plan) { RELEASE(NULL); }
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { RELEASE(*program); }

const char* nvrtcGetErrorString(nvrtcResult result) { return "STUB_ERROR"; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { ANSWER(count, 2); }
nvrtcResult nvrtcGetSupportedArchs(int* archs) { archs[1] = 75; ANSWER(archs, 90); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* bytes) { ANSWER(bytes, 16); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* bytes) { ANSWER(bytes, 1); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* bytes) { ANSWER(bytes, 16); }
/* clang-format on */

/* No real one has this version, so the two never share a kernel in the cache. */
nvrtcResult nvrtcVersion(int* major, int* minor)
{
    *major = CUDA_VERSION / 1000;
    ANSWER(minor, 99);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* made,
                               const char* text,
                               const char* name,
                               int n_headers,
                               const char* const* headers,
                               const char* const* paths)
{
    snprintf(stub_last_program, sizeof stub_last_program, "%s", text);
    MAKE(nvrtcCreateProgram, made, malloc(1));
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device)
{
    const char* major = getenv("STUB_MAJOR");
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        ANSWER(value, major ? atoi(major) : 9);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        ANSWER(value, 4);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        ANSWER(value, 227 << 10);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        ANSWER(value, 1 << 20);
    default:
        ANSWER(value, 0);
    }
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    if (stub_fails("cuMemcpyAsync"))
        return CUDA_ERROR_LAUNCH_FAILED;
    memcpy((void*)to, (const void*)from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                     CUfunction function,
                                                     int threads,
                                                     size_t shared_bytes)
{
    *blocks = 2;
    return stub_fails("cuOccupancyMaxActiveBlocksPerMultiprocessor") ? 2 : 0;
}

CUresult cuOccupancyMaxActiveClusters(int* clusters,
                                      CUfunction function,
                                      const CUlaunchConfig* launch)
{
    *clusters = 1;
    return stub_fails("cuOccupancyMaxActiveClusters") ? 2 : 0;
}

#include "device/nvidia/libraries.h"

#include "common/error.h"
#include "common/integers.h"
#include "common/locks.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

gd_driver_library gd_driver;
gd_nvrtc_library gd_nvrtc;
gd_cufft_library gd_cufft;

typedef struct {
    const char* name;
    void** pointer;
} symbol;

/* Two steps, so that the name is the versioned one that cuda.h defines it as. */
#define QUOTE(name) #name
#define DRIVER_SYMBOL(function) { QUOTE(function), (void**)&gd_driver.function },
#define NVRTC_SYMBOL(function) { QUOTE(function), (void**)&gd_nvrtc.function },
#define CUFFT_SYMBOL(function) { QUOTE(function), (void**)&gd_cufft.function },

static gpudsp_status
resolve(void* library, const char* what, const symbol* symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *symbols[i].pointer = dlsym(library, symbols[i].name);
        if (!*symbols[i].pointer)
            return GD_FAIL(GPUDSP_NO_DEVICE,
                           "%s lacks %s; install one for CUDA 12 or newer",
                           what,
                           symbols[i].name);
    }
    return GPUDSP_OK;
}

static const char after_fork[] =
    "a process that is forked after CUDA has started cannot use it; spawn it instead";

/* The libraries that are being opened, and the driver from when it is open. */
static atomic_int libraries_at_work;

/* In such a child any lock inside CUDA may be shut for good, so CUDA is never called. */
static bool forked;

static void note_fork(void) { forked = libraries_at_work > 0; }

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

static gpudsp_status load_driver(void)
{
    static const symbol symbols[] = { GD_DRIVER_FUNCTIONS(DRIVER_SYMBOL) };
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return GD_FAIL(GPUDSP_NO_DEVICE, "no NVIDIA driver is installed (%s)", dlerror());
    GD_TRY(resolve(library, "the NVIDIA driver", symbols, GD_COUNT(symbols)));
    if (GD_DRIVER(cuDriverGetVersion, &gd_driver.version) != GPUDSP_OK ||
        GD_DRIVER(cuInit, 0) != GPUDSP_OK)
        return GPUDSP_NO_DEVICE;
    if (gd_driver.version < 12000)
        return GD_FAIL(
            GPUDSP_NO_DEVICE,
            "the NVIDIA driver is for CUDA %d; install one for CUDA 12 or newer",
            gd_driver.version / 1000);
    libraries_at_work++;
    return GPUDSP_OK;
}

/*
 * Opens lib<name> from the newest CUDA that the driver can run. Its file carries CUDA's
 * major version less `lag`.
 */
static gpudsp_status
load_toolkit(const char* name, int lag, const symbol* symbols, size_t count)
{
    const int newest = gd_open_driver() == GPUDSP_OK ? gd_driver.version / 1000 : 13;
    const char* roots[] = {
        getenv("CUDA_PATH"), getenv("CUDA_HOME"), GPUDSP_CUDA_ROOT, "/usr/local/cuda"
    };
    char file[32], path[PATH_MAX];
    for (int major = newest; major >= 12; major--) {
        snprintf(file, sizeof file, "lib%s.so.%d", name, major - lag);
        void* library = dlopen(file, RTLD_NOW);
        for (size_t i = 0; !library && i < 2 * GD_COUNT(roots); i++) {
            if (!roots[i / 2])
                continue;
            snprintf(path,
                     sizeof path,
                     "%s/%s/%s",
                     roots[i / 2],
                     i % 2 ? "lib" : "lib64",
                     file);
            library = dlopen(path, RTLD_NOW);
        }
        if (library)
            return resolve(library, file, symbols, count);
    }
    return GD_FAIL(
        GPUDSP_NO_DEVICE,
        "lib%s.so.%d was not found; install the CUDA %d Toolkit, or set CUDA_PATH to it",
        name,
        newest - lag,
        newest);
}

/* NVRTC opens this by its bare name, which fails off the loader's path unless it is open
 * already. If it is not beside NVRTC either, the first compilation says so. */
static void open_builtins(void)
{
    Dl_info nvrtc;
    if (!dladdr((void*)gd_nvrtc.nvrtcVersion, &nvrtc) || !strchr(nvrtc.dli_fname, '/'))
        return;
    char path[PATH_MAX];
    snprintf(path,
             sizeof path,
             "%.*s/libnvrtc-builtins.so.%d.%d",
             (int)(strrchr(nvrtc.dli_fname, '/') - nvrtc.dli_fname),
             nvrtc.dli_fname,
             gd_nvrtc.major,
             gd_nvrtc.minor);
    dlopen(path, RTLD_LAZY);
}

static gpudsp_status load_nvrtc(void)
{
    static const symbol symbols[] = { GD_NVRTC_FUNCTIONS(NVRTC_SYMBOL) };
    GD_TRY(load_toolkit("nvrtc", 0, symbols, GD_COUNT(symbols)));
    gd_nvrtc.nvrtcVersion(&gd_nvrtc.major, &gd_nvrtc.minor);
    open_builtins();
    return GPUDSP_OK;
}

static gpudsp_status load_cufft(void)
{
    static const symbol symbols[] = { GD_CUFFT_FUNCTIONS(CUFFT_SYMBOL) };
    return load_toolkit("cufft", 1, symbols, GD_COUNT(symbols));
}

typedef struct {
    gpudsp_status (*load)(void);
    atomic_bool is_done;
    gpudsp_status status;
    char cause[320];
} attempt;

static gpudsp_status load_once(attempt* a)
{
    if (forked)
        return gd_refuse_child();
    if (!a->is_done) {
        gd_lock(gd_cuda_start_lock);
        if (!a->is_done) {
            libraries_at_work++;
            a->status = a->load();
            snprintf(a->cause, sizeof a->cause, "%s", gpudsp_last_error());
            a->is_done = true;
            libraries_at_work--;
        }
        gd_unlock(gd_cuda_start_lock);
    }
    return a->status == GPUDSP_OK ? GPUDSP_OK : GD_FAIL(a->status, "%s", a->cause);
}

gpudsp_status gd_open_driver(void)
{
    static attempt a = { .load = load_driver };
    return load_once(&a);
}

gpudsp_status gd_open_nvrtc(void)
{
    static attempt a = { .load = load_nvrtc };
    return load_once(&a);
}

gpudsp_status gd_open_cufft(void)
{
    static attempt a = { .load = load_cufft };
    return load_once(&a);
}

gpudsp_status gd_refuse_child(void)
{
    return GD_FAIL(GPUDSP_NO_DEVICE, "%s", after_fork);
}

gpudsp_status gd_driver_status(CUresult result, const char* call)
{
    if (result == CUDA_SUCCESS)
        return GPUDSP_OK;
    const char *name = NULL, *text = NULL;
    gd_driver.cuGetErrorName(result, &name);
    gd_driver.cuGetErrorString(result, &text);
    if (result == CUDA_ERROR_STUB_LIBRARY) /* which has no words for its errors */
        gd_set_error("libcuda.so.1 is the Toolkit's stub; take its folder off the "
                     "loader's path");
    else if (name && text)
        gd_set_error("%s: %s (%s)", call, text, name);
    else
        gd_set_error("%s: CUresult %d", call, (int)result);
    if (result == CUDA_ERROR_NOT_INITIALIZED) /* another library started it */
        gd_set_error("%s; %s", gpudsp_last_error(), after_fork);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? GPUDSP_OUT_OF_MEMORY
                                              : GPUDSP_DEVICE_ERROR;
}

static _Thread_local bool entered;

bool gd_enter(const gpudsp_queue* queue)
{
    if (forked)
        return false;
    /* If this fails, so does the call that follows, which reports it. */
    entered = gd_driver.cuCtxPushCurrent(queue->context) == CUDA_SUCCESS;
    return true;
}

gpudsp_status gd_leave(gpudsp_status status)
{
    CUcontext ours;
    if (entered)
        gd_driver.cuCtxPopCurrent(&ours);
    return status;
}

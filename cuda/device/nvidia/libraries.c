#include "device/nvidia/libraries.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/locks.h"
#include "device/nvidia/cards.h"
#include "device/nvidia/toolkit.h"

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

const char gd_after_fork[] =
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
    if (gd_driver.version < 1000 * gd_oldest_cuda)
        return GD_FAIL(
            GPUDSP_NO_DEVICE,
            "the NVIDIA driver is for CUDA %d; install one for CUDA 12 or newer",
            gd_driver.version / 1000);
    libraries_at_work++;
    return GPUDSP_OK;
}

/* The newest CUDA that the driver can run. With no driver, kernels are only compiled. */
static int newest_cuda(void)
{
    return gd_open_driver() == GPUDSP_OK ? gd_driver.version / 1000 : 13;
}

/* Where the library that has this function really is, past any links. */
static void find_file(void* function, char file[PATH_MAX])
{
    Dl_info info;
    if (!dladdr(function, &info) || !realpath(info.dli_fname, file))
        *file = '\0';
}

/* NVRTC opens this by its bare name. That gives whichever copy is open already, so the
 * one beside NVRTC is opened first. */
static void* open_builtins(void)
{
    char name[48], file[PATH_MAX + sizeof name];
    snprintf(
        name, sizeof name, "libnvrtc-builtins.so.%d.%d", gd_nvrtc.major, gd_nvrtc.minor);
    const char* slash = strrchr(gd_nvrtc.file, '/');
    const int folder = slash ? (int)(slash + 1 - gd_nvrtc.file) : 0;
    snprintf(file, sizeof file, "%.*s%s", folder, gd_nvrtc.file, name);
    void* builtins = dlopen(file, RTLD_LAZY);
    return builtins ? builtins : dlopen(name, RTLD_LAZY);
}

static int adopt_nvrtc(void* library, const char* file)
{
    static const symbol symbols[] = { GD_NVRTC_FUNCTIONS(NVRTC_SYMBOL) };
    static void* builtins; /* of the copy that was tried last */
    if (resolve(library, file, symbols, GD_COUNT(symbols)) != GPUDSP_OK)
        return gd_unusable;
    gd_nvrtc.nvrtcVersion(&gd_nvrtc.major, &gd_nvrtc.minor);
    find_file((void*)gd_nvrtc.nvrtcVersion, gd_nvrtc.file);
    if (builtins)
        dlclose(builtins);
    builtins = open_builtins();
    /* Without them it can compile for no card. If it is still the best, it will say so.
     */
    return builtins ? gd_cards_beyond_nvrtc() : gd_unusable - 1;
}

static gpudsp_status load_nvrtc(void)
{
    const gd_toolkit_library nvrtc = { "nvrtc", 0, "cuda_nvrtc", adopt_nvrtc };
    return gd_toolkit_open(&nvrtc, newest_cuda());
}

static int adopt_cufft(void* library, const char* file)
{
    static const symbol symbols[] = { GD_CUFFT_FUNCTIONS(CUFFT_SYMBOL) };
    if (resolve(library, file, symbols, GD_COUNT(symbols)) != GPUDSP_OK)
        return gd_unusable;
    find_file((void*)gd_cufft.cufftGetVersion, gd_cufft.file);
    return 0;
}

static gpudsp_status load_cufft(void)
{
    const gd_toolkit_library cufft = { "cufft", 1, "cufft", adopt_cufft };
    return gd_toolkit_open(&cufft, newest_cuda());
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
        gd_set_error("%s; %s", gpudsp_last_error(), gd_after_fork);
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

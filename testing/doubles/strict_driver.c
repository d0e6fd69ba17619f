/*
 * A libcuda.so.1 that runs no kernel, and fails each call that breaks a documented rule.
 * It is a CUDA 13 driver with one sm_75 card: the smallest that we support, and one that
 * cannot map memory twice. STRICT_DRIVER_VERSION gives it another version.
 *
 * With STRICT_DRIVER_HOPPER set, the card is an sm_90 one. Like the real driver, it
 * translates PTX, for which the Toolkit's ptxas must be on the PATH.
 *
 * It takes nothing from cuda.h, so its names stay those that CUDA 12.0 has.
 */
#include <elf.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    not_initialized = 3,
    invalid_context = 201,
    invalid_ptx = 218,
    invalid_handle = 400,
    not_found = 500,
    not_supported = 801
};

enum { most_parameter_bytes = 4096 };

static bool is_hopper(void) { return getenv("STRICT_DRIVER_HOPPER") != NULL; }
static int most_shared_bytes(void) { return (is_hopper() ? 227 : 64) << 10; }

/* Of the latest launch. */
unsigned strict_driver_blocks, strict_driver_attributes;

typedef struct function {
    struct function* next;
    char name[64];
    int static_bytes, dynamic_bytes, parameter_bytes, most_threads;
} function;

static pid_t starter;
static _Thread_local int contexts;
static atomic_int held;

/* Memory, streams, events and pins that have not been given back. */
int strict_driver_held(void) { return held; }

/* The real driver may be waiting for a lock that a thread of the parent held. */
int strict_driver_calls_after_fork;

static int started(void)
{
    strict_driver_calls_after_fork += starter && starter != getpid();
    return starter == getpid() ? success : not_initialized;
}

/* A test may have the call that it names wait, from when `is_waiting` is 1 until it is 0.
 */
char strict_driver_slow_call[64];
atomic_int strict_driver_is_waiting;

static void wait_if_slow(const char* call)
{
    if (strcmp(call, strict_driver_slow_call) != 0)
        return;
    strict_driver_is_waiting = 1;
    while (strict_driver_is_waiting)
        usleep(1000);
}

#define REQUIRE(rule, otherwise) \
    do {                         \
        if (!(rule))             \
            return otherwise;    \
    } while (0)

#define IN_CONTEXT()                                    \
    do {                                                \
        REQUIRE(started() == success, not_initialized); \
        REQUIRE(contexts > 0, invalid_context);         \
    } while (0)

int cuInit(unsigned flags)
{
    starter = starter ? starter : getpid();
    wait_if_slow(__func__);
    return started();
}

int cuDriverGetVersion(int* version)
{
    const char* given = getenv("STRICT_DRIVER_VERSION");
    *version = given ? atoi(given) : 13000;
    return success;
}

int cuGetErrorName(int result, const char** name) { return invalid_value; }
int cuGetErrorString(int result, const char** text) { return invalid_value; }

int cuDeviceGetCount(int* count)
{
    wait_if_slow(__func__);
    *count = 1;
    return started();
}

int cuDeviceGet(int* device, int number) { return *device = number, started(); }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = 1 << 30, started(); }

int cuDeviceGetName(char* name, int capacity, int device)
{
    snprintf(name, (size_t)capacity, "Strict");
    return started();
}

int cuDeviceGetAttribute(int* value, int which, int device)
{
    enum { sms = 16, l2_bytes = 38, major = 75, minor = 76, shared = 97, maps = 102 };
    const int values[] = {
        [sms] = is_hopper() ? 132 : 30, [l2_bytes] = (is_hopper() ? 50 : 3) << 20,
        [major] = is_hopper() ? 9 : 7,  [minor] = is_hopper() ? 0 : 5,
        [shared] = most_shared_bytes(), [maps] = 0
    };
    REQUIRE(which <= maps, invalid_value);
    *value = values[which];
    return started();
}

int cuDevicePrimaryCtxRetain(void** context, int device)
{
    wait_if_slow(__func__);
    *context = &starter;
    return started();
}

int cuCtxPushCurrent_v2(void* context)
{
    REQUIRE(started() == success, not_initialized);
    REQUIRE(context == &starter, invalid_context);
    contexts++;
    return success;
}

int cuCtxPopCurrent_v2(void** context)
{
    IN_CONTEXT();
    contexts--;
    return success;
}

static int use(bool is_valid)
{
    IN_CONTEXT();
    return is_valid ? success : invalid_handle;
}

static int take(void** made, size_t bytes)
{
    IN_CONTEXT();
    REQUIRE(bytes > 0, invalid_value);
    *made = aligned_alloc(256, (bytes + 255) / 256 * 256);
    REQUIRE(*made, out_of_memory);
    held++;
    return success;
}

static int give_back(void* taken)
{
    IN_CONTEXT();
    free(taken);
    held--;
    return success;
}

int cuCtxSynchronize(void) { return use(true); }
int cuStreamCreate(void** made, unsigned flags) { return take(made, 1); }
int cuStreamDestroy_v2(void* stream) { return give_back(stream); }
int cuStreamSynchronize(void* stream) { return use(true); }
int cuStreamWaitEvent(void* stream, void* event, unsigned flags) { return use(event); }
int cuEventCreate(void** made, unsigned flags) { return take(made, 1); }
int cuEventDestroy_v2(void* event) { return give_back(event); }
int cuEventRecord(void* event, void* stream) { return use(event); }
int cuEventQuery(void* event) { return use(event); }
int cuMemAlloc_v2(void** made, size_t bytes) { return take(made, bytes); }
int cuMemFree_v2(void* memory) { return give_back(memory); }

int cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream)
{
    IN_CONTEXT();
    memcpy(to, from, bytes);
    return success;
}

int cuMemHostRegister_v2(void* host, size_t bytes, unsigned flags)
{
    IN_CONTEXT();
    held++;
    return success;
}

int cuMemHostUnregister(void* host) { return give_back(NULL); }

int cuMemHostGetDevicePointer_v2(void** mapped, void* host, unsigned flags)
{
    *mapped = host;
    return use(true);
}

int cuGetExportTable(void) { return not_supported; } /* NVRTC 13 asks, for its cache */
int cuEventElapsedTime(void) { return not_supported; }
int cuMemGetAllocationGranularity(void) { return not_supported; }
int cuMemCreate(void) { return not_supported; }
int cuMemRelease(void) { return not_supported; }
int cuMemMap(void) { return not_supported; }
int cuMemUnmap(void) { return not_supported; }
int cuMemAddressReserve(void) { return not_supported; }
int cuMemAddressFree(void) { return not_supported; }
int cuMemSetAccess(void) { return not_supported; }

static function* find(function* all, const char* name)
{
    while (all && strcmp(all->name, name) != 0)
        all = all->next;
    return all;
}

/* A record is a format, an attribute, and 16 bits: its value, or the length of that. */
static void read_attributes(const uint8_t* record, const uint8_t* end, function* f)
{
    enum { with_length = 4, most_threads = 0x05, parameter_bytes = 0x19 };
    while (record < end) {
        const int value = record[2] | record[3] << 8;
        if (record[1] == parameter_bytes)
            f->parameter_bytes = value;
        if (record[1] == most_threads)
            memcpy(&f->most_threads, record + 4, sizeof f->most_threads);
        record += 4 + (record[0] == with_length ? value : 0);
    }
}

/* A module is the list of its functions, each described by sections of the CUBIN. */
static int load_cubin(function** made, const uint8_t* image)
{
    const Elf64_Ehdr* header = (const Elf64_Ehdr*)image;
    const Elf64_Shdr* sections = (const Elf64_Shdr*)(image + header->e_shoff);
    const char* names = (const char*)image + sections[header->e_shstrndx].sh_offset;
    const int reserved_bytes = is_hopper() ? 1024 : 0; /* the driver's, in each section */
    *made = NULL;
    for (const Elf64_Shdr* s = sections; s < sections + header->e_shnum; s++) {
        function f = { .next = *made, .most_threads = 1024 };
        if (sscanf(names + s->sh_name, ".nv.info.%63s", f.name) != 1)
            continue;
        read_attributes(image + s->sh_offset, image + s->sh_offset + s->sh_size, &f);
        *made = malloc(sizeof f);
        REQUIRE(*made, out_of_memory);
        **made = f;
    }
    for (const Elf64_Shdr* s = sections; s < sections + header->e_shnum; s++) {
        char name[64];
        if (sscanf(names + s->sh_name, ".nv.shared.%63s", name) == 1 && find(*made, name))
            find(*made, name)->static_bytes = (int)s->sh_size - reserved_bytes;
    }
    return success;
}

static int load_ptx(function** made, const char* text)
{
    enum { most_cubin_bytes = 16 << 20 };
    FILE *ptx = tmpfile(), *cubin = tmpfile();
    char command[96];
    snprintf(command,
             sizeof command,
             "ptxas -arch sm_%d -o /dev/fd/%d - </dev/fd/%d",
             is_hopper() ? 90 : 75,
             fileno(cubin),
             fileno(ptx));
    uint8_t* image = malloc(most_cubin_bytes);
    const bool is_built = fputs(text, ptx) >= 0 && fflush(ptx) == 0 &&
                          system(command) == 0 &&
                          fread(image, 1, most_cubin_bytes, cubin) > 0;
    const int result = is_built ? load_cubin(made, image) : invalid_ptx;
    free(image);
    fclose(ptx);
    fclose(cubin);
    return result;
}

int cuModuleLoadData(function** made, const uint8_t* image)
{
    IN_CONTEXT();
    return memcmp(image, ELFMAG, SELFMAG) == 0 ? load_cubin(made, image)
                                               : load_ptx(made, (const char*)image);
}

int cuModuleGetFunction(function** found, function* module, const char* name)
{
    IN_CONTEXT();
    *found = find(module, name);
    REQUIRE(*found, not_found);
    const int bytes = (*found)->parameter_bytes;
    return bytes > 0 && bytes <= most_parameter_bytes ? success : invalid_value;
}

int cuFuncGetAttribute(int* value, int which, const function* f)
{
    enum { static_shared_bytes = 1 };
    IN_CONTEXT();
    REQUIRE(which == static_shared_bytes, not_supported);
    *value = f->static_bytes;
    return success;
}

/* Objects share a function, so a smaller limit would fail an earlier one's launches. */
int cuFuncSetAttribute(function* f, int which, int bytes)
{
    IN_CONTEXT();
    REQUIRE(f->static_bytes + bytes <= most_shared_bytes(), invalid_value);
    REQUIRE(bytes >= f->dynamic_bytes, invalid_value);
    f->dynamic_bytes = bytes;
    return success;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                const function* f,
                                                int threads,
                                                size_t dynamic_bytes)
{
    IN_CONTEXT();
    REQUIRE(threads > 0, invalid_value);
    /* As if registers and shared memory were no limit. */
    const int fit = is_hopper() ? 2048 / threads : 1;
    *blocks = threads <= f->most_threads ? fit : 0;
    return success;
}

/* Neither card has clusters. */
int cuOccupancyMaxActiveClusters(void) { return not_supported; }

typedef struct {
    unsigned blocks[3], threads[3], dynamic_bytes;
    void *stream, *attributes;
    unsigned n_attributes;
} launch;

int cuLaunchKernelEx(const launch* l, const function* f, void** parameters, void** extra)
{
    IN_CONTEXT();
    const unsigned threads = l->threads[0] * l->threads[1] * l->threads[2];
    strict_driver_blocks = l->blocks[0];
    strict_driver_attributes = l->n_attributes;
    REQUIRE(l->n_attributes == 0 || is_hopper(), not_supported);
    REQUIRE(l->blocks[0] > 0 && l->blocks[0] <= INT32_MAX, invalid_value);
    REQUIRE(threads > 0 && threads <= (unsigned)f->most_threads, invalid_value);
    REQUIRE(l->dynamic_bytes <= (unsigned)f->dynamic_bytes, invalid_value);
    return success;
}

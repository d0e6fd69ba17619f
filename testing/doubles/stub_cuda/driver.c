/*
 * A libcuda.so.1 that runs no kernel, and whose memory is the host's. It fails each call
 * that breaks a documented rule, and any call that a test picks.
 *
 * It is a CUDA 13 driver, unless STUB_VERSION is another. STUB_CARD picks its one card,
 * and STUB_MAJOR can change that card's compute capability. None can map memory twice.
 * Like the real driver it translates PTX, for which ptxas must be on the PATH.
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
    launch_failed = 719,
    not_supported = 801
};

enum { most_parameter_bytes = 4096 };

typedef struct {
    int major, minor, sms, l2_bytes, shared_bytes;
} card;

static card the_card(void)
{
    const char* name = getenv("STUB_CARD");
    if (!name) /* so small that a short call already goes in pieces */
        return (card){ 9, 0, 4, 1 << 20, 227 << 10 };
    return strcmp(name, "hopper") == 0 ? (card){ 9, 0, 132, 50 << 20, 227 << 10 }
                                       : (card){ 7, 5, 30, 3 << 20, 64 << 10 };
}

static bool is_hopper(void) { return the_card().major == 9; }

static int setting(const char* name, int otherwise)
{
    const char* given = getenv(name);
    return given ? atoi(given) : otherwise;
}

/* A test sets and reads all that start with stub_. */
long stub_calls_left = -1, stub_failures;
bool stub_fails_once;
char stub_failed_call[64];      /* the first, since it was emptied */
_Atomic long stub_live_objects; /* memory, streams, events, pins, programs and plans */
unsigned stub_launched_blocks, stub_launched_attributes; /* of the latest launch */
int stub_calls_after_fork; /* a real driver might wait for ever for a parent's lock */
char stub_slow_call[64];   /* it sets stub_is_waiting, and waits until that is 0 again */
atomic_int stub_is_waiting;

/* Counts a call, and says whether it must fail. */
bool stub_fails(const char* call)
{
    const bool is_due = stub_calls_left == 0;
    if (is_due ? stub_fails_once : stub_calls_left > 0)
        stub_calls_left--;
    if (is_due)
        stub_failures++;
    if (is_due && !stub_failed_call[0])
        sscanf(call, "%63[^_]", stub_failed_call); /* without its _v2 */
    return is_due;
}

static pid_t starter;
static _Thread_local int contexts;

static int started(const char* call)
{
    stub_calls_after_fork += starter && starter != getpid();
    if (strcmp(call, stub_slow_call) == 0)
        for (stub_is_waiting = 1; stub_is_waiting;)
            usleep(1000);
    return starter == getpid() ? success : not_initialized;
}

#define REQUIRE(rule, otherwise) \
    do {                         \
        if (!(rule))             \
            return otherwise;    \
    } while (0)

static int in_context(const char* call)
{
    REQUIRE(started(call) == success, not_initialized);
    return contexts > 0 ? success : invalid_context;
}

/* For a call that needs a context, and that a test may fail. */
static int use(const char* call, bool is_valid)
{
    REQUIRE(in_context(call) == success, in_context(call));
    REQUIRE(is_valid, invalid_handle);
    return stub_fails(call) ? launch_failed : success;
}

#define USE(is_valid)                           \
    const int result = use(__func__, is_valid); \
    REQUIRE(result == success, result)

static int take(const char* call, void** made, size_t bytes)
{
    REQUIRE(in_context(call) == success, in_context(call));
    REQUIRE(bytes > 0, invalid_value);
    REQUIRE(!stub_fails(call) && (!made || (*made = calloc(bytes, 1))), out_of_memory);
    stub_live_objects++;
    return success;
}

static int give_back(const char* call, void* taken)
{
    REQUIRE(in_context(call) == success, in_context(call));
    free(taken);
    stub_live_objects--;
    return success;
}

/* The core must give the number of any other error. */
static int in_words(int result, const char** place, const char* words)
{
    REQUIRE(result == out_of_memory || result == launch_failed, invalid_value);
    return *place = words, success;
}

/* clang-format off */
int cuGetErrorName(int result, const char** text) { return in_words(result, text, "STUB_ERROR"); }
int cuGetErrorString(int result, const char** text) { return in_words(result, text, "as asked"); }
int cuDriverGetVersion(int* version) { return *version = setting("STUB_VERSION", 13000), success; }
int cuInit(void) { return starter = starter ? starter : getpid(), started(__func__); }
int cuDeviceGetCount(int* count) { return *count = 1, started(__func__); }
int cuDeviceGet(int* device, int number) { return *device = number, started(__func__); }
int cuDeviceTotalMem_v2(size_t* bytes) { return *bytes = 1 << 30, started(__func__); }
int cuDeviceGetName(char* name, int room) { return snprintf(name, room, "Stub"), started(__func__); }
int cuDevicePrimaryCtxRetain(void** context) { return *context = &starter, started(__func__); }
int cuCtxSynchronize(void) { return use(__func__, true); }
int cuStreamCreate(void** made) { return take(__func__, made, 1); }
int cuStreamDestroy_v2(void* stream) { return give_back(__func__, stream); }
int cuStreamSynchronize(void) { return use(__func__, true); }
int cuStreamWaitEvent(void* stream, void* event) { return use(__func__, event); }
int cuEventCreate(void** made) { return take(__func__, made, 1); }
int cuEventDestroy_v2(void* event) { return give_back(__func__, event); }
int cuEventRecord(void* event) { return use(__func__, event); }
int cuEventQuery(void* event) { return use(__func__, event); }
int cuMemAlloc_v2(void** made, size_t bytes) { return take(__func__, made, bytes); }
int cuMemFree_v2(void* memory) { return give_back(__func__, memory); }
int cuMemHostRegister_v2(void* host, size_t bytes) { return take(__func__, NULL, bytes); }
int cuMemHostUnregister(void) { return give_back(__func__, NULL); }
int cuMemHostGetDevicePointer_v2(void** to, void* host) { return *to = host, use(__func__, true); }

#define UNSUPPORTED(function) int function(void) { return not_supported; }
UNSUPPORTED(cuGetExportTable) /* NVRTC 13 asks, for its cache */
UNSUPPORTED(cuEventElapsedTime) UNSUPPORTED(cuMemGetAllocationGranularity)
UNSUPPORTED(cuMemCreate) UNSUPPORTED(cuMemRelease) UNSUPPORTED(cuMemMap) UNSUPPORTED(cuMemUnmap)
UNSUPPORTED(cuMemAddressReserve) UNSUPPORTED(cuMemAddressFree) UNSUPPORTED(cuMemSetAccess)

int cuDeviceGetAttribute(int* value, int which)
/* clang-format on */
{
    enum { sms = 16, l2_bytes = 38, major = 75, minor = 76, shared = 97, maps = 102 };
    const card c = the_card();
    const int values[] = { [sms] = c.sms,
                           [l2_bytes] = c.l2_bytes,
                           [major] = setting("STUB_MAJOR", c.major),
                           [minor] = c.minor,
                           [shared] = c.shared_bytes,
                           [maps] = 0 };
    REQUIRE(which <= maps, invalid_value);
    return *value = values[which], started(__func__);
}

int cuCtxPushCurrent_v2(void* context)
{
    REQUIRE(started(__func__) == success, not_initialized);
    REQUIRE(context == &starter, invalid_context);
    return contexts++, success;
}

int cuCtxPopCurrent_v2(void)
{
    REQUIRE(in_context(__func__) == success, in_context(__func__));
    return contexts--, success;
}

int cuMemcpyAsync(void* to, const void* from, size_t bytes)
{
    USE(true);
    return memcpy(to, from, bytes), success;
}

typedef struct function {
    struct function* next;
    char name[64];
    int static_bytes, dynamic_bytes, parameter_bytes, most_threads;
} function;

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
    USE(true);
    /* The stand-in for NVRTC gives a blank image. The core does not keep a null module,
     * so every object loads its own, and every sweep can fail those calls. */
    if (!*image)
        return *made = NULL, success;
    return memcmp(image, ELFMAG, SELFMAG) == 0 ? load_cubin(made, image)
                                               : load_ptx(made, (const char*)image);
}

int cuModuleGetFunction(function** found, function* module, const char* name)
{
    USE(true);
    if (!module && (module = calloc(1, sizeof *module))) { /* it has any function */
        *module = (function){ .parameter_bytes = 1, .most_threads = 1024 };
        snprintf(module->name, sizeof module->name, "%s", name);
    }
    *found = find(module, name);
    REQUIRE(*found, not_found);
    const int bytes = (*found)->parameter_bytes;
    return bytes > 0 && bytes <= most_parameter_bytes ? success : invalid_value;
}

int cuFuncGetAttribute(int* value, int which, const function* f)
{
    enum { static_shared_bytes = 1 };
    USE(true);
    REQUIRE(which == static_shared_bytes, not_supported);
    *value = f->static_bytes;
    return success;
}

/* Objects share a function, so a smaller limit would fail an earlier one's launches. */
int cuFuncSetAttribute(function* f, int which, int bytes)
{
    USE(true);
    REQUIRE(f->static_bytes + bytes <= the_card().shared_bytes, invalid_value);
    REQUIRE(bytes >= f->dynamic_bytes, invalid_value);
    f->dynamic_bytes = bytes;
    return success;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                const function* f,
                                                int threads,
                                                size_t dynamic_bytes)
{
    USE(true);
    REQUIRE(threads > 0, invalid_value);
    /* As if registers and shared memory were no limit. */
    const int fit = is_hopper() ? 2048 / threads : 1;
    *blocks = threads <= f->most_threads ? fit : 0;
    return success;
}

int cuOccupancyMaxActiveClusters(int* clusters)
{
    USE(true);
    return *clusters = 1, is_hopper() ? success : not_supported;
}

typedef struct {
    unsigned blocks[3], threads[3], dynamic_bytes;
    void *stream, *attributes;
    unsigned n_attributes;
} launch;

int cuLaunchKernelEx(const launch* l, const function* f, void** parameters, void** extra)
{
    USE(true);
    const unsigned threads = l->threads[0] * l->threads[1] * l->threads[2];
    stub_launched_blocks = l->blocks[0];
    stub_launched_attributes = l->n_attributes;
    REQUIRE(l->n_attributes == 0 || is_hopper(), not_supported);
    REQUIRE(l->blocks[0] > 0 && l->blocks[0] <= INT32_MAX, invalid_value);
    REQUIRE(threads > 0 && threads <= (unsigned)f->most_threads, invalid_value);
    REQUIRE(l->dynamic_bytes <= (unsigned)f->dynamic_bytes, invalid_value);
    return success;
}

#include "device/nvidia/compiler.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/nvidia/cache.h"
#include "device/nvidia/libraries.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NVRTC(function, ...) nvrtc_status(gd_nvrtc.function(__VA_ARGS__), #function)

static const char standard_option[] = "--std=c++17";
static const char device_option[] = "--device-as-default-execution-space";

static gpudsp_status nvrtc_status(nvrtcResult result, const char* call)
{
    if (result == NVRTC_SUCCESS)
        return GPUDSP_OK;
    return GD_FAIL(
        GPUDSP_DEVICE_ERROR, "%s: %s", call, gd_nvrtc.nvrtcGetErrorString(result));
}

static uint64_t hash_text(uint64_t hash, const char* text)
{
    return gd_hash(hash, text, strlen(text) + 1);
}

static const char* prefix_of(gd_target target)
{
    return target.is_ptx ? "compute" : "sm";
}
static const char* suffix_of(gd_target target) { return target.is_ptx ? "ptx" : "cubin"; }

/* Made once, since it takes longer than all else in loading a kernel that is cached. */
static uint64_t hash_of_sources(void)
{
    static atomic_uint_fast64_t known;
    if (!known) {
        uint64_t hash = GD_HASH_START;
        for (size_t i = 0; i < gd_source_count; i++)
            hash = hash_text(hash, gd_sources[i].text);
        known = hash;
    }
    return known;
}

uint64_t gd_program_key(const gd_program* program, gd_target target)
{
    const int numbers[] = { target.arch, target.is_ptx, gd_nvrtc.major, gd_nvrtc.minor };
    uint64_t key = gd_hash(hash_of_sources(), numbers, sizeof numbers);
    key = hash_text(hash_text(key, standard_option), device_option);
    return hash_text(hash_text(key, program->path), program->constants);
}

static void print_numbered(FILE* out, const char* path, const char* text)
{
    fprintf(out, "\n--- %s\n", path);
    for (int line = 1; *text; line++) {
        const int length = (int)strcspn(text, "\n");
        fprintf(out, "%4d  %.*s\n", line, length, text);
        text += length + (text[length] == '\n');
    }
}

/* NVRTC's log, then the constants and each file that the log names. */
static gpudsp_status report_failure(nvrtcProgram unit,
                                    const char* main_text,
                                    const gd_program* program,
                                    gd_target target)
{
    size_t bytes = 0;
    char *log, *report = NULL;
    gd_nvrtc.nvrtcGetProgramLogSize(unit, &bytes);
    GD_NEW(log, bytes + 1);
    gd_nvrtc.nvrtcGetProgramLog(unit, log);

    FILE* out = open_memstream(&report, &bytes);
    if (out) {
        print_numbered(out, "main.cu", main_text);
        for (size_t i = 0; i < gd_source_count; i++)
            if (strstr(log, gd_sources[i].path))
                print_numbered(out, gd_sources[i].path, gd_sources[i].text);
        fclose(out);
    }
    gd_set_error("cannot compile %s for %s_%d: %s\n%s%s",
                 program->path,
                 prefix_of(target),
                 target.arch,
                 gpudsp_last_error(),
                 log,
                 report ? report : "");
    free(report);
    free(log);
    return GPUDSP_DEVICE_ERROR;
}

static gpudsp_status create_unit(const char* main_text, nvrtcProgram* unit)
{
    const char** texts;
    GD_NEW(texts, 2 * gd_source_count);
    const char** paths = texts + gd_source_count;
    for (size_t i = 0; i < gd_source_count; i++) {
        texts[i] = gd_sources[i].text;
        paths[i] = gd_sources[i].path;
    }
    const gpudsp_status status = NVRTC(nvrtcCreateProgram,
                                       unit,
                                       main_text,
                                       "main.cu",
                                       (int)gd_source_count,
                                       texts,
                                       paths);
    free(texts);
    return status;
}

static gpudsp_status build(nvrtcProgram unit,
                           const char* main_text,
                           const gd_program* program,
                           gd_target target,
                           char** image)
{
    char arch_option[40];
    snprintf(arch_option,
             sizeof arch_option,
             "--gpu-architecture=%s_%d",
             prefix_of(target),
             target.arch);
    const char* options[] = { arch_option, standard_option, device_option };
    if (NVRTC(nvrtcCompileProgram, unit, (int)GD_COUNT(options), options) != GPUDSP_OK)
        return report_failure(unit, main_text, program, target);

    size_t bytes;
    GD_TRY(target.is_ptx ? NVRTC(nvrtcGetPTXSize, unit, &bytes)
                         : NVRTC(nvrtcGetCUBINSize, unit, &bytes));
    GD_NEW(*image, bytes);
    GD_TRY(target.is_ptx ? NVRTC(nvrtcGetPTX, unit, *image)
                         : NVRTC(nvrtcGetCUBIN, unit, *image));
    gd_cache_write(gd_program_key(program, target), suffix_of(target), *image, bytes);
    return GPUDSP_OK;
}

gpudsp_status gd_program_image(const gd_program* program, gd_target target, void** image)
{
    *image = gd_cache_read(gd_program_key(program, target), suffix_of(target));
    if (*image)
        return GPUDSP_OK;

    char main_text[sizeof program->constants + 128];
    snprintf(main_text,
             sizeof main_text,
             "%s#include \"%s\"\n",
             program->constants,
             program->path);
    nvrtcProgram unit;
    GD_TRY(create_unit(main_text, &unit));
    char* built = NULL;
    const gpudsp_status status = build(unit, main_text, program, target, &built);
    gd_nvrtc.nvrtcDestroyProgram(&unit);
    if (status == GPUDSP_OK)
        *image = built;
    else
        free(built);
    return status;
}

gpudsp_status gd_program_compile(const gd_program* program, int arch)
{
    void* image;
    GD_TRY(gd_open_nvrtc());
    GD_TRY(gd_program_image(program, (gd_target){ .arch = arch }, &image));
    free(image);
    return GPUDSP_OK;
}

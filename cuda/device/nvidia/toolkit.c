#include "device/nvidia/toolkit.h"

#include "base/error.h"
#include "base/integers.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const gd_toolkit_library* wanted;
    char best[PATH_MAX]; /* empty until a copy has opened */
    int shortcomings;    /* of that one */
} search;

static bool is_over(const search* s) { return *s->best && s->shortcomings == 0; }

static void try_file(search* s, const char* file)
{
    void* library = is_over(s) ? NULL : dlopen(file, RTLD_NOW);
    if (!library)
        return;
    const int shortcomings = s->wanted->adopt(library, file);
    if (!*s->best || shortcomings < s->shortcomings) {
        snprintf(s->best, sizeof s->best, "%s", file);
        s->shortcomings = shortcomings;
    }
    /* While a copy is open, the loader gives it to all who ask for the bare name. */
    if (!is_over(s))
        dlclose(library);
}

static void try_folder(search* s, const char* folder, const char* below, int major)
{
    char file[PATH_MAX];
    const int number = major - s->wanted->lag;
    snprintf(
        file, sizeof file, "%s%slib%s.so.%d", folder, below, s->wanted->name, number);
    try_file(s, file);
}

static void try_toolkit(search* s, const char* root, int major)
{
    try_folder(s, root, "/lib64/", major);
    try_folder(s, root, "/lib/", major);
}

/* The loader's own choice, and then any copies further along its path. */
static void try_loaders_path(search* s, int major)
{
    try_folder(s, "", "", major);
    void* program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size, *path = NULL;
    if (program && dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0)
        path = malloc(GD_MAX(size.dls_size, sizeof size));
    if (path) {
        *path = size;
        const unsigned count =
            dlinfo(program, RTLD_DI_SERINFO, path) == 0 ? path->dls_cnt : 0;
        const Dl_serpath* folders = path->dls_serpath;
        for (unsigned i = 0; i < count; i++)
            try_folder(s, folders[i].dls_name, "/", major);
    }
    free(path);
}

static void try_everywhere(search* s, int newest)
{
    const char* const named[] = { getenv("CUDA_PATH"), getenv("CUDA_HOME") };
    for (size_t i = 0; i < GD_COUNT(named); i++)
        for (int major = newest; named[i] && *named[i] && major >= gd_oldest_cuda;
             major--)
            try_toolkit(s, named[i], major);

    glob_t usual = { 0 };
    glob("/usr/local/cuda*", 0, NULL, &usual);
    for (int major = newest; major >= gd_oldest_cuda; major--) {
        try_loaders_path(s, major);
        try_toolkit(s, GPUDSP_CUDA_ROOT, major);
        for (size_t i = 0; i < usual.gl_pathc; i++)
            try_toolkit(s, usual.gl_pathv[i], major);
    }
    globfree(&usual);
}

gpudsp_status gd_toolkit_open(const gd_toolkit_library* wanted, int newest)
{
    search s = { .wanted = wanted };
    try_everywhere(&s, newest);
    if (is_over(&s))
        return GPUDSP_OK;
    void* library = *s.best ? dlopen(s.best, RTLD_NOW) : NULL;
    if (library)
        return wanted->adopt(library, s.best) < gd_unusable ? GPUDSP_OK
                                                            : GPUDSP_NO_DEVICE;
    return GD_FAIL(
        GPUDSP_NO_DEVICE,
        "lib%s.so.%d was not found; install the CUDA %d Toolkit, or set CUDA_PATH to it",
        wanted->name,
        newest - wanted->lag,
        newest);
}

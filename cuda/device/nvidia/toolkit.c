#include "device/nvidia/toolkit.h"

#include "base/error.h"
#include "base/integers.h"
#include "cuda_places.h" /* from CMake */

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const toolkits_of_the_build[] = { GPUDSP_TOOLKITS NULL };
/* Folders such as site-packages. A relative one starts from this library's folder. */
static const char* const package_folders[] = { GPUDSP_PACKAGE_FOLDERS NULL };

enum { newest_extra = 13 }; /* in pyproject.toml */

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
    const int length = snprintf(
        file, sizeof file, "%s%slib%s.so.%d", folder, below, s->wanted->name, number);
    if (length < (int)sizeof file)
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

/* The folder that this library is in, past any links. */
static bool find_own_folder(char folder[PATH_MAX])
{
    Dl_info info;
    if (!dladdr(package_folders, &info) || !realpath(info.dli_fname, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

/* From CUDA 13 on, NVIDIA's wheels share one folder, nvidia/cu13/lib. */
static void try_wheels(search* s, const char* packages, int major)
{
    char base[PATH_MAX] = "", below[PATH_MAX], shared[16];
    if (*packages != '/' && !find_own_folder(base))
        return;
    snprintf(shared, sizeof shared, "cu%d", major);
    const char* package = major == 12 ? s->wanted->cuda12_package : shared;
    snprintf(
        below, sizeof below, "%s%s/nvidia/%s/lib/", *base ? "/" : "", packages, package);
    try_folder(s, base, below, major);
}

static void try_everywhere(search* s, int newest)
{
    const char* const named[] = { getenv("CUDA_PATH"), getenv("CUDA_HOME") };
    for (size_t i = 0; i < GD_COUNT(named); i++)
        for (int major = newest; named[i] && *named[i] && major >= gd_oldest_cuda;
             major--)
            try_toolkit(s, named[i], major);

    /* These come before the machine's Toolkits, since a PyTorch that is imported later
     * would be given the copy that we have opened, in place of the one it came with. */
    for (int major = newest; major >= gd_oldest_cuda; major--)
        for (const char* const* folder = package_folders; *folder; folder++)
            try_wheels(s, *folder, major);

    glob_t usual = { 0 };
    glob("{/usr/local/cuda*,/opt/cuda}", GLOB_BRACE, NULL, &usual);
    for (int major = newest; major >= gd_oldest_cuda; major--) {
        try_loaders_path(s, major);
        for (const char* const* root = toolkits_of_the_build; *root; root++)
            try_toolkit(s, *root, major);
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
        "lib%s.so.%d was not found; install the CUDA %d Toolkit, or set CUDA_PATH to it"
        "; with pip, the extra [cuda%d] brings it",
        wanted->name,
        newest - wanted->lag,
        newest,
        GD_MIN(newest, newest_extra));
}

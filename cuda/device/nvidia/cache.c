/* A file is the image followed by a hash of key and image, and appears by a rename. */
#include "device/nvidia/cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t gd_hash(uint64_t hash, const void* data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char*)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

bool gd_cache_folder(char* path, size_t capacity)
{
    static const char* const places[][2] = {
        { "GPUDSP_CACHE_DIR", "" },
        { "XDG_CACHE_HOME", "/gpudsp" },
        { "HOME", "/.cache/gpudsp" },
    };
    for (size_t i = 0; i < sizeof places / sizeof places[0]; i++) {
        const char* base = getenv(places[i][0]);
        if (base && *base)
            return (size_t)snprintf(path, capacity, "%s%s", base, places[i][1]) <
                   capacity;
    }
    return false;
}

static bool file_path(uint64_t key, const char* suffix, char path[PATH_MAX])
{
    enum { name_bytes = 32 };
    if (!gd_cache_folder(path, PATH_MAX - name_bytes))
        return false;
    snprintf(path + strlen(path), name_bytes, "/%016" PRIx64 ".%s", key, suffix);
    return true;
}

void* gd_cache_read(uint64_t key, const char* suffix)
{
    char path[PATH_MAX];
    FILE* file = file_path(key, suffix, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;

    struct stat status;
    uint64_t check;
    char* image = NULL;
    if (fstat(fileno(file), &status) == 0 && status.st_size > (off_t)sizeof check) {
        const size_t bytes = (size_t)status.st_size - sizeof check;
        image = malloc(bytes);
        if (image && !(fread(image, bytes, 1, file) == 1 &&
                       fread(&check, sizeof check, 1, file) == 1 &&
                       check == gd_hash(key, image, bytes))) {
            free(image);
            image = NULL;
        }
    }
    fclose(file);
    return image;
}

static void make_parents(char* path)
{
    for (char* slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

void gd_cache_write(uint64_t key, const char* suffix, const void* image, size_t bytes)
{
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!file_path(key, suffix, path))
        return;
    make_parents(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int file = mkstemp(draft);
    if (file < 0)
        return;

    const uint64_t check = gd_hash(key, image, bytes);
    const bool written = write(file, image, bytes) == (ssize_t)bytes &&
                         write(file, &check, sizeof check) == (ssize_t)sizeof check;
    fchmod(file, 0644);
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}

/*
 * Compiled kernels on disk. Any number of processes may share the folder. No call here
 * fails: a cache that is missing, damaged or read-only only means compiling again.
 */
#ifndef GD_DEVICE_NVIDIA_CACHE_H
#define GD_DEVICE_NVIDIA_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* FNV-1a. Start from GD_HASH_START and chain. */
#define GD_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t gd_hash(uint64_t hash, const void* data, size_t bytes);

/* GPUDSP_CACHE_DIR, or gpudsp in the user's cache folder. False if there is neither. */
bool gd_cache_folder(char* path, size_t capacity);

/* The image stored under key, for the caller to free, or NULL. The suffix ends its file's
 * name. */
void* gd_cache_read(uint64_t key, const char* suffix);

void gd_cache_write(uint64_t key, const char* suffix, const void* image, size_t bytes);

#endif

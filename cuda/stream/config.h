/* Reading the config of a program that was built on older or newer headers than ours. */
#ifndef GD_STREAM_CONFIG_H
#define GD_STREAM_CONFIG_H

#include <gpudsp/types.h>

/* A struct_size beyond this was never set, and following it would read wild memory. */
enum { gd_most_config_bytes = 1024 };

/*
 * Copies `given`, which starts with its own size, to `ours`, which has our_size bytes.
 * Fields that it lacks become 0. Fields that we lack must be 0. `object` is as in
 * gpudsp_<object>_config.
 */
gpudsp_status
gd_read_config(const char* object, const void* given, void* ours, size_t our_size);

#endif

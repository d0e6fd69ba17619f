/* Sample formats on the host. samples.cuh is the same for kernels. */
#ifndef GD_BASE_SAMPLES_H
#define GD_BASE_SAMPLES_H

#include "internal/device.h"

bool gd_sample_type_is_valid(gpudsp_sample_type type);
const char* gd_sample_name(gpudsp_sample_type type);

/* 1 for a real type, 2 for a complex one. */
size_t gd_sample_floats(gpudsp_sample_type type);

/* Converts n samples that lie `stride` samples apart. */
void gd_samples_to_float(
    gpudsp_sample_type type, const void* in, size_t stride, size_t n, float* out);

/* The same for samples that lie together, as complex floats whatever their type. */
void gd_samples_to_complex(gpudsp_sample_type type, const void* in, size_t n, float* out);

#endif

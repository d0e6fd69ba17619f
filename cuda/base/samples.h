/* Sample formats on the host. samples.cuh is the same for kernels. */
#ifndef GD_BASE_SAMPLES_H
#define GD_BASE_SAMPLES_H

#include "base/reals.h"
#include "internal/device.h"

/* What the parts of a sample are stored as. The integers come last. */
typedef enum { gd_f32, gd_f64, gd_f16, gd_bf16, gd_i16, gd_i8, gd_u8 } gd_part;

bool gd_sample_type_is_valid(gpudsp_sample_type type);
const char* gd_sample_name(gpudsp_sample_type type);
gd_part gd_sample_part(gpudsp_sample_type type);

/* 1 for a real type, 2 for a complex one. */
size_t gd_sample_floats(gpudsp_sample_type type);

/* The type that arithmetic is done in. */
gpudsp_sample_type gd_working_type(bool is_complex, bool in_double);

/* Whether it is a half or an integer, and so neither of those. */
bool gd_sample_is_narrow(gpudsp_sample_type type);

/* Whether a stream between these two types computes in double. */
bool gd_in_double(gpudsp_sample_type input_type, gpudsp_sample_type output_type);

/* Checks a config's output_type, for results that are complex or real. */
gpudsp_status gd_output_type_of(gpudsp_sample_type input_type,
                                gpudsp_output_type asked,
                                bool is_complex,
                                gpudsp_sample_type* type);

/* The same for powers and their like, whose range no narrow type holds. */
gpudsp_status gd_measurement_type_of(gpudsp_sample_type input_type,
                                     gpudsp_output_type asked,
                                     bool is_complex,
                                     gpudsp_sample_type* type);

#define gd_samples_to_real GD_REAL(gd_samples_to_real)
#define gd_samples_to_complex GD_REAL(gd_samples_to_complex)
#define gd_samples_from_real GD_REAL(gd_samples_from_real)

/* Converts n samples that lie `stride` samples apart. */
void gd_samples_to_real(
    gpudsp_sample_type type, const void* in, size_t stride, size_t n, gd_real* out);

/* The same for samples that lie together, as complex numbers whatever their type. */
void gd_samples_to_complex(gpudsp_sample_type type,
                           const void* in,
                           size_t n,
                           gd_real* out);

/* Stores n samples, `stride` samples apart, and adds those that clip to *clipped. That
 * may be NULL unless the type is an integer one. */
void gd_samples_from_real(gpudsp_sample_type type,
                          const gd_real* in,
                          size_t n,
                          void* out,
                          size_t stride,
                          unsigned long long* clipped);

#endif

#include "base/samples.h"

#include "base/error.h"
#include "base/integers.h"

#include <string.h>

static const struct {
    const char* name;
    size_t bytes, floats;
    gd_part part;
} formats[] = {
    [GPUDSP_CF32] = { "cf32", 8, 2, gd_f32 },
    [GPUDSP_F32] = { "f32", 4, 1, gd_f32 },
    [GPUDSP_CI16] = { "ci16", 4, 2, gd_i16 },
    [GPUDSP_CI8] = { "ci8", 2, 2, gd_i8 },
    [GPUDSP_CU8] = { "cu8", 2, 2, gd_u8 },
    [GPUDSP_I16] = { "i16", 2, 1, gd_i16 },
    [GPUDSP_I8] = { "i8", 1, 1, gd_i8 },
    [GPUDSP_CF64] = { "cf64", 16, 2, gd_f64 },
    [GPUDSP_F64] = { "f64", 8, 1, gd_f64 },
    [GPUDSP_CF16] = { "cf16", 4, 2, gd_f16 },
    [GPUDSP_F16] = { "f16", 2, 1, gd_f16 },
    [GPUDSP_CBF16] = { "cbf16", 4, 2, gd_bf16 },
    [GPUDSP_BF16] = { "bf16", 2, 1, gd_bf16 },
};
static const char* const names_of[] = {
    "f32, f64, f16, bf16, i16 or i8",
    "cf32, cf64, cf16, cbf16, ci16, ci8 or cu8",
};

bool gd_sample_type_is_valid(gpudsp_sample_type type)
{
    return (size_t)type < GD_COUNT(formats);
}

const char* gd_sample_name(gpudsp_sample_type type) { return formats[type].name; }

gd_part gd_sample_part(gpudsp_sample_type type) { return formats[type].part; }

size_t gd_sample_floats(gpudsp_sample_type type) { return formats[type].floats; }

gpudsp_sample_type gd_working_type(bool is_complex, bool in_double)
{
    if (in_double)
        return is_complex ? GPUDSP_CF64 : GPUDSP_F64;
    return is_complex ? GPUDSP_CF32 : GPUDSP_F32;
}

bool gd_sample_is_narrow(gpudsp_sample_type type)
{
    return formats[type].part != gd_f32 && formats[type].part != gd_f64;
}

bool gd_in_double(gpudsp_sample_type input_type, gpudsp_sample_type output_type)
{
    return formats[input_type].part == gd_f64 || formats[output_type].part == gd_f64;
}

gpudsp_status gd_output_type_of(gpudsp_sample_type input_type,
                                gpudsp_output_type asked,
                                bool is_complex,
                                gpudsp_sample_type* type)
{
    *type = asked == GPUDSP_OUT_AUTO
                ? gd_working_type(is_complex, formats[input_type].part == gd_f64)
                : (gpudsp_sample_type)(asked - GPUDSP_OUT_CF32);
    if (!gd_sample_type_is_valid(*type))
        return GD_REFUSE("output_type is %d; use a gpudsp_output_type", (int)asked);
    if (gpudsp_internal_sample_is_complex(*type) != is_complex)
        return GD_REFUSE("output_type is %s, but the results are %s; use %s",
                         formats[*type].name,
                         is_complex ? "complex" : "real",
                         names_of[is_complex]);
    return GPUDSP_OK;
}

gpudsp_status gd_measurement_type_of(gpudsp_sample_type input_type,
                                     gpudsp_output_type asked,
                                     bool is_complex,
                                     gpudsp_sample_type* type)
{
    GD_TRY(gd_output_type_of(input_type, asked, is_complex, type));
    if (gd_sample_is_narrow(*type))
        return GD_REFUSE("output_type is %s, which cannot hold a power's range; use %s",
                         formats[*type].name,
                         is_complex ? "cf32 or cf64" : "f32 or f64");
    return GPUDSP_OK;
}

size_t gpudsp_internal_sample_bytes(gpudsp_sample_type type)
{
    return formats[type].bytes;
}

bool gpudsp_internal_sample_is_complex(gpudsp_sample_type type)
{
    return formats[type].floats == 2;
}

gpudsp_status gpudsp_internal_sample_type(const char* name, gpudsp_sample_type* type)
{
    for (size_t i = 0; i < GD_COUNT(formats); i++) {
        if (strcmp(name, formats[i].name) == 0) {
            *type = (gpudsp_sample_type)i;
            return GPUDSP_OK;
        }
    }
    return GD_REFUSE(
        "input_type is '%s'; use %s, or the real %s", name, names_of[1], names_of[0]);
}

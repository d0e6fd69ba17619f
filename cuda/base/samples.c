#include "base/samples.h"

#include "base/error.h"
#include "base/integers.h"

#include <string.h>
#include <volk/volk.h>

static const struct {
    const char* name;
    size_t bytes, floats;
} formats[] = {
    [GPUDSP_CF32] = { "cf32", 8, 2 }, [GPUDSP_F32] = { "f32", 4, 1 },
    [GPUDSP_CI16] = { "ci16", 4, 2 }, [GPUDSP_CI8] = { "ci8", 2, 2 },
    [GPUDSP_CU8] = { "cu8", 2, 2 },   [GPUDSP_I16] = { "i16", 2, 1 },
    [GPUDSP_I8] = { "i8", 1, 1 },
};

bool gd_sample_type_is_valid(gpudsp_sample_type type)
{
    return (size_t)type < GD_COUNT(formats);
}

const char* gd_sample_name(gpudsp_sample_type type) { return formats[type].name; }

size_t gd_sample_floats(gpudsp_sample_type type) { return formats[type].floats; }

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
    return GD_REFUSE("input_type is '%s'; use cf32, f32, ci16, ci8, cu8, i16 or i8",
                     name);
}

static void
convert(gpudsp_sample_type type, const void* in, unsigned n_floats, float* out)
{
    switch (type) {
    case GPUDSP_CF32:
    case GPUDSP_F32:
        memcpy(out, in, n_floats * sizeof(float));
        break;
    case GPUDSP_CI16:
    case GPUDSP_I16:
        volk_16i_s32f_convert_32f(out, in, 32768.0f, n_floats);
        break;
    case GPUDSP_CI8:
    case GPUDSP_I8:
        volk_8i_s32f_convert_32f(out, in, 128.0f, n_floats);
        break;
    case GPUDSP_CU8:
        for (unsigned i = 0; i < n_floats; i++)
            out[i] = ((float)((const uint8_t*)in)[i] - 127.5f) / 128.0f;
        break;
    }
}

/* Where `bytes` is a constant, each memcpy compiles to one move and not a call. */
static void pack(const char* from, size_t stride, size_t n, size_t bytes, char* to)
{
    for (size_t i = 0; i < n; i++, from += stride * bytes, to += bytes) {
        if (bytes == 8)
            memcpy(to, from, 8);
        else if (bytes == 4)
            memcpy(to, from, 4);
        else
            memcpy(to, from, bytes);
    }
}

void gd_samples_to_float(
    gpudsp_sample_type type, const void* in, size_t stride, size_t n, float* out)
{
    enum { piece = 1024 };
    const size_t bytes = formats[type].bytes, floats = formats[type].floats;
    uint64_t packed[piece];
    for (size_t done = 0; done < n; done += piece) {
        const size_t count = GD_MIN(n - done, (size_t)piece);
        const char* from = (const char*)in + done * stride * bytes;
        if (stride > 1) {
            pack(from, stride, count, bytes, (char*)packed);
            from = (const char*)packed;
        }
        convert(type, from, (unsigned)(count * floats), out + done * floats);
    }
}

void gd_samples_to_complex(gpudsp_sample_type type, const void* in, size_t n, float* out)
{
    gd_samples_to_float(type, in, 1, n, out);
    for (size_t i = n; formats[type].floats == 1 && i-- > 0;) {
        out[2 * i] = out[i];
        out[2 * i + 1] = 0.0f;
    }
}

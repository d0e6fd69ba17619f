/* Between stored samples and the numbers that a CPU path computes with. */
#include "base/integers.h"
#include "base/samples.h"

#include <string.h>
#include <tgmath.h>
#include <volk/volk.h>

enum { piece = 1024, widest_sample = 16 };

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Rounds to the nearest, and from halfway to an even result. */
static uint32_t without_low_bits(uint32_t bits, int count)
{
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

/* A half's exponent has 5 bits and a bias of 15, where a float's has 8 and 127. C has no
 * type for it before GCC 12. */
static float from_f16(uint16_t half)
{
    const uint32_t size = half & 0x7FFFU, sign = (half & 0x8000U) << 16;
    const uint32_t bias = size >= 0x7C00 ? 255 - 31 : 127 - 15;
    const uint32_t bits =
        size < 0x400 ? bits_of((float)size * 0x1p-24f) : (size << 13) + (bias << 23);
    return float_of(sign | bits);
}

static uint16_t to_f16(float value)
{
    const float size = fabs(value);
    uint32_t half = isnan(value) ? 0x7E00 : 0x7C00;
    if (size < 0x1p-14f) /* the sum's last place is that of a denormal half */
        half = bits_of(size + 0.5f) - bits_of(0.5f);
    else if (size < 65520.0f)
        half = without_low_bits(bits_of(size) - ((127U - 15) << 23), 13);
    return (uint16_t)((bits_of(value) >> 16 & 0x8000) | half);
}

static uint16_t to_bf16(float value)
{
    return isnan(value) ? 0x7FC0 : (uint16_t)without_low_bits(bits_of(value), 16);
}

#define EACH(statement)            \
    for (size_t i = 0; i < n; i++) \
    statement

/* n counts parts, here and in `store`. */
static void load(gd_part part, const void* in, size_t n, gd_real* out)
{
    switch (part) {
    case gd_f32:
        EACH(out[i] = ((const float*)in)[i]);
        break;
    case gd_f64:
        EACH(out[i] = (gd_real)((const double*)in)[i]);
        break;
    case gd_f16:
        EACH(out[i] = from_f16(((const uint16_t*)in)[i]));
        break;
    case gd_bf16:
        EACH(out[i] = float_of((uint32_t)((const uint16_t*)in)[i] << 16));
        break;
#ifdef GD_IN_DOUBLE
    case gd_i16:
        EACH(out[i] = ((const int16_t*)in)[i] / 32768.0);
        break;
    case gd_i8:
        EACH(out[i] = ((const int8_t*)in)[i] / 128.0);
        break;
#else
    case gd_i16:
        volk_16i_s32f_convert_32f(out, in, 32768.0f, (unsigned)n);
        break;
    case gd_i8:
        volk_8i_s32f_convert_32f(out, in, 128.0f, (unsigned)n);
        break;
#endif
    case gd_u8:
        EACH(out[i] = ((gd_real)((const uint8_t*)in)[i] - 127.5f) / 128);
        break;
    }
}

/* The nearest whole number from -limit to limit - 1. NaN gives 0, and counts as clipped.
 */
static int nearest(gd_real scaled, gd_real limit, bool* clips)
{
    const gd_real whole = rint(scaled);
    *clips = !(whole >= -limit && whole < limit);
    return (int)(!*clips ? whole : whole > 0 ? limit - 1 : whole < 0 ? -limit : 0);
}

/* Marks the parts that clip, if they are integers. */
static void store(gd_part part, const gd_real* in, size_t n, void* out, bool* clips)
{
    switch (part) {
    case gd_f32:
        EACH(((float*)out)[i] = (float)in[i]);
        break;
    case gd_f64:
        EACH(((double*)out)[i] = in[i]);
        break;
    case gd_f16:
        EACH(((uint16_t*)out)[i] = to_f16((float)in[i]));
        break;
    case gd_bf16:
        EACH(((uint16_t*)out)[i] = to_bf16((float)in[i]));
        break;
    case gd_i16:
        EACH(((int16_t*)out)[i] = (int16_t)nearest(in[i] * 32768, 32768, &clips[i]));
        break;
    case gd_i8:
        EACH(((int8_t*)out)[i] = (int8_t)nearest(in[i] * 128, 128, &clips[i]));
        break;
    case gd_u8:
        EACH(((uint8_t*)out)[i] =
                 (uint8_t)(128 + nearest(floor(in[i] * 128), 128, &clips[i])));
        break;
    }
}

/* Where `bytes` is a constant, each memcpy compiles to one move and not a call. */
static void copy_strided(const void* from,
                         size_t from_stride,
                         size_t n,
                         size_t bytes,
                         void* to,
                         size_t to_stride)
{
    for (size_t i = 0; i < n; i++) {
        const char* source = (const char*)from + i * from_stride * bytes;
        char* target = (char*)to + i * to_stride * bytes;
        if (bytes == 16)
            memcpy(target, source, 16);
        else if (bytes == 8)
            memcpy(target, source, 8);
        else if (bytes == 4)
            memcpy(target, source, 4);
        else
            memcpy(target, source, bytes);
    }
}

static bool is_working_type(gpudsp_sample_type type)
{
    return gd_sample_part(type) == (sizeof(gd_real) == 8 ? gd_f64 : gd_f32);
}

static void copy(const void* from,
                 size_t from_stride,
                 size_t n,
                 size_t bytes,
                 void* to,
                 size_t to_stride)
{
    if (from_stride > 1 || to_stride > 1)
        copy_strided(from, from_stride, n, bytes, to, to_stride);
    else if (n > 0)
        memcpy(to, from, n * bytes);
}

void gd_samples_to_real(
    gpudsp_sample_type type, const void* in, size_t stride, size_t n, gd_real* out)
{
    const size_t bytes = gpudsp_internal_sample_bytes(type),
                 parts = gd_sample_floats(type);
    if (is_working_type(type)) {
        copy(in, stride, n, bytes, out, 1);
        return;
    }
    _Alignas(widest_sample) char packed[piece * widest_sample];
    for (size_t done = 0; done < n; done += piece) {
        const size_t count = GD_MIN(n - done, (size_t)piece);
        const char* from = (const char*)in + done * stride * bytes;
        if (stride > 1)
            copy_strided(from, stride, count, bytes, packed, 1);
        load(gd_sample_part(type),
             stride > 1 ? packed : from,
             count * parts,
             out + done * parts);
    }
}

void gd_samples_to_complex(gpudsp_sample_type type,
                           const void* in,
                           size_t n,
                           gd_real* out)
{
    gd_samples_to_real(type, in, 1, n, out);
    for (size_t i = n; gd_sample_floats(type) == 1 && i-- > 0;) {
        out[2 * i] = out[i];
        out[2 * i + 1] = 0;
    }
}

void gd_samples_from_real(gpudsp_sample_type type,
                          const gd_real* in,
                          size_t n,
                          void* out,
                          size_t stride,
                          unsigned long long* clipped)
{
    const size_t bytes = gpudsp_internal_sample_bytes(type),
                 parts = gd_sample_floats(type);
    if (is_working_type(type)) {
        copy(in, 1, n, bytes, out, stride);
        return;
    }
    _Alignas(widest_sample) char packed[piece * widest_sample];
    bool clips[2 * piece];
    for (size_t done = 0; done < n; done += piece) {
        const size_t count = GD_MIN(n - done, (size_t)piece);
        memset(clips, 0, count * parts);
        store(gd_sample_part(type), in + done * parts, count * parts, packed, clips);
        copy(packed, 1, count, bytes, (char*)out + done * stride * bytes, stride);
        for (size_t i = 0; clipped && i < count; i++)
            *clipped += clips[i * parts] | clips[i * parts + parts - 1];
    }
}

#include "stream/strided.h"

#include "base/error.h"
#include "base/integers.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { most_element_bytes = 64, line_bytes = 64, prefetch_bytes = 2048 };

static bool is_element_size(size_t bytes)
{
    return bytes > 0 && bytes <= most_element_bytes && (bytes & (bytes - 1)) == 0;
}

/* An axis that goes on where the faster one before it ends only makes that longer. */
static void add_axis(gd_strided* a, size_t length, ptrdiff_t stride_bytes)
{
    const int last = a->n_axes - 1;
    a->dense_bytes *= length;
    if (length == 1)
        return;
    if (last >= 0 &&
        stride_bytes == a->axes[last].stride_bytes * (ptrdiff_t)a->axes[last].length) {
        a->axes[last].length *= length;
        return;
    }
    a->axes[a->n_axes].length = length;
    a->axes[a->n_axes++].stride_bytes = stride_bytes;
}

static bool has_dense_lines(const gd_strided* a)
{
    return !a->widening && a->axes[0].stride_bytes == (ptrdiff_t)a->element_bytes;
}

gpudsp_status gd_strided_of(const gpudsp_internal_host_array* array, gd_strided* made)
{
    if (array->n_axes > gd_most_axes || !is_element_size(array->element_bytes))
        return GD_REFUSE("an array has %d axes, and elements of %zu bytes; use up to %d, "
                         "and a power of two up to %d",
                         array->n_axes,
                         array->element_bytes,
                         gd_most_axes,
                         most_element_bytes);
    const size_t dense = !array->widening                       ? array->element_bytes
                         : array->widening < GPUDSP_WIDEN_INT32 ? sizeof(float)
                                                                : sizeof(double);
    *made = (gd_strided){ .first = array->first,
                          .axes = { { 1, (ptrdiff_t)array->element_bytes } },
                          .element_bytes = array->element_bytes,
                          .widening = array->widening,
                          .dense_element_bytes = dense,
                          .dense_bytes = dense };
    for (int i = array->n_axes - 1; i >= 0; i--)
        add_axis(made, (size_t)array->lengths[i], array->strides_bytes[i]);
    made->n_axes = GD_MAX(made->n_axes, 1);

    /* Very short lines, such as pairs of I and Q, are quicker as single elements. */
    const size_t line = made->axes[0].length * dense;
    if (made->n_axes > 1 && has_dense_lines(made) && is_element_size(line)) {
        made->element_bytes = made->dense_element_bytes = line;
        memmove(made->axes, made->axes + 1, (size_t)--made->n_axes * sizeof *made->axes);
    }
    return GPUDSP_OK;
}

char* gd_strided_address(const gd_strided* a, size_t offset)
{
    char* address = a->first;
    size_t index = offset / a->dense_element_bytes;
    for (int i = 0; index > 0; i++) {
        address += (ptrdiff_t)(index % a->axes[i].length) * a->axes[i].stride_bytes;
        index /= a->axes[i].length;
    }
    return address;
}

static size_t rest_of_line(const gd_strided* a, size_t offset)
{
    const size_t line = a->axes[0].length * a->dense_element_bytes;
    return line - offset % line;
}

size_t gd_strided_run(const gd_strided* a, size_t offset)
{
    return has_dense_lines(a) ? rest_of_line(a, offset) : 0;
}

/* For results, as an ordinary store would first read its cache line. Dense memory that is
 * filled again and again, such as a ring, is quicker to fill in the cache. */
static void copy_past_the_cache(char* to, const char* from, size_t bytes)
{
#ifdef __SSE2__
    if (bytes >= prefetch_bytes) {
        size_t at = -(uintptr_t)to % line_bytes;
        memcpy(to, from, at);
        for (; at + line_bytes <= bytes; at += line_bytes) {
            /* A core's own prefetcher stops at the end of each page. */
            __builtin_prefetch(from + GD_MIN(at + prefetch_bytes, bytes), 0, 2);
#pragma GCC unroll 4
            for (size_t i = 0; i < line_bytes; i += sizeof(__m128i))
                _mm_stream_si128((__m128i*)(to + at + i),
                                 _mm_loadu_si128((const __m128i*)(from + at + i)));
        }
        memcpy(to + at, from + at, bytes - at);
        return;
    }
#endif
    memcpy(to, from, bytes);
}

/* No barrier or atomic operation orders those stores, but this. */
static void finish_stores(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}

static void copy_apart(char* to,
                       ptrdiff_t to_stride,
                       const char* from,
                       ptrdiff_t from_stride,
                       size_t element_bytes,
                       ptrdiff_t count)
{
#define COPY_EACH(bytes)                  \
    for (ptrdiff_t i = 0; i < count; i++) \
    memcpy(to + i * to_stride, from + i * from_stride, bytes)
    switch (element_bytes) { /* a size that is known needs no call */
    case 2:
        COPY_EACH(2);
        break;
    case 4:
        COPY_EACH(4);
        break;
    case 8:
        COPY_EACH(8);
        break;
    case 16:
        COPY_EACH(16);
        break;
    default:
        COPY_EACH(element_bytes);
    }
}

typedef void widener(void* restrict to, const char* from, ptrdiff_t stride, ptrdiff_t n);

/* The first loop is the second with a known stride, which the compiler can vectorize. */
#define WIDENER(narrow, wide)                                                        \
    static void widen_##narrow(                                                      \
        void* restrict out, const char* from, ptrdiff_t stride, ptrdiff_t n)         \
    {                                                                                \
        typedef __typeof__(narrow) unaligned __attribute__((aligned(1), may_alias)); \
        __typeof__(wide)* to = out;                                                  \
        ptrdiff_t i = 0;                                                             \
        for (; stride == sizeof(narrow) && i < n; i++)                               \
            to[i] = (wide)((const unaligned*)from)[i];                               \
        for (; i < n; i++)                                                           \
            to[i] = (wide)((const unaligned*)(from + i * stride))[0];                \
    }
WIDENER(int8_t, float)
WIDENER(uint8_t, float)
WIDENER(int16_t, float)
WIDENER(uint16_t, float)
WIDENER(int32_t, double)
WIDENER(int64_t, double)

static widener* const wideners[] = {
    [GPUDSP_WIDEN_INT8] = widen_int8_t,   [GPUDSP_WIDEN_UINT8] = widen_uint8_t,
    [GPUDSP_WIDEN_INT16] = widen_int16_t, [GPUDSP_WIDEN_UINT16] = widen_uint16_t,
    [GPUDSP_WIDEN_INT32] = widen_int32_t, [GPUDSP_WIDEN_INT64] = widen_int64_t,
};

void gd_strided_read(const gd_strided* a, size_t offset, size_t bytes, char* to)
{
    const size_t each = a->dense_element_bytes;
    const ptrdiff_t stride = a->axes[0].stride_bytes;
    for (size_t done = 0, more; done < bytes; done += more) {
        more = GD_MIN(rest_of_line(a, offset + done), bytes - done);
        const char* from = gd_strided_address(a, offset + done);
        const ptrdiff_t count = (ptrdiff_t)(more / each);
        if (has_dense_lines(a))
            memcpy(to + done, from, more);
        else if (a->widening)
            wideners[a->widening](to + done, from, stride, count);
        else
            copy_apart(to + done, (ptrdiff_t)each, from, stride, each, count);
    }
}

void gd_strided_write(const gd_strided* a, size_t offset, size_t bytes, const char* from)
{
    const size_t each = a->dense_element_bytes;
    const ptrdiff_t stride = a->axes[0].stride_bytes;
    for (size_t done = 0, more; done < bytes; done += more) {
        more = GD_MIN(rest_of_line(a, offset + done), bytes - done);
        char* to = gd_strided_address(a, offset + done);
        const ptrdiff_t count = (ptrdiff_t)(more / each);
        if (has_dense_lines(a))
            copy_past_the_cache(to, from + done, more);
        else
            copy_apart(to, stride, from + done, (ptrdiff_t)each, each, count);
    }
    finish_stores();
}

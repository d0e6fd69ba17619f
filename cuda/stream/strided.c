#include "stream/strided.h"

#include "base/error.h"
#include "base/integers.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { most_element_bytes = 64, line_bytes = 64, prefetch_bytes = 2048 };

/* In elements. On a Zen 3 EPYC, 16 was quicker where the stride is a large power of two,
 * but at other strides it was slower than no tiles. */
enum { tile_side = 32 };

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

static inline void copy_apart(char* to,
                              ptrdiff_t to_stride,
                              const char* from,
                              ptrdiff_t from_stride,
                              size_t element_bytes,
                              ptrdiff_t count)
{
#define COPY_EACH(bytes)                                          \
    _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < count; i++) \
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

/* Elements of one line, which start at `in_array`. */
static inline void
copy_run(const gd_strided* a, bool writes, char* in_array, char* dense, size_t count)
{
    const ptrdiff_t each = (ptrdiff_t)a->dense_element_bytes, n = (ptrdiff_t)count;
    const ptrdiff_t stride = a->axes[0].stride_bytes;
    if (has_dense_lines(a) && writes)
        copy_past_the_cache(in_array, dense, count * a->element_bytes);
    else if (has_dense_lines(a))
        memcpy(dense, in_array, count * a->element_bytes);
    else if (writes)
        copy_apart(in_array, stride, dense, each, a->element_bytes, n);
    else if (a->widening)
        wideners[a->widening](dense, in_array, stride, n);
    else
        copy_apart(dense, each, in_array, stride, a->element_bytes, n);
}

static void copy_part_by_lines(const gd_strided_copy* copy, bool writes, size_t part)
{
    const gd_strided* a = copy->array;
    const size_t end = GD_MIN((part + 1) * gd_strided_part_bytes, copy->bytes);
    for (size_t at = part * gd_strided_part_bytes, more; at < end; at += more) {
        more = GD_MIN(rest_of_line(a, copy->offset + at), end - at);
        char* in_array = gd_strided_address(a, copy->offset + at);
        copy_run(a, writes, in_array, copy->dense + at, more / a->dense_element_bytes);
    }
}

/* Whether it has several lines that share cache lines, as a transposed array's do. Taken
 * one by one, each would fetch those again. */
static bool gains_by_tiles(const gd_strided_copy* copy)
{
    const gd_strided* a = copy->array;
    if (a->n_axes < 2 || copy->bytes < 2 * a->axes[0].length * a->dense_element_bytes)
        return false;
    const long across = labs(a->axes[1].stride_bytes);
    return across > 0 && across < GD_MIN(labs(a->axes[0].stride_bytes), line_bytes);
}

/* A band is `tile_side` lines, and is cut into square tiles. Each part has as many tiles.
 * The copy may start and end within a line. Places here count elements. */
static void copy_part_by_tiles(const gd_strided_copy* copy, bool writes, size_t part)
{
    const gd_strided* a = copy->array;
    const size_t each = a->dense_element_bytes, length = a->axes[0].length;
    const size_t first = copy->offset / each, end = first + copy->bytes / each;
    const size_t origin = first - first % length, band_size = tile_side * length;
    const size_t in_band = GD_DIVIDE_UP(length, tile_side);
    const size_t tiles = GD_DIVIDE_UP(end - origin, band_size) * in_band;
    const size_t parts = GD_DIVIDE_UP(copy->bytes, gd_strided_part_bytes);
    const size_t end_tile = tiles * (part + 1) / parts;

    for (size_t tile = tiles * part / parts; tile < end_tile;) {
        const size_t band = origin + tile / in_band * band_size;
        char* lines[tile_side];
        size_t n_lines = 0;
        for (; n_lines < tile_side && band + n_lines * length < end; n_lines++)
            lines[n_lines] = gd_strided_address(a, (band + n_lines * length) * each);

        size_t column = tile % in_band * tile_side;
        for (; column < length && tile < end_tile; column += tile_side, tile++) {
            const size_t end_column = GD_MIN(column + tile_side, length);
            for (size_t i = 0, line = band; i < n_lines; i++, line += length) {
                const size_t from = GD_MAX(line + column, first);
                const size_t to = GD_MIN(line + end_column, end);
                if (from < to)
                    copy_run(a,
                             writes,
                             lines[i] +
                                 (ptrdiff_t)(from - line) * a->axes[0].stride_bytes,
                             copy->dense + (from - first) * each,
                             to - from);
            }
        }
    }
}

static void copy_part(const gd_strided_copy* copy, bool writes, size_t part)
{
    if (gains_by_tiles(copy))
        copy_part_by_tiles(copy, writes, part);
    else
        copy_part_by_lines(copy, writes, part);
}

void gd_strided_read(const gd_strided_copy* copy, size_t part)
{
    copy_part(copy, false, part);
}

void gd_strided_write(const gd_strided_copy* copy, size_t part)
{
    copy_part(copy, true, part);
    finish_stores();
}

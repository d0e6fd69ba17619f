/* The samples that overlap-save keeps out of its transforms. spectra.h says why. */
#include "base/integers.h"
#include "base/vectors.h"
#include "ops/resampler/arguments.h"
#include "ops/resampler/cpu_methods.h"

#include <float.h>
#include <string.h>

enum { hands = 64 }; /* that the parts of samples are dealt to */

/* Without its sign, a number's bits are in the order of its size, and NaN's come last. */
#ifdef GD_IN_DOUBLE
typedef int64_t bits __attribute__((may_alias));
static const bits all_but_sign = INT64_MAX;
static const gd_real largest = DBL_MAX / (1 << gd_outlier_headroom_bits);
#else
typedef int32_t bits __attribute__((may_alias));
static const bits all_but_sign = INT32_MAX;
static const gd_real largest = FLT_MAX / (1 << gd_outlier_headroom_bits);
#endif

static int64_t line_samples(const gd_cpu_overlap_save* o)
{
    return (int64_t)o->segments.size * o->shape.down;
}

/* The count is a multiple of the hands. */
GD_WIDEST_VECTORS static void find_peaks(const bits* parts, size_t count, gd_real* peaks)
{
    bits highest[hands] = { 0 };
    for (size_t at = 0; at < count; at += hands)
        for (size_t i = 0; i < hands; i++)
            highest[i] = GD_MAX(highest[i], parts[at + i] & all_but_sign);
    memcpy(peaks, highest, sizeof highest);
}

/* The lower one, of two. */
static gd_real median_of(const gd_real* values, int count)
{
    gd_real median = largest;
    for (int i = 0; i < count; i++) {
        int no_larger = 0;
        for (int j = 0; j < count; j++)
            no_larger += values[j] <= values[i];
        if (2 * no_larger >= count)
            median = GD_MIN(median, values[i]);
    }
    return median;
}

gd_real gd_outlier_limit(const gd_cpu_overlap_save* o, const gd_cpu_piece* piece)
{
    const gd_real ratio = 1 << gd_outlier_ratio_bits;
    gd_real peaks[hands], lowest = largest, highest = 0;
    find_peaks((const bits*)piece->line,
               (size_t)(line_samples(o) * gd_input_floats(&o->shape)),
               peaks);
    int count = 0;
    bool overflows = false;
    for (int i = 0; i < hands; i++) {
        const gd_real peak = peaks[i];
        overflows |= !(peak <= largest);
        if (peak > 0 && peak <= largest) {
            peaks[count++] = peak;
            lowest = GD_MIN(lowest, peak);
            highest = GD_MAX(highest, peak);
        }
    }
    if (!overflows && highest <= ratio * lowest)
        return 0;
    const gd_real limit = GD_MIN(ratio * median_of(peaks, count), largest);
    return overflows || highest > limit ? limit : 0;
}

/* A NaN fills both parts, so that the output needs nothing more. */
static void add_product(const gd_resampler_shape* shape,
                        const gd_real* tap,
                        const gd_real* x,
                        gd_real* y)
{
    const int floats = gd_input_floats(shape), last = gd_output_floats(shape) - 1;
    for (int part = 0; part < floats; part++)
        y[part] += tap[0] * x[part];
    if (shape->complex_taps)
        y[1] += tap[1] * x[0];
    if (shape->complex_taps && floats == 2)
        y[0] -= tap[1] * x[1];
    if (isnan(y[0]) || isnan(y[last]))
        y[0] = y[last] = NAN;
}

/* The first output whose window starts at that sample or later. */
static int64_t first_from(const gd_resampler_shape* shape, int64_t sample)
{
    return GD_DIVIDE_UP(GD_MAX(sample, 0) * shape->up, shape->down);
}

void gd_add_outliers(const gd_cpu_overlap_save* o,
                     const gd_cpu_piece* piece,
                     gd_real limit)
{
    const gd_resampler_shape* shape = &o->shape;
    const int64_t floats = gd_input_floats(shape), stride = (int64_t)piece->out_stride;
    int64_t from = piece->first; /* the outputs before it are finished */
    for (int64_t i = 0; i < line_samples(o); i++) {
        const gd_real* x = piece->line + i * floats;
        if (!gd_is_outlier(x, (size_t)floats, limit))
            continue;
        const int64_t index = piece->line_start + i;
        const int64_t end = GD_MIN(first_from(shape, index + 1), piece->end);
        from = GD_MAX(from, first_from(shape, index - shape->branch_taps + 1));
        while (from < end && isnan(piece->out[(from - piece->first) * stride]))
            from++;
        for (int64_t n = from; n < end; n++) {
            const int64_t k = index - gd_window_start(shape, n);
            const int64_t tap = n % shape->up * shape->branch_taps + k;
            if (k > 0 || !gd_padding_of(shape, n))
                add_product(shape,
                            o->branches + tap * gd_branch_floats(shape),
                            x,
                            piece->out + (n - piece->first) * stride);
        }
    }
}

#include "base/checks.h"

#include "base/error.h"
#include "base/samples.h"

#include <math.h>

gpudsp_status gd_check_streams(gpudsp_sample_type input_type,
                               size_t batch,
                               size_t max_batch,
                               gpudsp_layout layout)
{
    if (!gd_sample_type_is_valid(input_type))
        return GD_REFUSE("input_type is %d; use a gpudsp_sample_type", (int)input_type);
    if (batch > max_batch)
        return GD_REFUSE("batch is %zu; use 1 to %zu", batch, max_batch);
    if (layout != GPUDSP_SEQUENTIAL && layout != GPUDSP_INTERLEAVED)
        return GD_REFUSE("layout is %d; use GPUDSP_SEQUENTIAL or GPUDSP_INTERLEAVED",
                         (int)layout);
    return GPUDSP_OK;
}

gpudsp_status gd_check_kept(const char* name, size_t batch, size_t each)
{
    const size_t most = ((size_t)1 << 30) / each;
    if (batch > most)
        return GD_REFUSE("%s is %zu; with %zu samples kept for each stream, use 1 to %zu",
                         name,
                         batch,
                         each,
                         most);
    return GPUDSP_OK;
}

gpudsp_status gd_check_ninputs(uint32_t ninputs, uint32_t most)
{
    return ninputs >= 2 && ninputs <= most
               ? GPUDSP_OK
               : GD_REFUSE("ninputs is %u; use 2 to %u", ninputs, most);
}

gpudsp_status gd_check_taps(const float* taps,
                            const double* taps_f64,
                            size_t n_taps,
                            size_t max_taps,
                            gpudsp_tap_type type)
{
    if (type != GPUDSP_REAL_TAPS && type != GPUDSP_COMPLEX_TAPS)
        return GD_REFUSE("tap_type is %d; use GPUDSP_REAL_TAPS or GPUDSP_COMPLEX_TAPS",
                         (int)type);
    if (taps && taps_f64)
        return GD_REFUSE("both taps and taps_f64 are given; leave one NULL");
    const gd_reals given = gd_given(taps, taps_f64);
    if (!given.data)
        return n_taps == 0 ? GPUDSP_OK
                           : GD_REFUSE("taps is NULL; give taps, or leave n_taps 0 for "
                                       "designed ones");
    if (n_taps < 1 || n_taps > max_taps)
        return GD_REFUSE("there are %zu taps; use 1 to %zu", n_taps, max_taps);
    const size_t floats = type == GPUDSP_COMPLEX_TAPS ? 2 : 1;
    for (size_t i = 0; i < n_taps * floats; i++)
        if (!isfinite(gd_real_at(given, i)))
            return GD_REFUSE(
                "taps[%zu] is %g; use finite taps", i / floats, gd_real_at(given, i));
    return GPUDSP_OK;
}

gpudsp_status
gd_band_bins(double low_cycles, double high_cycles, int size, int* low, int* high)
{
    if (!(low_cycles <= high_cycles))
        return GD_REFUSE("the band is %g to %g cycles a sample; give its low end first",
                         low_cycles,
                         high_cycles);
    const double rounding = 1e-6; /* of a bin */
    *low = (int)ceil(fmin(fmax(low_cycles, -1.0), 1.0) * size - rounding);
    *high = (int)floor(fmin(fmax(high_cycles, -1.0), 1.0) * size + rounding);
    return GPUDSP_OK;
}

gpudsp_status gd_check_memory(const char* name, const void* memory, size_t alignment)
{
    if (!memory)
        return GD_REFUSE("%s is NULL; pass memory of the queue's device", name);
    if ((uintptr_t)memory % alignment != 0)
        return GD_REFUSE("%s is %p; align it to %zu bytes", name, memory, alignment);
    return GPUDSP_OK;
}

gpudsp_status gd_check_samples(const gpudsp_queue* queue,
                               const char* name,
                               const void* samples,
                               size_t count,
                               gpudsp_sample_type type)
{
    const size_t max_call = (size_t)1 << 38;
    if (count > max_call)
        return GD_REFUSE("n_in is %zu; use at most %zu", count, max_call);
    /* Kernels move a complex sample as one word. The CPU needs only its parts aligned. */
    const size_t words = gpudsp_internal_queue_limits(queue) ? 1 : gd_sample_floats(type);
    return count > 0 ? gd_check_memory(
                           name, samples, gpudsp_internal_sample_bytes(type) / words)
                     : GPUDSP_OK;
}

gpudsp_status
gd_check_apart(const void* in, size_t in_bytes, const void* out, size_t out_bytes)
{
    const uintptr_t a = (uintptr_t)in, b = (uintptr_t)out;
    if (in_bytes > 0 && out_bytes > 0 && (a <= b ? b - a < in_bytes : a - b < out_bytes))
        return GD_REFUSE("out overlaps the input; give it memory of its own");
    return GPUDSP_OK;
}

// The samples that overlap-save keeps out of its transforms. spectra.h says why. Each
// thread's samples are one hand.
#pragma once

#include "ops/resampler/stream.cuh"

namespace outliers {

constexpr unsigned WARP = 32, ALL_LANES = ~0u;
constexpr long long NO_SAMPLE = 1LL << 50; // an index past any input, which reads as 0
constexpr int MAX_EXPONENT = sizeof(real) == 8 ? 1023 : 127;
constexpr real RATIO = 1 << gd_outlier_ratio_bits;
constexpr real LARGEST =
    real(sizeof(real) == 8 ? 0x1p1023 : 0x1p127) / (1 << gd_outlier_headroom_bits);

inline real peak_with(real peak, complex v)
{
    return fmax(fmax(peak, fabs(v.x)), fabs(v.y));
}

inline bool exceeds(real v, real limit) { return !(fabs(v) <= limit); }
inline bool exceeds(complex v, real limit)
{
    return exceeds(v.x, limit) || exceeds(v.y, limit);
}

// A point is one complex sample, or two real ones.
inline complex without(complex point, real limit)
{
    if (sizeof(sample) == sizeof(complex))
        return exceeds(point, limit) ? complex{} : point;
    return { exceeds(point.x, limit) ? 0 : point.x,
             exceeds(point.y, limit) ? 0 : point.y };
}

inline unsigned max_over_warp(unsigned v)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, v);
#else
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2)
        v = max(v, __shfl_xor_sync(ALL_LANES, v, distance));
    return v;
#endif
}

// The quick test, for a whole warp: is one of its peaks far above most of the others?
inline bool are_likely(real peak)
{
    // The leading word of a positive number is in the order of its size.
    constexpr unsigned octave = sizeof(real) == 8 ? 1 << 20 : 1 << 23;
    const unsigned own =
        sizeof(real) == 8 ? __double_as_longlong(peak) >> 32 : __float_as_uint(peak);
    const unsigned highest = max_over_warp(own);
    const bool is_dwarfed = own > 0 && own + gd_outlier_ratio_bits * octave < highest;
    const int hands = __popc(__ballot_sync(ALL_LANES, own > 0));
    return 2 * __popc(__ballot_sync(ALL_LANES, is_dwarfed)) > hands || peak > LARGEST;
}

// The size beyond which a sample is an outlier, for a whole block.
inline real limit_from(real peak)
{
    const bool counts = peak > 0 && peak <= LARGEST;
    const int hands = __syncthreads_count(counts);
    int median = -MAX_EXPONENT; // its exponent, by bisection
#pragma unroll 1
    for (int step = MAX_EXPONENT + 1; step > 0; step /= 2) {
        const bool reaches = counts && peak >= real(ldexp(1.0, median + step));
        if (2 * __syncthreads_count(reaches) >= hands)
            median += step;
    }
    return fmin(RATIO * real(ldexp(1.0, median)), LARGEST);
}

// The taps of an output's window, from `begin` to before `end`, that are to be added.
struct reach {
    int begin = 0, end = K;
};

// Adds the products of outliers to the outputs that a block holds, and tells whether any
// of those is still not NaN. The whole block calls it.
//
// The outliers are the samples sample_at(0 to count - 1) that exceed the limit. Those
// indices must rise, but for NO_SAMPLE. each_output(visit) calls visit(y, n, reach) for
// the thread's outputs.
template <class SampleAt, class EachOutput>
__forceinline__ bool add_products(const arguments& a,
                                  const stream& x,
                                  real limit,
                                  int count,
                                  SampleAt sample_at,
                                  EachOutput each_output)
{
    const auto is_outlier = [&](int i) {
        return i < count && exceeds(x[sample_at(i)], limit);
    };
#pragma unroll 1
    for (int batch = 0; batch < count; batch += blockDim.x) {
        if (!__syncthreads_or(is_outlier(batch + threadIdx.x)))
            continue;
        bool is_unspoiled = false;
#pragma unroll 1
        for (int at = batch; at < batch + blockDim.x; at += WARP) {
            const unsigned found =
                __ballot_sync(ALL_LANES, is_outlier(at + threadIdx.x % WARP));
            if (!found)
                continue;
            const long long oldest = sample_at(at + __ffs(found) - 1),
                            newest = sample_at(at + WARP - 1 - __clz(found));
            is_unspoiled = false;
            each_output([&](output& y, long long n, reach taps) {
                const long long start = a.origin + window_start(n);
                const int begin = max(taps.begin, padding_of(n)), end = min(taps.end, K);
                unsigned left =
                    newest >= start + begin && oldest < start + end ? found : 0;
#pragma unroll 1
                for (; left && !is_nan(y); left &= left - 1) {
                    const long long k = sample_at(at + __ffs(left) - 1) - start;
                    if (k >= begin && k < end)
                        y = wholly_nan_if_any(
                            multiply_add(branch_of(a, n)[k], x[start + k], y));
                }
                is_unspoiled |= !is_nan(y);
            });
        }
        if (!__syncthreads_or(is_unspoiled))
            return false;
    }
    return true;
}

} // namespace outliers

// The samples that overlap_save.cu keeps out of its transforms. spectra.h says why. Each
// thread's samples are one hand.
#pragma once

#include "ops/resampler/stream.cuh"

namespace outliers {

constexpr unsigned WARP = 32, ALL_LANES = ~0u;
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
    return __popc(__ballot_sync(ALL_LANES, is_dwarfed)) > WARP / 2 || peak > LARGEST;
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

// What the outliers add to output n. A warp calls this together, for outputs that are a
// period apart, and searches their windows once for all of them.
inline output sum_for(const arguments& a, const stream& x, long long n, real limit)
{
    const int lane = threadIdx.x % WARP, padding = padding_of(n);
    const long long start = a.origin + window_start(n) - lane * D; // the first lane's
    const tap* branch = branch_of(a, n);
    output sum{};
#pragma unroll 1
    for (int at = 0; at < (WARP - 1) * D + K; at += WARP) {
        unsigned found = __ballot_sync(ALL_LANES, exceeds(x[start + at + lane], limit));
#pragma unroll 1
        for (; found; found &= found - 1) {
            const int place = at + __ffs(found) - 1, k = place - lane * D;
            if (k >= padding && k < K && !is_nan(sum))
                sum = multiply_add(branch[k], x[start + place], sum);
        }
        if (__ballot_sync(ALL_LANES, !is_nan(sum)) == 0)
            break;
    }
    return wholly_nan_if_any(sum);
}

} // namespace outliers

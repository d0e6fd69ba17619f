// For plans that pass windowed segments through a scratch. They take a few
// units at a time, and the scratch is [unit][segment][input][NFFT].
#pragma once

#include "ops/welch/finish.cu"

inline segment staged_segment(const arguments& a, unsigned slot)
{
    const unit u = unit::number(a, a.first_unit + slot / INPUTS / a.run);
    return { a, int(slot % INPUTS), u, int(slot / INPUTS % a.run) };
}

// A warp sums every TREND_PARTS-th stretch of 32 samples of a segment.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS)
    sum_trends(const arguments a)
{
    await_earlier_kernels();
    const unsigned job = (blockIdx.x * STAGING_THREADS + threadIdx.x) / WARP;
    if (job >= a.n_units * a.run * INPUTS * TREND_PARTS)
        return;
    const trend sums =
        staged_segment(a, job / TREND_PARTS)
            .warp_sums<TREND_PARTS * WARP>(job % TREND_PARTS * WARP + threadIdx.x % WARP);
    if (threadIdx.x % WARP == 0)
        static_cast<trend*>(a.trends)[job] = sums;
}

// Every thread of a warp must call this, with the same slot of the scratch.
__forceinline__ trend sum_of_parts(const arguments& a, unsigned slot)
{
    trend sums{};
#pragma unroll 16
    for (int part = threadIdx.x % WARP; part < TREND_PARTS; part += WARP)
        sums.add(static_cast<const trend*>(a.trends)[slot * TREND_PARTS + part]);
    return sums.across_lanes();
}

// A long segment has too many parts for every warp that stages it to add them up. So one
// warp does that first, and leaves the total in place of the first part.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS)
    join_trends(const arguments a)
{
    await_earlier_kernels();
    const unsigned slot = (blockIdx.x * STAGING_THREADS + threadIdx.x) / WARP;
    if (slot >= a.n_units * a.run * INPUTS)
        return;
    const trend sums = sum_of_parts(a, slot);
    if (threadIdx.x % WARP == 0)
        static_cast<trend*>(a.trends)[slot * TREND_PARTS] = sums;
}

// To be called as sum_of_parts is.
inline trend staged_trend(const arguments& a, unsigned slot)
{
    if constexpr (!DETREND)
        return {};
    else if constexpr (JOINS_TRENDS)
        return static_cast<const trend*>(a.trends)[slot * TREND_PARTS].fitted();
    else
        return sum_of_parts(a, slot).fitted();
}

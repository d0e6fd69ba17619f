// For plans that pass windowed segments through a scratch. They take a few
// units at a time, and the scratch is [unit][segment][input][NFFT].
#pragma once

#include "ops/welch/finish.cu"

constexpr int MEAN_PARTS = divide_up(NPERSEG, MEAN_STRETCH);

inline segment staged_segment(const arguments& a, unsigned slot)
{
    const unit u = unit::number(a, a.first_unit + slot / INPUTS / a.run);
    return { a, int(slot % INPUTS), u, int(slot / INPUTS % a.run) };
}

// A warp sums every MEAN_PARTS-th stretch of 32 samples of a segment.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS)
    find_means(const arguments a)
{
    await_earlier_kernels();
    const unsigned job = (blockIdx.x * STAGING_THREADS + threadIdx.x) / WARP;
    if (job >= a.n_units * a.run * INPUTS * MEAN_PARTS)
        return;
    const sample sum =
        staged_segment(a, job / MEAN_PARTS)
            .warp_sum<MEAN_PARTS * WARP>(job % MEAN_PARTS * WARP + threadIdx.x % WARP);
    if (threadIdx.x % WARP == 0)
        static_cast<sample*>(a.means)[job] = sum;
}

// The mean of the segment in a slot of the scratch. Every thread of a warp must call
// this, with the same slot.
inline sample staged_mean(const arguments& a, unsigned slot)
{
    sample sum{};
    if constexpr (DETREND) {
        for (int part = threadIdx.x % WARP; part < MEAN_PARTS; part += WARP)
            sum = sum + static_cast<const sample*>(a.means)[slot * MEAN_PARTS + part];
        sum = across_warp(sum);
    }
    return sum * (1.0f / NPERSEG);
}

// The two kernels on either side of cuFFT, for sizes that are odd, tiny or huge.
#include "ops/welch/staging.cuh"

constexpr int STAGE_STEP = divide_up(NFFT, STAGE_POINTS);
constexpr int STAGE_LANES = divide_up(STAGE_STEP, WARP) * WARP;

// A thread windows STAGE_POINTS samples of a segment, and a warp stays within one.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS) stage(const arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * STAGING_THREADS + threadIdx.x;
    const unsigned slot = thread / STAGE_LANES, j = thread % STAGE_LANES;
    if (slot >= a.n_units * a.run * INPUTS)
        return;
    const trend line = staged_trend(a, slot);
    if (j >= STAGE_STEP)
        return;
    complex values[STAGE_POINTS];
    load_points<STAGE_STEP>(a, staged_segment(a, slot), j, line, values);
    complex* points = static_cast<complex*>(a.scratch) + (long long)slot * NFFT;
#pragma unroll
    for (int i = 0; i < STAGE_POINTS; i++)
        if (j + i * STAGE_STEP < NFFT)
            points[j + i * STAGE_STEP] = values[i];
}

// A thread owns one bin of one unit, so few bins and many segments fill the card as well
// as many bins and few segments do.
extern "C" __global__ void __launch_bounds__(THREADS) sum_units(const arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * THREADS + threadIdx.x;
    const unsigned local = thread / NFFT, k = thread % NFFT;
    if (local >= a.n_units)
        return;
    const complex* bins = static_cast<const complex*>(a.scratch) +
                          (long long)local * a.run * INPUTS * NFFT + k;
    const int count = unit::number(a, a.first_unit + local).count;
    bin_sums sums;
#pragma unroll 8
    for (int i = 0; i < count; i++, bins += (long long)INPUTS * NFFT)
        sums.add(bins[0], bins[(INPUTS - 1) * NFFT], a.decay);
    sums.store(a, a.first_unit + local, k);
}

// The two kernels on either side of the library's FFT, for sizes that are odd, tiny or
// huge. The scratch is [unit][transform of the slice][input][NFFT].
#include "ops/welch/trends.cuh"

constexpr int STAGE_STEP = divide_up(NFFT, STAGE_POINTS);
constexpr int STAGE_LANES = divide_up(STAGE_STEP, WARP) * WARP;

// A thread windows STAGE_POINTS points of a transform, and a warp stays within one.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS) stage(const arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * STAGING_THREADS + threadIdx.x;
    const unsigned transform = thread / STAGE_LANES, j = thread % STAGE_LANES;
    const unsigned each = a.slice / AT_ONCE, local = transform / INPUTS / each;
    if (local >= a.n_units)
        return;
    const unit u = unit::number(a, a.first_unit + local);
    const int input = transform % INPUTS;
    const int first = a.first_segment + transform / INPUTS % each * AT_ONCE;
    sample values[2][STAGE_POINTS] = {};
#pragma unroll
    for (int half = 0, i = first; half < AT_ONCE && i < u.count; half++, i++) {
        segment(a, input, u, i).read<STAGE_POINTS, STAGE_STEP>(j, values[half]);
        const trend line = trend_of(a, slot_of(a, local, i, input));
        if (j < STAGE_STEP)
            weigh<STAGE_POINTS, STAGE_STEP>(a, j, line, values[half]);
    }
    complex* points = static_cast<complex*>(a.scratch) + (long long)transform * NFFT;
#pragma unroll
    for (int i = 0; i < STAGE_POINTS; i++)
        if (j < STAGE_STEP && j + i * STAGE_STEP < NFFT)
            points[j + i * STAGE_STEP] = as_point(values[0][i], values[1][i]);
}

// A thread owns one bin of one unit, so few bins and many segments fill the card as well
// as many bins and few segments do.
extern "C" __global__ void __launch_bounds__(THREADS) sum_units(const arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * THREADS + threadIdx.x;
    const unsigned local = thread / NFFT, k = thread % NFFT, u = a.first_unit + local;
    if (local >= a.n_units)
        return;
    const complex* bins = static_cast<const complex*>(a.scratch) +
                          (long long)local * (a.slice / AT_ONCE) * INPUTS * NFFT + k;
    const int count = min(unit::number(a, u).count - a.first_segment, a.slice);
    bin_sums sums;
    if (a.first_segment > 0)
        sums.load(a, u, k);
#pragma unroll 8
    for (int i = 0; i < count; i += AT_ONCE, bins += (long long)INPUTS * NFFT)
        sums.add(bins[0], bins[(INPUTS - 1) * NFFT], a.decay);
    sums.store(a, u, k);
}

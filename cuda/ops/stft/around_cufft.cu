// The kernels on either side of cuFFT, for sizes that are huge or have a large prime.
// They take a batch of units at a time, and the scratch is [unit][SIZE].
#include "ops/stft/bins.cuh"

constexpr int STAGE_STEP = divide_up(SIZE, STAGE_POINTS);
constexpr int STAGE_LANES = divide_up(STAGE_STEP, 32) * 32;

// A warp is one of the teams that sum a segment.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) find_trends(const arguments a)
{
    await_earlier_kernels();
    const unsigned team = (blockIdx.x * PLAIN_THREADS + threadIdx.x) / 32;
    if (!DETREND || team >= a.n_units * TREND_TEAMS)
        return;
    const segment s = segment::of_unit(a, a.first_unit + team / TREND_TEAMS);
    const trend found = s.team_sums(a, team % TREND_TEAMS);
    if (threadIdx.x % 32 == 0)
        static_cast<trend*>(a.trends)[team] = found;
}

// A thread writes STAGE_POINTS points of a unit, and a warp stays within one.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) stage(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.x.movers) {
        move_history(a.x);
        return;
    }
    const unsigned thread = (blockIdx.x - a.x.movers) * PLAIN_THREADS + threadIdx.x;
    const unsigned slot = thread / STAGE_LANES, j = thread % STAGE_LANES;
    if (slot >= a.n_units)
        return;
    trend total{};
    if constexpr (DETREND) {
        for (int team = threadIdx.x % 32; team < TREND_TEAMS; team += 32)
            total.add(static_cast<const trend*>(a.trends)[slot * TREND_TEAMS + team]);
        total = total.across_lanes();
    }
    if (j >= STAGE_STEP)
        return;
    complex points[STAGE_POINTS];
    segment::of_unit(a, a.first_unit + slot)
        .points<STAGE_STEP>(a, total.fitted(), j, points);
    complex* row = static_cast<complex*>(a.tables.scratch) + slot * SIZE;
#pragma unroll
    for (int i = 0; i < STAGE_POINTS; i++)
        if (j + i * STAGE_STEP < SIZE)
            row[j + i * STAGE_STEP] = points[i];
}

// A thread takes STAGE_POINTS of a unit's finishing steps.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) finish(const arguments a)
{
    await_earlier_kernels();
    constexpr int lanes = divide_up(FINISHING_STEPS, STAGE_POINTS);
    const unsigned thread = blockIdx.x * PLAIN_THREADS + threadIdx.x,
                   slot = thread / lanes;
    if (slot >= a.n_units)
        return;
    const long long frame = segment::of_unit(a, a.first_unit + slot).frame;
    const complex* row = static_cast<const complex*>(a.tables.scratch) + slot * SIZE;
#pragma unroll
    for (int i = 0; i < STAGE_POINTS; i++)
        if (const unsigned k = thread % lanes + i * lanes; k < FINISHING_STEPS)
            put_bins(a, frame, k, [&](unsigned at) { return row[at]; });
}

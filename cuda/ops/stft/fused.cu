// Detrending, window, FFT and mode in one kernel, for transforms that fit on chip.
//
// A block takes COUNT units. The FFT's first pass reads them straight from the input, and
// where it can, the last pass writes straight to the output. Overlap comes from the
// caches, so memory sees each sample and each bin once.
#include "ops/stft/bins.cuh"
#include "ops/stft/on_chip.cuh"

constexpr int TEAMS = COUNT * TREND_TEAMS;

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) fused(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.x.movers) {
        move_history(a.x);
        return;
    }
    __shared__ segment segments[COUNT];
    __shared__ trend sums[DETREND ? TEAMS : 1];
    const long long first_unit = (long long)(blockIdx.x - a.x.movers) * COUNT;
    for (unsigned t = threadIdx.x; t < COUNT; t += THREADS)
        segments[t] = segment::of_unit(a, first_unit + t);
    __syncthreads();

    if constexpr (DETREND) {
        for (int first = 0; first < TEAMS; first += THREADS / TREND_LANES) {
            const int wanted = first + threadIdx.x / TREND_LANES;
            const int team = min(wanted, TEAMS - 1);
            const trend found =
                segments[team / TREND_TEAMS].team_sums(a, team % TREND_TEAMS);
            if (wanted == team && threadIdx.x % TREND_LANES == 0)
                sums[team] = found;
        }
        __syncthreads();
    }

    const auto give = [&](unsigned t, unsigned j, complex(&to)[transforms::first_radix]) {
        trend total{};
#pragma unroll
        for (int team = 0; DETREND && team < TREND_TEAMS; team++)
            total.add(sums[t * TREND_TEAMS + team]);
        const segment s = segments[t];
        s.points<transforms::input_step>(a, total.fitted(), j, to);
    };
    constexpr bool across = INTERLEAVE > 1;
    if constexpr (STORES_DIRECTLY && !IS_REAL) {
        transform<across>(
            a.tables.twiddles, give, [&](unsigned t, unsigned k, const auto& v) {
                const long long frame = segments[t].frame;
#pragma unroll
                for (int i = 0; i < transforms::last_radix; i++)
                    if (frame >= 0 && transforms::has_bin(k, i))
                        put_bin(a, frame, k + i * transforms::bin_step, v[i]);
            });
    } else {
        transform_in_place<across>(a.tables.twiddles, give);
        fft::share_out<THREADS, COUNT, FINISHING_STEPS>([&](unsigned t, unsigned k) {
            if (const long long frame = segments[t].frame; frame >= 0)
                put_bins(a, frame, k, [&](unsigned i) { return *result_at(t, i); });
        });
    }
}

// Window, FFT, power and sum in one kernel, for transforms that fit in shared memory.
//
// The FFT's first pass reads the segment straight from the input, and its last pass feeds
// the sums, so memory sees each sample once. Overlap comes from L2. Interleaved streams
// are neighbouring units, and neighbouring threads read them. For a mean, two real
// segments share a transform.
#include "ops/welch/sum_on_chip.cuh"

constexpr int AT_ONCE = PAIRED ? 2 : 1;

// To find the means, each warp sums whole segments. If there are more warps than
// segments, MEAN_PARTS warps share each one.
constexpr int SEGMENTS = INPUTS * AT_ONCE * COUNT, WARPS = THREADS / WARP;
constexpr int MEAN_PARTS = WARPS > SEGMENTS ? WARPS / SEGMENTS : 1;

struct block_means {
    sample parts[DETREND ? SEGMENTS * MEAN_PARTS : 1];

    // `which` is x or y for two inputs, or the first or second of two real segments.
    __forceinline__ void find(const arguments& a, const unit* units, int i)
    {
#pragma unroll 1
        for (int job = threadIdx.x / WARP; job < SEGMENTS * MEAN_PARTS; job += WARPS) {
            const int which = job / MEAN_PARTS / COUNT, t = job / MEAN_PARTS % COUNT;
            const segment s(a, PAIRED ? 0 : which, units[t], PAIRED ? i + which : i);
            const sample sum = s.warp_sum<MEAN_PARTS * WARP>(job % MEAN_PARTS * WARP +
                                                             threadIdx.x % WARP);
            if (threadIdx.x % WARP == 0)
                parts[job] = sum;
        }
    }

    __forceinline__ sample of(int which, unsigned t) const
    {
        sample sum{};
#pragma unroll
        for (int part = 0; DETREND && part < MEAN_PARTS; part++)
            sum = sum + parts[(which * COUNT + t) * MEAN_PARTS + part];
        return sum * (1.0f / NPERSEG);
    }
};

inline float2 as_point(float2 first, float2) { return first; }
inline float2 as_point(float first, float second) { return { first, second }; }

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const arguments a)
{
    await_earlier_kernels();
    __shared__ unit units[COUNT];
    __shared__ block_means means;
    const unsigned first_unit = blockIdx.x * COUNT;
    for (unsigned t = threadIdx.x; t < COUNT; t += THREADS)
        units[t] = unit::number(a, first_unit + t);
    __syncthreads();

    constexpr int radix = transforms::first_radix, step = transforms::input_step;
    own_bins own;
#pragma unroll 1
    for (int i = 0; i < a.run; i += AT_ONCE) {
        if constexpr (DETREND)
            means.find(a, units, i);
        const auto give = [&](int input, unsigned t, unsigned j, float2(&points)[radix]) {
            const unit u = units[t];
            sample values[2][radix] = {};
#pragma unroll
            for (int half = 0; half < AT_ONCE; half++) {
                const segment s(a, input, u, i + half);
                s.load<radix, step>(a.window, j, means.of(input + half, t), values[half]);
                // Each thread prefetches a cache line of the next segment's new samples.
                const long long ahead = NPERSEG + (AT_ONCE - 1) * STEP + j * radix;
                if (INTERLEAVE == 1 && j * radix < STEP && i + AT_ONCE < u.count)
                    s.x.prefetch(s.start + ahead);
            }
#pragma unroll
            for (int r = 0; r < radix; r++)
                points[r] = as_point(values[0][r], values[1][r]);
        };
        own.add<(INTERLEAVE > 1)>(
            a, give, [&](unsigned t) { return i < units[t].count; });
    }
    own.for_each([&](unsigned t, unsigned k, const bin_sums& sums) {
        if (first_unit + t < unit_count(a))
            sums.store(a, first_unit + t, k);
    });
}

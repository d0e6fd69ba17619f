// Window, FFT, power and sum in one kernel, for transforms that fit in shared memory.
//
// The FFT's first pass reads the segment straight from the input, and its last pass feeds
// the sums, so memory sees each sample once. Overlap comes from L2. Interleaved streams
// are neighbouring units, and neighbouring threads read them. For a mean, two real
// segments share a transform.
#include "ops/welch/sum_on_chip.cuh"

constexpr int AT_ONCE = PAIRED ? 2 : 1;

constexpr int RADIX = transforms::first_radix, LANES = transforms::input_step;

// If each thread reads one butterfly's samples, and those of a warp are of one segment or
// of several whole ones, then the trends are found from those very samples.
constexpr bool READS_ONCE = DETREND && INTERLEAVE == 1 && COUNT * LANES == THREADS &&
                            (LANES % WARP == 0 || WARP % LANES == 0);

// Otherwise each warp first sums whole segments. If there are more warps than segments,
// PARTS warps share each one.
constexpr int SEGMENTS = INPUTS * AT_ONCE * COUNT, WARPS = THREADS / WARP;
constexpr int PARTS = READS_ONCE         ? divide_up(LANES, WARP)
                      : WARPS > SEGMENTS ? WARPS / SEGMENTS
                                         : 1;

// `which` is x or y for two inputs, or the first or second of two real segments.
struct block_trends {
    trend parts[DETREND ? SEGMENTS * PARTS : 1];

    __forceinline__ void read(const arguments& a, const unit* units, int i)
    {
#pragma unroll 1
        for (int job = threadIdx.x / WARP; job < SEGMENTS * PARTS; job += WARPS) {
            const int which = job / PARTS / COUNT, t = job / PARTS % COUNT;
            const segment s(a, PAIRED ? 0 : which, units[t], PAIRED ? i + which : i);
            const trend sums =
                s.warp_sums<PARTS * WARP>(job % PARTS * WARP + threadIdx.x % WARP);
            if (threadIdx.x % WARP == 0)
                parts[job] = sums;
        }
    }

    __forceinline__ void add(int which, unsigned t, unsigned j, const sample* values)
    {
        trend sums{};
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            if (is_inside<LANES>(j, r))
                sums.add(values[r], place_in_segment(j, r * LANES));
        sums = sums.across_lanes<(LANES < WARP ? LANES : WARP)>();
        if (j % WARP == 0)
            parts[(which * COUNT + t) * PARTS + j / WARP] = sums;
    }

    __forceinline__ trend of(int which, unsigned t) const
    {
        if constexpr (!DETREND)
            return {};
        const trend* own = parts + (which * COUNT + t) * PARTS;
        trend sums = own[0];
#pragma unroll
        for (int part = 1; part < PARTS; part++)
            sums.add(own[part]);
        return sums.fitted();
    }
};

// Each thread prefetches its share of the new samples of the unit's next segment.
__forceinline__ void prefetch_next(const segment& s, unsigned j)
{
    constexpr int per_line = 128 / sizeof(raw), lines = divide_up(RADIX, per_line);
#pragma unroll
    for (int line = 0; line < lines; line++)
        if (j * RADIX + line * per_line < STEP)
            s.x.prefetch(s.start + NPERSEG + (AT_ONCE - 1) * STEP + j * RADIX +
                         line * per_line);
}

inline complex as_point(complex first, complex) { return first; }
inline complex as_point(real first, real second) { return { first, second }; }

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const arguments a)
{
    await_earlier_kernels();
    __shared__ unit units[COUNT];
    __shared__ block_trends trends;
    const unsigned first_unit = blockIdx.x * COUNT;
    for (unsigned t = threadIdx.x; t < COUNT; t += THREADS)
        units[t] = unit::number(a, first_unit + t);
    __syncthreads();

    own_bins own;
#pragma unroll 1
    for (int i = 0; i < a.run; i += AT_ONCE) {
        if constexpr (DETREND && !READS_ONCE)
            trends.read(a, units, i);
        const auto give = [&](int input, unsigned t, unsigned j, complex(&points)[RADIX]) {
            const unit u = units[t];
            sample values[2][RADIX] = {};
#pragma unroll
            for (int half = 0; half < AT_ONCE; half++) {
                const segment s(a, input, u, i + half);
                s.read<RADIX, LANES>(j, values[half]);
                if constexpr (READS_ONCE)
                    trends.add(input + half, t, j, values[half]);
                else
                    weigh<RADIX, LANES>(a, j, trends.of(input + half, t), values[half]);
                if (INTERLEAVE == 1 && i + AT_ONCE < u.count)
                    prefetch_next(s, j);
            }
            if constexpr (READS_ONCE) {
                __syncthreads();
#pragma unroll
                for (int half = 0; half < AT_ONCE; half++)
                    weigh<RADIX, LANES>(a, j, trends.of(input + half, t), values[half]);
            }
#pragma unroll
            for (int r = 0; r < RADIX; r++)
                points[r] = as_point(values[0][r], values[1][r]);
        };
        own.add<(INTERLEAVE > 1), READS_ONCE>(
            a, give, [&](unsigned t) { return i < units[t].count; });
    }
    own.for_each([&](unsigned t, unsigned k, const bin_sums& sums) {
        if (first_unit + t < unit_count(a))
            sums.store(a, first_unit + t, k);
    });
}

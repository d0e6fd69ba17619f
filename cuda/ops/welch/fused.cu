// Window, FFT, power and sum in one kernel, for transforms that fit in shared memory.
//
// The FFT's first pass reads the segment straight from the input, and its last pass feeds
// the sums, so memory sees each sample once. Overlap comes from L2. Interleaved streams
// are neighbouring units, and neighbouring threads read them. For a mean, two real
// segments share a transform.
#include "ops/welch/sum_on_chip.cuh"

constexpr int RADIX = transforms::first_radix, LANES = transforms::input_step;

// If a thread has just one butterfly's samples, the trends are found from those very
// samples. Each warp that has some of a segment gives a part of its sums.
constexpr bool READS_ONCE = DETREND && INTERLEAVE == 1 && COUNT * LANES <= THREADS;
constexpr bool IS_ALIGNED = LANES % WARP == 0 || WARP % LANES == 0;

// Otherwise each warp first sums whole segments. If there are more warps than segments,
// PARTS warps share each one.
constexpr int SEGMENTS = INPUTS * AT_ONCE * COUNT, WARPS = THREADS / WARP;
constexpr int PARTS = READS_ONCE ? divide_up(LANES + (IS_ALIGNED ? 0 : WARP - 1), WARP)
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

    // A segment that touches fewer warps than it might leaves its last part at 0.
    __forceinline__ void clear()
    {
        for (unsigned i = threadIdx.x; i < SEGMENTS * PARTS; i += THREADS)
            parts[i] = {};
    }

    // Every thread must call this, even one that is beyond the last transform.
    __forceinline__ void add(int which, unsigned t, unsigned j, const sample* values)
    {
        trend sums{};
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            if (is_inside<LANES>(j, r))
                sums.add(values[r], place_in_segment(j, r * LANES));
        // Each lane gets the sum from itself to the end of its segment, or of its warp.
        const unsigned lane = threadIdx.x % WARP;
#pragma unroll
        for (int distance = 1; distance < WARP && distance < LANES; distance *= 2) {
            const trend later = sums.from_later_lane(distance);
            if (IS_ALIGNED || (j + distance < LANES && lane + distance < WARP))
                sums.add(later);
        }
        if (t < COUNT && (j == 0 || lane == 0))
            parts[(which * COUNT + t) * PARTS + divide_up(j, WARP)] = sums;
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

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.x.movers) {
        move_histories(a);
        return;
    }
    __shared__ unit units[COUNT];
    __shared__ block_trends trends;
    const unsigned first_unit = (blockIdx.x - a.x.movers) * COUNT;
    for (unsigned t = threadIdx.x; t < COUNT; t += THREADS)
        units[t] = unit::number(a, first_unit + t);
    if constexpr (READS_ONCE && !IS_ALIGNED)
        trends.clear();
    __syncthreads();

    own_bins own;
#pragma unroll 1
    for (int i = 0; i < a.run; i += AT_ONCE) {
        if constexpr (DETREND && !READS_ONCE)
            trends.read(a, units, i);
        sample values[2][RADIX] = {};
        const auto read = [&](int input, int half, unsigned t, unsigned j) {
            const unit u = units[t];
            const segment s(a, input, u, i + half);
            s.read<RADIX, LANES>(j, values[half]);
            if (INTERLEAVE == 1 && i + AT_ONCE < u.count)
                prefetch_next(s, j);
        };
        const auto sum_trends = [&](int input) {
            const unsigned t = threadIdx.x / LANES, j = threadIdx.x % LANES;
#pragma unroll
            for (int half = 0; READS_ONCE && half < AT_ONCE; half++) {
                if (COUNT * LANES == THREADS || t < COUNT)
                    read(input, half, t, j);
                trends.add(input + half, t, j, values[half]);
            }
        };
        const auto give =
            [&](int input, unsigned t, unsigned j, complex(&points)[RADIX]) {
#pragma unroll
                for (int half = 0; half < AT_ONCE; half++) {
                    const trend line = trends.of(input + half, t);
                    if constexpr (!READS_ONCE)
                        read(input, half, t, j);
                    weigh<RADIX, LANES>(a, j, line, values[half]);
                }
#pragma unroll
                for (int r = 0; r < RADIX; r++)
                    points[r] = as_point(values[0][r], values[1][r]);
            };
        const auto exists = [&](unsigned t) { return i < units[t].count; };
        own.add<(INTERLEAVE > 1)>(a, give, exists, sum_trends);
    }
    own.for_each([&](unsigned t, unsigned k, const bin_sums& sums) {
        if (first_unit + t < unit_count(a))
            sums.store(a, first_unit + t, k);
    });
    finish_if_last<THREADS>(a);
}

// Window, FFT, power and sum in one kernel, for transforms that fit in shared memory.
//
// The FFT's first pass reads the segment straight from the input, and its last pass feeds
// the sums, so memory sees each sample once. Overlap comes from L2. Interleaved streams
// are neighbouring units, and neighbouring threads read them. For a mean, two real
// segments share a transform.
#include "ops/welch/sum_on_chip.cuh"

constexpr int RADIX = transforms::first_radix, LANES = transforms::input_step;

// A thread holds the samples of its first butterflies in registers, from before the
// barrier that frees shared memory. The trends are then found from those very samples.
// Each warp that has some of a segment gives a part of its sums.
constexpr int TURNS = FIRST_TURNS;
constexpr bool HOLDS =
    INTERLEAVE == 1 && (TURNS == 1 || (DETREND && COUNT == 1 && !layout::is_padded));
constexpr int TEAM = TURNS == 1 ? LANES : THREADS; // the threads that hold a segment
constexpr bool IS_ALIGNED = TEAM % WARP == 0 || WARP % TEAM == 0;

// With one butterfly, it has room to load the next samples while it transforms these. If
// segments are a whole number of its strides apart, it keeps those that they share.
constexpr bool READS_AHEAD = HOLDS && CAN_READ_AHEAD;
constexpr int KEPT =
    READS_AHEAD && INPUTS * AT_ONCE == 1 && NPERSEG == SIZE && STEP % LANES == 0
        ? RADIX - STEP / LANES
        : 0;

// If it has few sums, its values of the window stay in registers too.
constexpr bool HOLDS_WINDOW =
    READS_AHEAD && WINDOW_PARTS == 1 && VALUES == 1 && own_bins::count <= 16;

// Unless threads hold their samples, each warp first sums whole segments. If there are
// more warps than segments, PARTS warps share each one.
constexpr int SEGMENTS = INPUTS * AT_ONCE * COUNT, WARPS = THREADS / WARP;
constexpr int PARTS = HOLDS ? divide_up(TEAM + (IS_ALIGNED ? 0 : WARP - 1), WARP)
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
    __forceinline__ void add(int which, unsigned t, unsigned j, trend sums)
    {
        // Each lane gets the sum from itself to the end of its segment, or of its warp.
        const unsigned lane = threadIdx.x % WARP;
#pragma unroll
        for (int distance = 1; distance < WARP && distance < TEAM; distance *= 2) {
            const trend later = sums.from_later_lane(distance);
            if (IS_ALIGNED || (j + distance < TEAM && lane + distance < WARP))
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

// What a thread has of one transform's input: AT_ONCE segments, as they were loaded.
struct held_samples {
    sample values[2][TURNS][RADIX] = {}, pivots[AT_ONCE] = {};

    // Calls visit(turn, j) for each of its butterflies.
    template <class Visit>
    static __forceinline__ void each_turn(Visit visit)
    {
        int turn = 0;
        fft::share_out<THREADS, COUNT, LANES>(
            [&](unsigned, unsigned j) { visit(turn++, j); });
    }

    template <int Kept = 0>
    __forceinline__ void load(const arguments& a, int input, const unit& u, int i)
    {
#pragma unroll
        for (int half = 0; half < AT_ONCE; half++) {
            const segment s(a, input, u, i + half);
            each_turn([&](int turn, unsigned j) {
                sample* v = values[half][turn];
#pragma unroll
                for (int r = 0; r < Kept; r++)
                    v[r] = v[r + RADIX - Kept];
                s.x.load<RADIX - Kept, LANES>(s.start + Kept * LANES + j, v + Kept);
                if (i + AT_ONCE < u.count)
                    prefetch_next(s, j);
            });
            pivots[half] = s.pivot();
        }
    }

    // Goes on from this input of segment i.
    __forceinline__ void load_next(const arguments& a, int input, const unit& u, int i)
    {
        if (input + 1 < INPUTS)
            load(a, input + 1, u, i);
        else
            load<KEPT>(a, 0, u, i + AT_ONCE);
    }

    __forceinline__ trend sums(int half) const
    {
        trend total{};
        each_turn([&](int turn, unsigned j) {
#pragma unroll
            for (int r = 0; r < RADIX; r++)
                if (is_inside<LANES>(j, r))
                    total.add(values[half][turn][r] - pivots[half],
                              place_in_segment(j, r * LANES));
        });
        return total;
    }

    // As segment::read gives them.
    __forceinline__ void read(int half, int turn, sample* to) const
    {
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            to[r] =
                DETREND ? values[half][turn][r] - pivots[half] : values[half][turn][r];
    }
};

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
    if constexpr (DETREND && HOLDS && !IS_ALIGNED)
        trends.clear();
    __syncthreads();

    const unsigned team = threadIdx.x / TEAM;
    const unit& own_unit = units[min(team, COUNT - 1u)];
    own_bins own(twiddles_for<READS_AHEAD>(a));
    window_value window[RADIX];
#pragma unroll
    for (int r = 0; HOLDS_WINDOW && r < RADIX; r++)
        if (is_inside<LANES>(threadIdx.x % TEAM, r))
            window[r] = window_at(a, threadIdx.x % TEAM + r * LANES);
    held_samples held;
    if constexpr (READS_AHEAD)
        held.load(a, 0, own_unit, 0);
#pragma unroll 1
    for (int i = 0; i < a.run; i += AT_ONCE) {
        if constexpr (DETREND && !HOLDS)
            trends.read(a, units, i);
        int turn;
        const auto prepare = [&](int input) {
            turn = 0;
            if constexpr (HOLDS && !READS_AHEAD) {
                held = {};
                held.load(a, input, own_unit, i);
            }
#pragma unroll
            for (int half = 0; DETREND && HOLDS && half < AT_ONCE; half++)
                trends.add(input + half, team, threadIdx.x % TEAM, held.sums(half));
        };
        const auto give =
            [&](int input, unsigned t, unsigned j, complex(&points)[RADIX]) {
                sample values[2][RADIX] = {};
#pragma unroll
                for (int half = 0; half < AT_ONCE; half++) {
                    if constexpr (HOLDS) {
                        held.read(half, TURNS > 1 ? turn : 0, values[half]);
                    } else {
                        const unit u = units[t];
                        const segment s(a, input, u, i + half);
                        s.read<RADIX, LANES>(j, values[half]);
                        if (INTERLEAVE == 1 && i + AT_ONCE < u.count)
                            prefetch_next(s, j);
                    }
                    const trend line = trends.of(input + half, t);
                    weigh<RADIX, LANES>(j, line, values[half], [&](int r) {
                        return HOLDS_WINDOW ? window[r] : window_at(a, j + r * LANES);
                    });
                }
#pragma unroll
                for (int r = 0; r < RADIX; r++)
                    points[r] = as_point(values[0][r], values[1][r]);
                turn++;
                if constexpr (READS_AHEAD)
                    held.load_next(a, input, own_unit, i);
            };
        // A segment past its unit's end reads as 0, which does no harm to most sums.
        constexpr bool is_harmless = MODE != averaging::exponential && KEPT == 0;
        const auto exists = [&](unsigned t) { return is_harmless || i < units[t].count; };
        own.add<(INTERLEAVE > 1)>(a, give, exists, prepare);
    }
    own.for_each([&](unsigned t, unsigned k, const bin_sums& sums) {
        if (first_unit + t < unit_count(a))
            sums.store(a, first_unit + t, k);
    });
    finish_if_last<THREADS>(a);
}

// The detectors. They read a tile's input, and leave real signals in shared memory.
//
// A block has TILE_STREAMS streams, and TILE_THREADS threads for each. Where they touch
// global memory, neighbouring threads take neighbouring streams, so that interleaved ones
// come in whole sectors. Elsewhere a stream has whole warps.
#pragma once

#include "ops/demodulator/rules.cuh"
#include "stream/input.cuh"

constexpr gd_detector detector = gd_detector(DETECTOR);
constexpr int margin = 2 * PILOT_HOP;

// The reals that one load or store moves.
struct alignas(16) packet {
    static constexpr int size = 16 / sizeof(real);
    real at[size];

    static packet from_table(const real* place)
    {
#ifdef IN_DOUBLE
        const double2 v = ::from_table(reinterpret_cast<const double2*>(place));
        return { v.x, v.y };
#else
        const float4 v = ::from_table(reinterpret_cast<const float4*>(place));
        return { v.x, v.y, v.z, v.w };
#endif
    }
};

// The unrolled filter's threads start `period` samples apart, and read a packet at a
// time. A gap of a packet after each period puts their loads in different banks.
constexpr int period = gd_demod_own * DECIMATION;

// Where sample n of a row lies. The margin comes before sample 0.
inline int place_in_row(int n)
{
    if constexpr (period > 0) {
        constexpr int divisor = period > 0 ? period : 1;
        const unsigned from_start = n + divide_up(margin, divisor) * period;
        return from_start + from_start / divisor * packet::size;
    }
    return n + margin;
}

struct seat {
    int stream, thread; // in the block, and among that stream's threads

    static seat for_memory()
    {
        return { int(threadIdx.x % TILE_STREAMS), int(threadIdx.x / TILE_STREAMS) };
    }
    static seat for_arithmetic()
    {
        return { TILE_STREAMS > 1 ? int(threadIdx.x / TILE_THREADS) : 0,
                 int(threadIdx.x % TILE_THREADS) };
    }

    // The stream's rows, and after them its stereo pilots and its audio.
    real* shared() const
    {
        return reinterpret_cast<real*>(dynamic_shared_memory()) + stream * STREAM_PITCH;
    }
};

inline real power_of(complex x)
{
    const real power = x.x * x.x + x.y * x.y;
    return power < gd_most_power(detector) ? power : 0;
}

// It measures from the diagonal of the product's quadrant, and so needs no octants.
inline real angle_between(complex before, complex now)
{
    const real x = fma(now.x, before.x, now.y * before.y);
    // Adding 0 turns -0 into 0, so that half a turn is +pi.
    const real y = fma(now.y, before.x, fma(-now.x, before.y, real(0)));
    const real t = (fabs(x) - fabs(y)) * quick_reciprocal(fabs(x) + fabs(y)), s = t * t;
    const real from_y_axis = fma(t, GD_ARCTANGENT(s), real(0.78539816339744831));
    const real angle = copysign(real(1.5707963267948966) - copysign(from_y_axis, x), y);
    return s < 2 ? angle : 0; // s is NaN if the product is 0 or not finite
}

// Calls use(place_in_row(n), x[n - 1], x[n]) for so many n, a stream's threads apart,
// with all the loads under way at once.
template <int Count, bool NeedsBefore, class Load, class Use>
__forceinline__ void use_samples(int n, Load load, Use use)
{
    complex before[Count] = {}, now[Count];
    load(n, now);
    if constexpr (NeedsBefore)
        load(n - 1, before);
    // Places repeat after this many, which saves working each one out.
    constexpr int cycle = period > 0 ? DECIMATION : 1;
    constexpr int cycle_reals =
        cycle * TILE_THREADS +
        (period > 0 ? TILE_THREADS / gd_demod_own * packet::size : 0);
#pragma unroll
    for (int i = 0; i < Count; i++)
        use(place_in_row(n + i % cycle * TILE_THREADS) + i / cycle * cycle_reals,
            before[i],
            now[i]);
}

// The same for each n from begin up to end, where n = 0 is sample `first`. Usual is the
// count for a whole tile, if that is known. Each thread may do one n past the end, which
// the rows have room for. A test there would make that load wait for the others.
template <bool NeedsBefore, int Usual, class Use>
__forceinline__ void
for_samples(const stream& x, long long first, int begin, int end, Use use)
{
    int n = begin + seat::for_memory().thread;
    if constexpr (period > 0) {
        // A tile inside the call's input needs no checks, and goes in a few even trips.
        constexpr int each = divide_up(Usual, TILE_THREADS);
        constexpr int at_once = divide_up(each, divide_up(each, 9));
        constexpr int rest = (each - 1) % at_once + 1;
        if (end - begin == Usual && first + begin > 0 &&
            first + begin + each * TILE_THREADS <= x.n_in) {
            const raw* from = x.in + opaque(first * INTERLEAVE);
            const auto load = [from](int n, auto& to) {
                const raw* at = from + (long long)n * INTERLEAVE;
#pragma unroll
                for (int i = 0; i < sizeof to / sizeof to[0]; i++)
                    to[i] = to_real(
                        from_input(at + (long long)i * TILE_THREADS * INTERLEAVE));
            };
#pragma unroll 1
            for (int i = 0; i < each - rest; i += at_once, n += at_once * TILE_THREADS)
                use_samples<at_once, NeedsBefore>(n, load, use);
            return use_samples<rest, NeedsBefore>(n, load, use);
        }
    }
    const auto load = [&](int n, auto& to) {
        x.load<sizeof to / sizeof to[0], TILE_THREADS>(first + n, to);
    };
#pragma unroll 1
    for (; n + 6 * TILE_THREADS < end; n += 8 * TILE_THREADS)
        use_samples<8, NeedsBefore>(n, load, use);
#pragma unroll 1
    for (; n < end; n += 2 * TILE_THREADS)
        use_samples<2, NeedsBefore>(n, load, use);
}

// Stores a sample of both rows, or of `first_row` alone if they take turns.
inline void hold_pair(real* to, int first_row, real of_row_0, real of_row_1)
{
    to[0] = first_row == 0 ? of_row_0 : of_row_1;
    if constexpr (HELD_ROWS > 1)
        to[ROW_PITCH] = of_row_1;
}

// Turns the first row into left and right. design.real.c says how the pilot is found.
inline void
decode_stereo(const gd_demod_arguments& a, long long first, int count, int first_row)
{
    constexpr int hop = PILOT_HOP > 0 ? PILOT_HOP : 1;
    const seat me = seat::for_arithmetic();
    real* rows = me.shared();
    complex* pilots = reinterpret_cast<complex*>(rows + HELD_ROWS * ROW_PITCH);
    const auto tap = [&](int i) {
        return complex{ from_table(a.pilot_taps + i),
                        from_table(a.pilot_taps + margin + i) };
    };
    // The pilot is measured at multiples of the hop, counted from the stream's start.
    const int lead = int(((a.n_before + first) % hop + hop) % hop), lane = me.thread % 32;
    __syncthreads();
    for (int k = me.thread / 32; (k - 1) * hop < lead + count - 1;
         k += TILE_THREADS / 32) {
        complex sum{};
        for (int i = lane; i < margin; i += 32)
            sum = multiply_add(rows[place_in_row((k - 1) * hop - lead + i)], tap(i), sum);
        for (int distance = 16; distance > 0; distance /= 2)
            sum = sum + from_lane_across(sum, distance);
        if (lane == 0)
            pilots[k] = conjugate(sum);
    }
    __syncthreads();
    for (int n = me.thread; n < count; n += TILE_THREADS) {
        const int k = unsigned(n + lead) / hop, i = n + lead - k * hop;
        complex pilot = pilots[k] * tap(hop + i);
        if (i > 0)
            pilot = multiply_add(pilots[k + 1], tap(i), pilot);
        const real sum = rows[place_in_row(n)];
        const real difference = sum * gd_subcarrier(&a.settings, pilot.x, pilot.y);
        hold_pair(rows + place_in_row(n), first_row, sum + difference, sum - difference);
    }
}

// Fills HELD_ROWS rows from samples first to first + count - 1. A barrier must follow.
__forceinline__ void detect(const gd_demod_arguments& a,
                            const stream& x,
                            long long first,
                            int count,
                            int first_row)
{
    constexpr bool is_fm = detector == gd_detect_angle || detector == gd_detect_stereo;
    real* row = seat::for_memory().shared();
    constexpr int usual = (ROUND - 1) * DECIMATION + N_TAPS + 2 * margin;
    for_samples<is_fm, usual>(
        x, first, -margin, count + margin, [=](int place, complex before, complex now) {
            real* to = row + place;
            if constexpr (is_fm) {
                *to = angle_between(before, now);
            } else if constexpr (detector == gd_detect_envelope) {
                const real power = power_of(now);
                *to = power * rsqrt(fmax(power, GD_LEAST_PRODUCT));
            } else {
                const bool is_sane =
                    now.x * now.x + now.y * now.y < gd_most_power(detector);
                hold_pair(to, first_row, is_sane ? now.x : 0, is_sane ? now.y : 0);
            }
        });
    if constexpr (detector == gd_detect_stereo)
        decode_stereo(a, first, count, first_row);
}

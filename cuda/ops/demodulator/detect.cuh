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

// The unrolled filter's threads start `period` samples apart, and read four at a time. A
// gap of four after each period puts their loads in different banks.
constexpr int period = gd_demod_own * DECIMATION;

// Where sample n of a row lies. The margin comes before sample 0.
inline int place_in_row(int n)
{
    if constexpr (period > 0) {
        constexpr int divisor = period > 0 ? period : 1;
        const unsigned from_start = n + divide_up(margin, divisor) * period;
        return from_start + from_start / divisor * 4;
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
    float* shared() const
    {
        return reinterpret_cast<float*>(dynamic_shared_memory()) + stream * STREAM_PITCH;
    }
};

inline float power_of(float2 x)
{
    const float power = x.x * x.x + x.y * x.y;
    return power < GD_MOST_POWER ? power : 0;
}

// It measures from the diagonal of the product's quadrant, and so needs no octants.
inline float angle_between(float2 before, float2 now)
{
    const float x = fmaf(now.x, before.x, now.y * before.y);
    // Adding 0 turns -0 into 0, so that half a turn is +pi.
    const float y = fmaf(now.y, before.x, fmaf(-now.x, before.y, 0));
    const float t = (fabsf(x) - fabsf(y)) * quick_reciprocal(fabsf(x) + fabsf(y)),
                s = t * t;
    const float from_y_axis = fmaf(t, GD_ARCTANGENT(s), 0.785398163f);
    const float angle = copysignf(1.57079633f - copysignf(from_y_axis, x), y);
    return s < 2 ? angle : 0; // s is NaN if the product is 0 or not finite
}

// Calls use(place_in_row(n), x[n - 1], x[n]) for so many n, a stream's threads apart,
// with all the loads under way at once.
template <int Count, bool NeedsBefore, class Load, class Use>
__forceinline__ void use_samples(int n, Load load, Use use)
{
    float2 before[Count] = {}, now[Count];
    load(n, now);
    if constexpr (NeedsBefore)
        load(n - 1, before);
    // Places repeat after this many, which saves working each one out.
    constexpr int cycle = period > 0 ? DECIMATION : 1;
    constexpr int cycle_floats =
        cycle * TILE_THREADS + (period > 0 ? TILE_THREADS / 2 : 0);
#pragma unroll
    for (int i = 0; i < Count; i++)
        use(place_in_row(n + i % cycle * TILE_THREADS) + i / cycle * cycle_floats,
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

// Turns row 0 into left, and row 1 into right. design.c says how the pilot is found.
inline void decode_stereo(const gd_demod_arguments& a, long long first, int count)
{
    constexpr int hop = PILOT_HOP > 0 ? PILOT_HOP : 1;
    const seat me = seat::for_arithmetic();
    float *left = me.shared(), *right = left + ROW_PITCH;
    float2* pilots = reinterpret_cast<float2*>(right + ROW_PITCH);
    const auto tap = [&](int i) {
        return float2{ from_table(a.pilot_taps + i),
                       from_table(a.pilot_taps + margin + i) };
    };
    // The pilot is measured at multiples of the hop, counted from the stream's start.
    const int lead = int(((a.n_before + first) % hop + hop) % hop), lane = me.thread % 32;
    __syncthreads();
    for (int k = me.thread / 32; (k - 1) * hop < lead + count - 1;
         k += TILE_THREADS / 32) {
        float2 sum{};
        for (int i = lane; i < margin; i += 32)
            sum = multiply_add(left[place_in_row((k - 1) * hop - lead + i)], tap(i), sum);
        for (int distance = 16; distance > 0; distance /= 2)
            sum = sum + from_lane_across(sum, distance);
        if (lane == 0)
            pilots[k] = conjugate(sum);
    }
    __syncthreads();
    for (int n = me.thread; n < count; n += TILE_THREADS) {
        const int k = unsigned(n + lead) / hop, i = n + lead - k * hop;
        float2 pilot = pilots[k] * tap(hop + i);
        if (i > 0)
            pilot = multiply_add(pilots[k + 1], tap(i), pilot);
        const float sum = left[place_in_row(n)];
        const float difference = sum * gd_subcarrier(&a.settings, pilot.x, pilot.y);
        left[place_in_row(n)] = sum + difference;
        right[place_in_row(n)] = sum - difference;
    }
}

// Fills the rows from samples first to first + count - 1. A barrier must follow.
__forceinline__ void
detect(const gd_demod_arguments& a, const stream& x, long long first, int count)
{
    constexpr bool is_fm = detector == gd_detect_angle || detector == gd_detect_stereo;
    float* row = seat::for_memory().shared();
    constexpr int usual = (ROUND - 1) * DECIMATION + N_TAPS + 2 * margin;
    for_samples<is_fm, usual>(
        x, first, -margin, count + margin, [=](int place, float2 before, float2 now) {
            float* to = row + place;
            if constexpr (is_fm) {
                *to = angle_between(before, now);
            } else if constexpr (detector == gd_detect_envelope) {
                const float power = power_of(now);
                *to = power * rsqrtf(fmaxf(power, GD_LEAST_PRODUCT));
            } else {
                const bool is_sane = now.x * now.x + now.y * now.y < GD_MOST_POWER;
                to[0] = is_sane ? now.x : 0;
                to[ROW_PITCH] = is_sane ? now.y : 0;
            }
        });
    if constexpr (detector == gd_detect_stereo)
        decode_stereo(a, first, count);
}

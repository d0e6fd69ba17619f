// What every Welch kernel shares: finding a unit's segments, loading their samples, and
// summing their spectra. A unit is a run of consecutive segments of one stream, which is
// summed in float. arguments.h says how a call is cut into units.
#pragma once

#include "ops/welch/arguments.h"
#include "stream/input.cuh"

using arguments = gd_welch_arguments;

enum class averaging { mean, max, exponential };
enum class result { power, cross, coherence };

constexpr auto MODE = averaging(MODE_NUMBER);
constexpr auto RESULT = result(RESULT_NUMBER);
constexpr int INPUTS = RESULT == result::power ? 1 : 2;
constexpr int VALUES = RESULT == result::coherence ? 4 : INPUTS;
constexpr int WARP = 32;

// Every lane gets the warp's total.
__forceinline__ sample across_warp(sample sum)
{
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2)
        sum = sum + from_lane_across(sum, distance);
    return sum;
}

inline unsigned unit_count(const arguments& a)
{
    return a.n_groups * a.rows_per_group * a.x.n_streams;
}

// The number of a group's first segment, counted from the start of the piece.
inline long long group_start(const arguments& a, unsigned group)
{
    return group ? min(a.head + (group - 1) * a.averages, a.n_segments) : 0;
}

struct alignas(16) unit {
    long long first_sample;
    int count;      // of segments; there may be none
    unsigned index; // of the stream

    static unit number(const arguments& a, unsigned u)
    {
        const unsigned row = u / a.x.n_streams, group = row / a.rows_per_group;
        const long long first =
            group_start(a, group) + (long long)(row % a.rows_per_group) * a.run;
        const long long left = u < unit_count(a) ? group_start(a, group + 1) - first : 0;
        return { a.first_sample + first * STEP,
                 int(max(min(left, (long long)a.run), 0LL)),
                 u % a.x.n_streams };
    }
};

// Segment i of a unit. It reads as 0 past its end, and everywhere if there is none.
struct segment {
    stream x;
    long long start;

    segment(const arguments& a, int input, const unit& u, int i)
        : x(open_stream(input ? a.y : a.x, u.index)),
          start(u.first_sample + (long long)i * STEP)
    {
        if (i >= u.count)
            start = x.n_in;
    }

    // The segment's first sample, which is taken from every sample before the mean is
    // found. Otherwise a large DC offset would use up the precision of a float.
    sample pivot() const { return x[start]; }

    // The sum, less the pivot, of samples first, first + Stride ... Every lane of a warp
    // gets the warp's total.
    template <int Stride>
    __forceinline__ sample warp_sum(int first) const
    {
        const sample origin = pivot();
        sample sum{};
        constexpr int turns = divide_up(NPERSEG, Stride),
                      at_once = turns < 16 ? turns : 16;
#pragma unroll 1
        for (int n = first; n < NPERSEG; n += at_once * Stride) {
            sample values[at_once];
            x.load<at_once, Stride>(start + n, values);
#pragma unroll
            for (int i = 0; i < at_once; i++)
                if (n + i * Stride < NPERSEG)
                    sum = sum + (values[i] - origin);
        }
        return across_warp(sum);
    }

    // to[i] is sample first + i * Step, windowed. `mean` counts from the pivot.
    template <int Count, int Step>
    __forceinline__ void
    load(const void* window, int first, sample mean, sample* to) const
    {
        x.load<Count, Step>(start + first, to);
        const sample origin = DETREND ? pivot() : sample{};
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const sample value = DETREND ? (to[i] - origin) - mean : to[i];
            const bool inside = NPERSEG >= (i + 1) * Step || first + i * Step < NPERSEG;
            to[i] = inside ? value * from_table(static_cast<const float*>(window) +
                                                first + i * Step)
                           : sample{};
        }
    }
};

// As segment::load, but a real sample becomes a complex point.
template <int Step, int Count>
__forceinline__ void load_points(
    const arguments& a, const segment& s, int first, sample mean, float2 (&to)[Count])
{
    sample values[Count];
    s.load<Count, Step>(a.window, first, mean, values);
#pragma unroll
    for (int i = 0; i < Count; i++)
        to[i] = as_complex(values[i]);
}

inline float power(float2 v) { return fmaf(v.x, v.x, v.y * v.y); }

// One bin's sums over a unit.
struct bin_sums {
    float values[VALUES] = {};

    __forceinline__ void add(float2 x, float2 y, float decay)
    {
        const float terms[] = { INPUTS == 1 ? power(x) : fmaf(x.x, y.x, x.y * y.y),
                                fmaf(x.x, y.y, -x.y * y.x),
                                power(x),
                                power(y) };
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            values[v] = MODE == averaging::max ? fmaxf(values[v], terms[v])
                        : MODE == averaging::exponential
                            ? fmaf(values[v], decay, terms[v])
                            : values[v] + terms[v];
    }

    __forceinline__ void store(const arguments& a, unsigned u, unsigned place) const
    {
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            static_cast<float*>(a.partials)[((long long)u * VALUES + v) * NFFT + place] =
                values[v];
    }
};

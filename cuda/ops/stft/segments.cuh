// What goes into the short-time transform: finding a unit's segment, and its points.
#pragma once

#include "dsp/trend.cuh"
#include "ops/stft/arguments.h"

using arguments = gd_stft_arguments;

inline long long unit_count(const arguments& a) { return a.n_segments * a.x.n_streams; }

struct segment {
    long long start; // its first sample
    long long frame; // its place in the output, or -1 for a unit that the call lacks
    unsigned index;  // of its stream

    static segment of_unit(const arguments& a, long long u)
    {
        if (u >= unit_count(a))
            return { a.x.n_in, -1, 0 };
        if constexpr (INTERLEAVE > 1)
            return { a.first_sample + u / INTERLEAVE * HOP, u, unsigned(u % INTERLEAVE) };
        const unsigned index = u < a.n_segments ? 0 : u / a.n_segments;
        const long long number = u - index * a.n_segments;
        return { a.first_sample + number * HOP, index * a.out_capacity + number, index };
    }

    // Its first sample is taken from all before the trend is found. Otherwise a large
    // offset would use up the precision.
    sample pivot(const stream& x) const { return DETREND ? x[start] : sample{}; }

    // The sums of one of the TREND_TEAMS teams that share it. Every lane of a warp must
    // call this, and each gets its team's.
    __forceinline__ trend team_sums(const arguments& a, int team) const
    {
        constexpr int stride = TREND_TEAMS * TREND_LANES;
        constexpr int turns = divide_up(NPERSEG, stride),
                      at_once = turns < 16 ? turns : 16;
        const stream x = open_stream(a.x, index);
        const sample origin = pivot(x);
        trend sums{};
#pragma unroll 1
        for (int n = team * TREND_LANES + threadIdx.x % TREND_LANES; n < NPERSEG;
             n += at_once * stride) {
            sample values[at_once];
            x.load<at_once, stride>(start + n, values);
            trend some{}; // sums in two stages lose less to rounding
#pragma unroll
            for (int i = 0; i < at_once; i++)
                if (n + i * stride < NPERSEG)
                    some.add(values[i] - origin, place_in_segment(n, i * stride));
            sums.add(some);
        }
        return sums.across_lanes<TREND_LANES>();
    }

    // to[i] is sample first + i * Step, detrended and windowed. first is less than Step.
    template <int Step, int Count, class Sample>
    __forceinline__ void
    weighed(const arguments& a, const trend& line, int first, Sample (&to)[Count]) const
    {
        const stream x = open_stream(a.x, index);
        constexpr int reached = divide_up(NPERSEG, Step);
        constexpr int loaded = reached < Count ? reached : Count;
        x.load<loaded, Step>(start + first, to);
        const sample origin = pivot(x);
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const int n = first + i * Step;
            if (i >= loaded || (NPERSEG < (i + 1) * Step && n >= NPERSEG)) {
                to[i] = {};
                continue;
            }
            if constexpr (DETREND)
                to[i] =
                    line.taken_from(to[i] - origin, place_in_segment(first, i * Step));
            if constexpr (WINDOW_PARTS == 1)
                to[i] = to[i] * from_table(static_cast<const real*>(a.tables.window) + n);
            else
                to[i] =
                    to[i] * from_table(static_cast<const Sample*>(a.tables.window) + n);
        }
    }

    // to[i] is the transform's point first + i * Step.
    template <int Step, int Count>
    __forceinline__ void
    points(const arguments& a, const trend& line, int first, complex (&to)[Count]) const
    {
        sample even[Count], odd[Count];
        weighed<(1 + HALVED) * Step>(a, line, (1 + HALVED) * first, even);
        if constexpr (HALVED)
            weighed<2 * Step>(a, line, 2 * first + 1, odd);
#pragma unroll
        for (int i = 0; i < Count; i++) {
            to[i] = as_complex(even[i]);
            if constexpr (HALVED)
                to[i].y = as_complex(odd[i]).x;
        }
    }
};

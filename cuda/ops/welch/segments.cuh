// What every Welch kernel shares: finding a unit's segments, loading their samples, and
// summing their spectra. A unit is a run of consecutive segments of one stream, which one
// thread sums for each bin. arguments.h says how a call is cut into units.
#pragma once

#include "dsp/trend.cuh"
#include "ops/welch/arguments.h"

using arguments = gd_welch_arguments;

enum class averaging { mean, max, exponential, median, kurtosis };
enum class result { power, cross, coherence };

constexpr auto MODE = averaging(MODE_NUMBER);
constexpr auto RESULT = result(RESULT_NUMBER);
constexpr int INPUTS = RESULT == result::power ? 1 : 2;
constexpr int VALUES = RESULT == result::coherence   ? 4
                       : MODE == averaging::kurtosis ? 2
                                                     : INPUTS;
constexpr int WARP = 32;

// For a mean, two real segments may share a transform, as its two parts.
constexpr int AT_ONCE = PAIRED ? 2 : 1;

inline complex as_point(complex first, complex) { return first; }
inline complex as_point(real first, real second) { return { first, second }; }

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

    // The segment's first sample, which is taken from every sample before the trend is
    // found. Otherwise a large DC offset would use up the precision.
    sample pivot() const { return DETREND ? x[start] : sample{}; }

    // The sums of samples first, first + Stride ... Every lane of a warp gets the warp's
    // total.
    template <int Stride>
    __forceinline__ trend warp_sums(int first) const
    {
        const sample origin = pivot();
        trend sums{};
        constexpr int turns = divide_up(NPERSEG, Stride),
                      at_once = turns < 16 ? turns : 16;
#pragma unroll 1
        for (int n = first; n < NPERSEG; n += at_once * Stride) {
            sample values[at_once];
            x.load<at_once, Stride>(start + n, values);
#pragma unroll
            for (int i = 0; i < at_once; i++)
                if (n + i * Stride < NPERSEG)
                    sums.add(values[i] - origin, place_in_segment(n, i * Stride));
        }
        return sums.across_lanes();
    }

    // to[i] is sample first + i * Step, less the pivot.
    template <int Count, int Step>
    __forceinline__ void read(int first, sample* to) const
    {
        x.load<Count, Step>(start + first, to);
        const sample origin = pivot();
#pragma unroll
        for (int i = 0; DETREND && i < Count; i++)
            to[i] = to[i] - origin;
    }
};

// Whether sample first + i * Step is in its segment, where first is less than Step.
template <int Step>
__forceinline__ bool is_inside(int first, int i)
{
    return NPERSEG >= (i + 1) * Step || first + i * Step < NPERSEG;
}

#if WINDOW_PARTS == 2
using window_value = complex;
#else
using window_value = real;
#endif

inline window_value window_at(const arguments& a, int n)
{
    if constexpr (WINDOW_PARTS == 0)
        return window_value{ real(1.0 / (1LL << BOXCAR_EXPONENT)) };
    else
        return from_table(static_cast<const window_value*>(a.window) + n);
}

// v is sample first + ahead, as segment::read gave it.
__forceinline__ sample detrended(const trend& line, sample v, int first, int ahead)
{
    return DETREND ? line.taken_from(v, place_in_segment(first, ahead)) : v;
}

// Detrends, windows and pads what segment::read gave. window(i) is the value for v[i].
template <int Count, int Step, class Window>
__forceinline__ void weigh(int first, const trend& line, sample* v, Window window)
{
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const sample value = detrended(line, v[i], first, i * Step);
        v[i] = is_inside<Step>(first, i) ? value * window(i) : sample{};
    }
}

template <int Count, int Step>
__forceinline__ void weigh(const arguments& a, int first, const trend& line, sample* v)
{
    weigh<Count, Step>(
        first, line, v, [&](int i) { return window_at(a, first + i * Step); });
}

// Reads and weighs. A real sample becomes a complex point.
template <int Step, int Count>
__forceinline__ void load_points(const arguments& a,
                                 const segment& s,
                                 int first,
                                 const trend& line,
                                 complex (&to)[Count])
{
    sample values[Count];
    s.read<Count, Step>(first, values);
    weigh<Count, Step>(a, first, line, values);
#pragma unroll
    for (int i = 0; i < Count; i++)
        to[i] = as_complex(values[i]);
}

inline real power(complex v) { return fma(v.x, v.x, v.y * v.y); }

// One bin's sums over a unit.
struct bin_sums {
    real values[VALUES] = {};

    __forceinline__ void add(complex x, complex y, real decay)
    {
        if constexpr (MODE == averaging::kurtosis) {
            // Squares of powers would soon leave the range of a float. So the second
            // value is their sum over the square of the first.
            values[0] += power(x);
            const real share = values[0] > 0 ? power(x) / values[0] : 0;
            real& ratio = values[VALUES - 1];
            ratio = fma(ratio * (1 - share), 1 - share, share * share);
            return;
        }
        if constexpr (MODE == averaging::mean && INPUTS == 1) {
            values[0] = fma(x.x, x.x, fma(x.y, x.y, values[0]));
            return;
        }
        const real terms[] = { INPUTS == 1 ? power(x) : fma(x.x, y.x, x.y * y.y),
                               fma(x.x, y.y, -x.y * y.x),
                               power(x),
                               power(y) };
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            values[v] = MODE == averaging::max           ? fmax(values[v], terms[v])
                        : MODE == averaging::exponential ? fma(values[v], decay, terms[v])
                                                         : values[v] + terms[v];
    }

    __forceinline__ void load(const arguments& a, unsigned u, unsigned place)
    {
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            values[v] = row_of(a, u)[(long long)v * NFFT + place];
    }

    __forceinline__ void store(const arguments& a, unsigned u, unsigned place) const
    {
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            row_of(a, u)[(long long)v * NFFT + place] = values[v];
    }

private:
    static real* row_of(const arguments& a, unsigned u)
    {
        return static_cast<real*>(a.partials) + (long long)u * VALUES * NFFT;
    }
};

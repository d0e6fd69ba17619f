// What every resampler kernel shares. arguments.h has the sum.
#pragma once

#include "common/samples.cuh"
#include "resampler/arguments.h"

constexpr int I = UP, D = DOWN, K = BRANCH_TAPS;

using arguments = gd_resampler_arguments;
using raw = INPUT_FORMAT;
using stream = stream_view<raw, INTERLEAVE>;
using sample = stream::sample;
using tap = TAP_FORMAT;
using output = decltype(tap{} * sample{});

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }

inline bool is_nan(float v) { return v != v; }
inline bool is_nan(float2 v) { return is_nan(v.x) || is_nan(v.y); }

// Where output n's window starts, from the origin.
inline long long window_start(unsigned long long n) { return n * D / I; }

inline const tap* branch_of(const arguments& a, unsigned long long n)
{
    return static_cast<const tap*>(a.branches) + n % I * K;
}

inline stream open_stream(const arguments& a, unsigned index)
{
    return { static_cast<const raw*>(a.in) + index * (INTERLEAVE > 1 ? 1 : a.n_in),
             static_cast<const sample*>(a.history) + (index + 1LL) * a.history_pitch,
             a.n_in,
             a.n_history };
}

// Output m of a stream.
inline output* output_at(const arguments& a, unsigned index, long long m)
{
    return static_cast<output*>(a.out) + index * a.out_pitch + m * INTERLEAVE;
}

// The grid's first blocks do this and nothing else, which saves a second launch.
inline void move_history(const arguments& a)
{
    const unsigned count = a.next_n_history;
    const unsigned per_stream = max(a.movers / a.n_streams, 1u);
    const unsigned step = a.movers / per_stream, part = blockIdx.x % per_stream;
#pragma unroll 1
    for (unsigned index = blockIdx.x / per_stream; index < a.n_streams; index += step) {
        const stream x = open_stream(a, index);
        sample* to = static_cast<sample*>(a.next_history) +
                     (index + 1LL) * a.history_pitch - count;
#pragma unroll 1
        for (unsigned i = part * blockDim.x + threadIdx.x; i < count;
             i += per_stream * blockDim.x)
            to[i] = x[a.n_in - count + i];
    }
}

// A sum of Terms values. A long one carries its rounding error along, by Kahan's method.
template <class Value, int Terms>
struct long_sum {
    Value total{}, excess{};

    __forceinline__ void add(Value v)
    {
        if constexpr (Terms <= 128) {
            total = total + v;
        } else {
            const Value due = v - excess, next = total + due;
            excess = (next - total) - due;
            total = next;
        }
    }
};

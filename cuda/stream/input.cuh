// A gd_input in a kernel, for programs that define INPUT_FORMAT and INTERLEAVE.
#pragma once

#include "base/samples.cuh"
#include "stream/arguments.h"

using raw = INPUT_FORMAT;
using stream = stream_view<raw, INTERLEAVE>;
using sample = stream::sample;

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }

inline stream open_stream(const gd_input& input, unsigned index)
{
    return {
        static_cast<const raw*>(input.in) + index * (INTERLEAVE > 1 ? 1 : input.n_in),
        static_cast<const sample*>(input.history) + (index + 1LL) * input.history_pitch,
        input.n_in,
        input.n_history
    };
}

// The grid's first blocks do this and nothing else, which saves a second launch.
inline void move_history(const gd_input& input)
{
    const unsigned count = input.next_n_history;
    const unsigned per_stream = max(input.movers / input.n_streams, 1u);
    const unsigned step = input.movers / per_stream, part = blockIdx.x % per_stream;
#pragma unroll 1
    for (unsigned s = blockIdx.x / per_stream; s < input.n_streams; s += step) {
        const stream x = open_stream(input, s);
        sample* to = static_cast<sample*>(input.next_history) +
                     (s + 1LL) * input.history_pitch - count;
#pragma unroll 1
        for (unsigned i = part * blockDim.x + threadIdx.x; i < count;
             i += per_stream * blockDim.x)
            to[i] = x[input.n_in - count + i];
    }
}

inline real from_lane_across(real v, int distance)
{
    return __shfl_xor_sync(~0u, v, distance);
}

inline complex from_lane_across(complex v, int distance)
{
    return { from_lane_across(v.x, distance), from_lane_across(v.y, distance) };
}

// What every resampler kernel shares. arguments.h has the sum.
#pragma once

#include "dsp/long_sum.cuh"
#include "ops/resampler/arguments.h"
#include "stream/input.cuh"

constexpr int I = UP, D = DOWN, K = BRANCH_TAPS;

using arguments = gd_resampler_arguments;
using tap = TAP_FORMAT;
using output = decltype(tap{} * sample{});

inline bool is_nan(float v) { return v != v; }
inline bool is_nan(float2 v) { return is_nan(v.x) || is_nan(v.y); }

// Where output n's window starts, from the origin.
inline long long window_start(unsigned long long n) { return n * D / I; }

inline const tap* branch_of(const arguments& a, unsigned long long n)
{
    return static_cast<const tap*>(a.branches) + n % I * K;
}

// Output m of a stream.
inline output* output_at(const arguments& a, unsigned index, long long m)
{
    return static_cast<output*>(a.out) + index * a.out_pitch + m * INTERLEAVE;
}

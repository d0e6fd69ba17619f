// What every resampler kernel shares. arguments.h has the sum.
#pragma once

#include "base/store.cuh"
#include "dsp/long_sum.cuh"
#include "ops/resampler/arguments.h"
#include "stream/input.cuh"

constexpr int I = UP, D = DOWN, K = BRANCH_TAPS;

using arguments = gd_resampler_arguments;
using tap = TAP_FORMAT;
using output = decltype(tap{} * sample{});

inline bool is_nan(real v) { return v != v; }
inline bool is_nan(complex v) { return is_nan(v.x) || is_nan(v.y); }
inline bool is_finite(output v) { return !is_nan(v - v); }

// A sum may stop at its first NaN. If that was in one part, the other is then unfinished.
inline output wholly_nan_if_any(output v)
{
    return is_nan(v) ? real(__uint_as_float(0x7fc00000)) * v : v;
}

// 1 if output n's branch is short, and else 0.
inline int padding_of(unsigned long long n)
{
    return LONG_BRANCHES < I && n * D % I >= LONG_BRANCHES;
}

// Where output n's window starts, from the origin.
inline long long window_start(unsigned long long n) { return n * D / I; }

inline const tap* branch_of(const arguments& a, unsigned long long n)
{
    return static_cast<const tap*>(a.branches) + n % I * K;
}

// Output m of a stream.
inline stored* output_at(const arguments& a, unsigned index, long long m)
{
    return static_cast<stored*>(a.out) + index * a.out_pitch + m * INTERLEAVE;
}

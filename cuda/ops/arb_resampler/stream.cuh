// What every arb_resampler kernel shares. arguments.h has the sums.
#pragma once

#include "ops/arb_resampler/arguments.h"
#include "stream/input.cuh"

constexpr int K = TAPS;

using arguments = gd_arb_arguments;

// from + count x step
inline gd_arb_time later(gd_arb_time from, gd_arb_time step, unsigned long long count)
{
    const unsigned long long fraction = from.fraction + count * step.fraction;
    const unsigned long long carried =
        __umul64hi(count, step.fraction) + (fraction < from.fraction);
    return { from.whole + (long long)(count * step.whole + carried), fraction };
}

// Output m of a stream.
inline sample* output_at(const arguments& a, unsigned index, long long m)
{
    return static_cast<sample*>(a.out) + index * a.out_pitch + m * INTERLEAVE;
}

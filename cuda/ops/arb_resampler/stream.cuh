// What every arb_resampler kernel shares. arguments.h has the sums.
#pragma once

#include "base/store.cuh"
#include "ops/arb_resampler/arguments.h"
#include "stream/input.cuh"

constexpr int K = TAPS;

struct arguments : gd_arb_arguments {
#ifdef IN_DOUBLE
    gd_arb_design design;
    real real_rate() const { return rate; }
#else
    gd_arb_float_design design;
    real real_rate() const { return design.rate; }
#endif
};

// from + count x step
inline gd_arb_time later(gd_arb_time from, gd_arb_time step, unsigned long long count)
{
    const unsigned long long fraction = from.fraction + count * step.fraction;
    const unsigned long long carried =
        __umul64hi(count, step.fraction) + (fraction < from.fraction);
    return { from.whole + (long long)(count * step.whole + carried), fraction };
}

inline gd_arb_time place_of(const arguments& a, unsigned long long m)
{
    const gd_arb_time place = later(a.origin, a.step, m);
    if constexpr (sizeof(real) == 8) {
        const unsigned long long excess = __umul64hi(m, a.step_excess);
        return { place.whole - (place.fraction < excess), place.fraction - excess };
    } else {
        return place;
    }
}

// Output m of a stream.
inline stored* output_at(const arguments& a, unsigned index, long long m)
{
    return static_cast<stored*>(a.out) + index * a.out_pitch + m * INTERLEAVE;
}

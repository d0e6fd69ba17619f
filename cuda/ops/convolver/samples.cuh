// The samples of the convolver's three arrays, which are all of the type SAMPLE.
#pragma once

#include "base/hardware.cuh"
#include "ops/convolver/arguments.h"

using integer = unsigned long long;
using sample = SAMPLE;

inline integer multiply_add(integer a, integer b, integer sum) { return sum + a * b; }

inline bool is_finite(integer) { return true; }
inline bool is_finite(real v) { return v - v == 0; }
inline bool is_finite(complex v) { return is_finite(v.x) && is_finite(v.y); }

template <class Real>
inline Real conjugate_if(bool, Real v)
{
    return v;
}
inline complex conjugate_if(bool wanted, complex v)
{
    return { v.x, wanted ? -v.y : v.y };
}

// A row of an operand, from one of its samples on.
struct reader {
    const sample* start;
    int step;

    reader(const gd_operand& x, unsigned row, int first = 0)
        : start(static_cast<const sample*>(x.data) + gd_address(&x, row, first)),
          step(x.is_flipped ? -1 : 1)
    {
    }

    // Sample i, or 0 without touching memory.
    __forceinline__ sample at(int i, bool is_there = true) const
    {
        return conjugate_if(step < 0, is_there ? from_input(start + i * step) : sample{});
    }
};

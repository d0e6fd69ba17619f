#pragma once

#include "base/complex.cuh"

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

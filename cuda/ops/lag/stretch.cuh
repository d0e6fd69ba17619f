// What both plans share. A stretch is the LENGTH samples of one input that go into one
// correlation. With X the forward FFTs of the zero-padded stretches,
//
//     r_i = conj(FFT(X_0 conj(X_i))) / SIZE
//
// so that no inverse transform is needed.
#pragma once

#include "base/store.cuh"
#include "ops/lag/arguments.h"

using arguments = gd_lag_arguments;
using raw = INPUT_FORMAT;

constexpr int LAGS = 2 * MAX_LAG + 1;

inline const raw* stretch_of(const arguments& a, unsigned stretch, unsigned input)
{
    return static_cast<const raw*>(a.in[input]) + (long long)stretch * LENGTH;
}

__forceinline__ complex padded(const arguments& a, const raw* samples, unsigned n)
{
    return n < LENGTH && n < a.n_real ? as_complex(to_real(from_input(samples + n)))
                                      : complex{};
}

// Each spectrum is whitened by itself, since the product's square could overflow.
__forceinline__ complex weighted(const arguments& a, complex v, unsigned k)
{
    const int place = 2 * k < SIZE ? k : k - SIZE;
    const real power = v.x * v.x + v.y * v.y;
    if (a.whiten)
        v = v * (power == real(0) ? real(0) : rsqrt(power));
    return place >= a.band_low && place <= a.band_high ? v : complex{};
}

inline stored* lags_of(const arguments& a, unsigned row)
{
    return static_cast<stored*>(a.out) + (long long)row * LAGS;
}

// Writes point n of the last transform to the output, if it is within MAX_LAG.
__forceinline__ void deliver(stored* lags, unsigned n, complex v)
{
    const unsigned index = (n + MAX_LAG) % SIZE;
    if (index < LAGS)
        store(lags + index, conjugate(v) * (real(1) / SIZE), nullptr);
}

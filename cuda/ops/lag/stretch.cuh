// What both plans share. A stretch is the LENGTH samples of one input that go into one
// correlation. With X the forward FFTs of the zero-padded stretches,
//
//     r_i = conj(FFT(X_0 conj(X_i))) / SIZE
//
// so that no inverse transform is needed.
#pragma once

#include "base/samples.cuh"
#include "ops/lag/arguments.h"

using arguments = gd_lag_arguments;
using raw = INPUT_FORMAT;

constexpr int LAGS = 2 * MAX_LAG + 1;

inline const raw* stretch_of(const arguments& a, unsigned stretch, unsigned input)
{
    return static_cast<const raw*>(a.in[input]) + (long long)stretch * LENGTH;
}

__forceinline__ float2 padded(const arguments& a, const raw* samples, unsigned n)
{
    return n < LENGTH && n < a.n_real ? as_complex(to_real(from_input(samples + n)))
                                      : float2{};
}

// Each spectrum is whitened by itself, since the product's square could overflow.
__forceinline__ float2 weighted(const arguments& a, float2 v, unsigned k)
{
    const int place = 2 * k < SIZE ? k : k - SIZE;
    const float power = v.x * v.x + v.y * v.y;
    if (a.whiten)
        v = v * (power == 0.0f ? 0.0f : rsqrtf(power));
    return place >= a.band_low && place <= a.band_high ? v : float2{};
}

inline float2* lags_of(const arguments& a, unsigned row)
{
    return static_cast<float2*>(a.out) + (long long)row * LAGS;
}

// Writes point n of the last transform to the output, if it is within MAX_LAG.
__forceinline__ void deliver(float2* lags, unsigned n, float2 v)
{
    const unsigned index = (n + MAX_LAG) % SIZE;
    if (index < LAGS)
        lags[index] = conjugate(v) * (1.0f / SIZE);
}

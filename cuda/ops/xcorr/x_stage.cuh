// The X stage: correction, conjugate products and sums, of spectra that lie in memory.
// Each value is read once. An integration's frames are dealt out in turn to `units`
// partial sums, each of which is called a unit.
#pragma once

#include "ops/xcorr/finish.cuh"

#if CHANNELIZED
using stored = raw;
constexpr long long FRAME_PITCH = M;
inline const stored* spectra_of(const arguments& a, int input)
{
    return static_cast<const stored*>(a.inputs[input].in);
}
#else
using stored = float2;
constexpr long long FRAME_PITCH = INPUTS * M;
inline const stored* spectra_of(const arguments& a, int input)
{
    return static_cast<const stored*>(a.spectra) + input * M;
}
#endif

inline float2 value_at(const stored* place)
{
    return as_complex(to_real(from_input(place)));
}

#if INPUTS <= 8
#include "ops/xcorr/few_inputs.cuh"
#else
#include "ops/xcorr/many_inputs.cuh"
#endif

// Stores results as the stream's output type, which stream.c defines as OUTPUT_FORMAT.
#pragma once

#include "base/samples.cuh"

namespace narrowing {

// The nearest whole number from -Limit to Limit - 1. NaN gives 0, and counts as clipped.
template <int Limit>
__forceinline__ int nearest(real scaled, bool& clips)
{
    clips |= !(scaled >= -Limit - real(0.5) && scaled < Limit - real(0.5));
    const real held =
        scaled == scaled ? fmin(fmax(scaled, real(-Limit)), real(Limit - 1)) : 0;
    if constexpr (sizeof(real) == 8)
        return int(rint(held));
    else // the sum rounds it into the low bits, at a fraction of a conversion's cost
        return __float_as_int(float(held) + 0x1.8p23f) - 0x4b400000;
}

inline void set(float& to, real v, bool&) { to = float(v); }
inline void set(double& to, real v, bool&) { to = v; }
inline void set(format::f16& to, real v, bool&) { to.bits = f16_pair(float(v), 0); }
inline void set(format::bf16& to, real v, bool&) { to.bits = bf16_pair(float(v), 0); }
inline void set(short& to, real v, bool& clips) { to = nearest<32768>(v * 32768, clips); }
inline void set(signed char& to, real v, bool& clips)
{
    to = nearest<128>(v * 128, clips);
}
inline void set(unsigned char& to, real v, bool& clips)
{
    to = 128 + nearest<128>(floor(v * 128), clips);
}

inline void set(format::cf16& to, complex v, bool&)
{
    to.bits = f16_pair(float(v.x), float(v.y));
}
inline void set(format::cbf16& to, complex v, bool&)
{
    to.bits = bf16_pair(float(v.x), float(v.y));
}
template <class Pair>
__forceinline__ void set(Pair& to, complex v, bool& clips)
{
    set(to.x, v.x, clips);
    set(to.y, v.y, clips);
}

} // namespace narrowing

using stored = OUTPUT_FORMAT;

// Call it once for each output, or a clipped one is counted again. `clipped` is the
// gd_call's, and is touched only when an integer clips.
template <class Stored, class Value>
__forceinline__ void store(Stored* to, Value v, unsigned long long* clipped)
{
    Stored word;
    bool clips = false;
    narrowing::set(word, v, clips);
    *to = word;
    if (clips)
        atomicAdd(clipped, 1ULL);
}

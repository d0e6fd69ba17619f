// One column of a polyphase filter bank, for a run of frames, in registers.
#pragma once

#include "base/complex.cuh"

// out[i] = sum_p g[p] window[i * Advance + p]
template <int Advance, class Tap, int Taps, class Sample, class Sum, int Count>
__forceinline__ void
correlate(const Tap (&g)[Taps], const Sample* window, Sum (&out)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++) {
        out[i] = g[0] * window[i * Advance];
#pragma unroll
        for (int p = 1; p < Taps; p++)
            out[i] = multiply_add(g[p], window[i * Advance + p], out[i]);
    }
}

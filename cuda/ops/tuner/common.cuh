// What the kernels of a bank have in common. arguments.h has the method.
#pragma once

#include "dsp/fft/block.cuh"
#include "ops/tuner/arguments.h"
#include "stream/input.cuh"

using arguments = gd_bank_arguments;

// The transforms of one thread block, with their constants at hand.
template <class Layout, int Count, int Threads>
struct transforms : fft::block<Layout, Count, Threads> {
    using layout = Layout;
    static constexpr unsigned size = Layout::size, count = Count, threads = Threads;
    // Blocks on an SM, whose threads have 64 registers, or 80 for a large radix.
    static constexpr int room = (Layout::radix(0) > 20 ? 800 : 1024) / Threads;
    static constexpr int resident = room > 16 ? 16 : room < 1 ? 1 : room;

    transforms(float2* data, const void* twiddles)
        : fft::block<Layout, Count, Threads>{ data, static_cast<const float2*>(twiddles) }
    {
    }
};

// exp(j 2 pi turns), to within 5e-7 for about a turn either way.
inline float2 phasor(float turns)
{
    float2 w;
    __sincosf(6.283185307f * turns, &w.y, &w.x);
    return w;
}

template <int Step, int Count>
__forceinline__ void
load_input(const arguments& a, unsigned index, long long first, float2 (&v)[Count])
{
    sample x[Count];
    open_stream(a.input, a.first_stream + index).load<Count, Step>(a.origin + first, x);
#pragma unroll
    for (int i = 0; i < Count; i++)
        v[i] = as_complex(x[i]);
}

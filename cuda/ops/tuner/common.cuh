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
    // Doubles take twice as many.
    static constexpr int room =
        (Layout::radix(0) > 20 ? 800 : 1024) / (1 + gd_real_is_double) / Threads;
    static constexpr int resident = room > 16 ? 16 : room < 1 ? 1 : room;

    transforms(complex* data, const void* twiddles)
        : fft::block<Layout, Count, Threads>{ data,
                                              static_cast<const complex*>(twiddles) }
    {
    }
};

// exp(j 2 pi turns). In float it is within 5e-7 for about a turn either way.
inline float2 phasor(float turns)
{
    float2 w;
    __sincosf(6.283185307f * turns, &w.y, &w.x);
    return w;
}

inline double2 phasor(double turns) { return half_turns(2 * turns); }

template <int Step, int Count>
__forceinline__ void
load_input(const arguments& a, unsigned index, long long first, complex (&v)[Count])
{
    sample x[Count];
    open_stream(a.input, a.first_stream + index).load<Count, Step>(a.origin + first, x);
#pragma unroll
    for (int i = 0; i < Count; i++)
        v[i] = as_complex(x[i]);
}

// The X stage: correction, conjugate products and sums, of spectra that lie in memory.
// Each value is read once. An integration's frames are dealt out in turn to `units`
// partial sums, each of which is called a unit.
#pragma once

#include "ops/xcorr/finish.cuh"

#if CHANNELIZED
using spectral = raw;
constexpr long long FRAME_PITCH = ROW_PITCH;
inline const spectral* spectra_of(const arguments& a, int input)
{
    return static_cast<const spectral*>(a.inputs[input].in);
}
#else
using spectral = complex;
constexpr long long FRAME_PITCH = INPUTS * ROW_PITCH;
inline const spectral* spectra_of(const arguments& a, int input)
{
    return static_cast<const spectral*>(a.spectra) + input * ROW_PITCH;
}
#endif

inline complex value_at(const spectral* place)
{
    return as_complex(to_real(from_input(place)));
}

#if TENSOR_CORES
#include "ops/xcorr/tensor_cores.cuh"
#elif INPUTS <= 8
#include "ops/xcorr/few_inputs.cuh"
#else
#include "ops/xcorr/many_inputs.cuh"
#endif

extern "C" __global__ void __launch_bounds__(X_THREADS, X_MIN_BLOCKS)
    sum_units(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    sum_unit(a);
}

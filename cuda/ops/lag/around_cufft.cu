// The kernels around cuFFT's two transforms (stretch.cuh has the sum). A thread owns one
// point.
#include "ops/lag/stretch.cuh"

inline unsigned thread_index() { return blockIdx.x * gd_lag_threads + threadIdx.x; }

extern "C" __global__ void __launch_bounds__(gd_lag_threads)
    begin(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned i = thread_index(), row = i / SIZE;
    if (row < a.n_stretches * INPUTS)
        static_cast<complex*>(a.spectra)[i] =
            padded(a, stretch_of(a, row / INPUTS, row % INPUTS), i % SIZE);
}

extern "C" __global__ void __launch_bounds__(gd_lag_threads)
    multiply(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned i = thread_index(), row = i / SIZE, k = i % SIZE;
    if (row >= a.n_stretches * (INPUTS - 1))
        return;
    const complex* first =
        static_cast<const complex*>(a.spectra) + row / (INPUTS - 1) * INPUTS * SIZE + k;
    static_cast<complex*>(a.products)[i] =
        weighted(a, *first, k) *
        conjugate(weighted(a, first[(row % (INPUTS - 1) + 1) * SIZE], k));
}

extern "C" __global__ void __launch_bounds__(gd_lag_threads)
    end(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned i = thread_index(), row = i / SIZE;
    if (row < a.n_stretches * (INPUTS - 1))
        deliver(lags_of(a, row), i % SIZE, static_cast<const complex*>(a.products)[i]);
}

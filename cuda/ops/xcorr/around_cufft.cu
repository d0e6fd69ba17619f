// The F stage's filter alone, for channel counts that only cuFFT can transform. A thread
// owns one run of one column of one input. x_stage.cuh follows the transform.
#include "ops/xcorr/filter.cuh"
#include "ops/xcorr/x_stage.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    make_spectra(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x * THREADS + threadIdx.x;
    const int column = index % M, input = index / M % INPUTS,
              first = index / M / INPUTS * RUN;
    if (first >= a.n_frames)
        return;
    const any_rows rows{ a, input, first };
    sample values[RUN];
    if (const raw* plain = rows.in_one_piece(RUN + P - 1))
        filter_run(a, plain_rows{ plain }, input, first, 0, column, values);
    else
        filter_run(a, rows, input, first, 0, column, values);
    complex* out =
        static_cast<complex*>(a.spectra) + (first * INPUTS + input) * M + column;
#pragma unroll
    for (int f = 0; f < RUN; f++)
        if (first + f < a.n_frames)
            out[f * INPUTS * M] = as_complex(values[f]);
}

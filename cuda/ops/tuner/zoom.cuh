// Step 1. With D the decimation and g a Kaiser window, a tuner's zoomed stream is
//
//     u[p] = sum_n x[n] exp(-j 2 pi zoom_bin n / gd_zoom_size) g(p D - n)
//
// A block transforms one stretch of the input. For each tuner it then folds the bins
// round zoom_bin onto half as many, and transforms those back. Memory sees the input
// once.
#pragma once

#include "ops/tuner/common.cuh"

using wide = transforms<ZOOM>;
using narrow = transforms<ZOOMED>;

constexpr int ZOOM_DECIMATION = wide::size / narrow::size;
constexpr int ZOOM_SKIPS = gd_kaiser_taps / 2, ZOOM_KEEPS = narrow::size - gd_kaiser_taps;

inline complex* zoomed_stream(const arguments& a, unsigned row)
{
    return static_cast<complex*>(a.zoomed) + (long long)row * a.zoom_steps * ZOOM_KEEPS;
}

extern "C" __global__ void __launch_bounds__(wide::threads, wide::resident)
    zoom(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x / a.zoom_steps, tuners = a.shape.tuners;
    const int first = int(blockIdx.x % a.zoom_steps) * ZOOM_KEEPS - ZOOM_SKIPS;
    complex* bins = dynamic_shared_memory();
    wide{ bins, a.zoom_twiddles }.from_into<false>(
        [&](unsigned, unsigned j, auto& v) {
            load_input<wide::input_step>(a, index, first * ZOOM_DECIMATION + int(j), v);
        },
        [&](unsigned, unsigned k, const auto& v) {
            constexpr int last = wide::layout::passes - 1;
            complex* own = bins + wide::layout::output<last - 1>(k);
#pragma unroll
            for (int i = 0; i < wide::last_radix; i++)
                own[i * wide::layout::stride(last)] = v[i];
        });

    const narrow back{ bins + wide::layout::pitch, a.zoomed_twiddles };
    const auto bin = [&](unsigned k) {
        return bins[wide::layout::output(k % wide::size)];
    };
#pragma unroll 1
    for (unsigned done = 0; done < tuners; done += narrow::count) {
        const auto centre = [&](unsigned t) {
            return a.aims[min(done + t, tuners - 1)].zoom_bin;
        };
        __syncthreads();
        // The bins go in backwards, so that a forward transform inverts them.
        fft::share_out<narrow::threads, narrow::count, narrow::size>(
            [&](unsigned t, unsigned i) {
                const unsigned k = centre(t) - i;
                back.data[t * narrow::layout::pitch + narrow::layout::input(i)] =
                    multiply_add(from_table(a.zoom_gains + i),
                                 bin(k),
                                 from_table(a.zoom_gains + narrow::size - i) *
                                     bin(k + narrow::size));
            });
        __syncthreads();
        back.into([&](unsigned t, unsigned k, const auto& v) {
            if (done + t >= tuners)
                return;
            const complex turn =
                phasor(real(0.5) - (unsigned(centre(t)) * first + narrow::size / 2) %
                                       narrow::size * (real(1) / narrow::size));
            complex* to = zoomed_stream(a, index * tuners + done + t) + first;
#pragma unroll
            for (int i = 0; i < narrow::last_radix; i++)
                if (const unsigned p = k + i * narrow::bin_step;
                    p - ZOOM_SKIPS < ZOOM_KEEPS)
                    to[p] = v[i] * turn;
        });
    }
}

// A block's COUNT transforms in shared memory, for the fused kernels of both directions.
#pragma once

#include "base/hardware.cuh"
#include "dsp/fft/block.cuh"

using layout = FFT_LAYOUT;
using transforms = fft::block<layout, COUNT, THREADS>;

inline complex* result_at(unsigned t, unsigned k)
{
    return dynamic_shared_memory() + t * layout::pitch + layout::output(k);
}

// As transforms::from_into, but also for a transform of one pass.
template <bool Across, class Give, class Take>
__forceinline__ void transform(const void* twiddles, Give give, Take take)
{
    const transforms all{ dynamic_shared_memory(),
                          static_cast<const complex*>(twiddles) };
    if constexpr (layout::passes > 1) {
        all.template from_into<Across>(give, take);
    } else {
        for (unsigned t = threadIdx.x; t < COUNT; t += THREADS) {
            complex points[transforms::first_radix];
            give(t, 0, points);
            fft::dft(points);
            take(t, 0, points);
        }
    }
}

// Leaves the results for result_at. It ends with a barrier.
template <bool Across, class Give>
__forceinline__ void transform_in_place(const void* twiddles, Give give)
{
    transform<Across>(twiddles, give, [](unsigned t, unsigned k, const auto& results) {
        complex* first = result_at(t, k);
#pragma unroll
        for (int i = 0; i < transforms::last_radix; i++)
            first[i * transforms::bin_stride] = results[i];
    });
    __syncthreads();
}

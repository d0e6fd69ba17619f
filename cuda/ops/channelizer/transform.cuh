// The second half of a fused kernel: from filtered frames in shared memory to the output.
#pragma once

#include "dsp/fft/block.cuh"
#include "ops/channelizer/filter.cuh"

using layout = FFT_LAYOUT;

// A frame's place in the output. It is not written if it lies past the end of the call.
struct output_row {
    stored* channels;
    bool wanted;
};

// row_of(frame) gives the output_row of each frame that the block holds.
template <int Frames, class RowOf>
__forceinline__ void transform_frames(const arguments& a,
                                      complex* frames,
                                      const complex* twiddles,
                                      RowOf row_of)
{
    constexpr int count = Frames / FRAMES_PER_FFT;
    using transforms = fft::block<layout, count, THREADS>;
    const transforms all{ frames, twiddles };

    if constexpr (DIRECT_STORE) {
        all.into([&](unsigned frame, unsigned k, const auto& bins) {
            const output_row row = row_of(frame);
            if (row.wanted) {
#pragma unroll
                for (int i = 0; i < transforms::last_radix; i++)
                    if (transforms::has_bin(k, i))
                        store(row.channels + k + i * transforms::bin_step,
                              bins[i],
                              a.clipped);
            }
        });
    } else {
        all.in_place();
        __syncthreads();
        fft::share_out<THREADS, count, M>([&](unsigned t, unsigned k) {
            const complex* bins = frames + t * layout::pitch;
            const complex bin = bins[layout::output(k)];
            const output_row row = row_of(t * FRAMES_PER_FFT);
            if constexpr (FRAMES_PER_FFT == 1) {
                if (row.wanted)
                    store(row.channels + k, bin, a.clipped);
            } else {
                const complex mirror = bins[layout::output(k ? M - k : 0)];
                const output_row next = row_of(2 * t + 1);
                if (row.wanted)
                    store(row.channels + k, fft::first_of_pair(bin, mirror), a.clipped);
                if (next.wanted)
                    store(next.channels + k, fft::second_of_pair(bin, mirror), a.clipped);
            }
        });
    }
}

// The F stage on chip, for more inputs than fused.cu takes. A block makes one tile of one
// input, and leaves its spectra for x_stage.cuh.
#include "ops/xcorr/tile.cuh"
#include "ops/xcorr/x_stage.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    make_spectra(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    using Tile = tile<1, RUN>;
    const Tile t(a);
    const int input = blockIdx.x % INPUTS, first = blockIdx.x / INPUTS * Tile::frames;
    t.filter(a, input, first);
    complex* out =
        static_cast<complex*>(a.spectra) + (first * INPUTS + input) * ROW_PITCH;
#if DIRECT_STORE
    using transforms = fft::block<layout, Tile::frames, THREADS>;
    __syncthreads();
    transforms{ t.points, t.twiddles }.into(
        [&](unsigned f, unsigned k, const auto& bins) {
            if (first + f < a.n_frames)
#pragma unroll
                for (int i = 0; i < transforms::last_radix; i++)
                    if (transforms::has_bin(k, i))
                        (out + f * INPUTS * ROW_PITCH + k)[i * transforms::bin_step] =
                            bins[i];
        });
#else
    t.transform();
    fft::share_out<THREADS, Tile::frames, BINS>([&](unsigned f, unsigned k) {
        if (first + f < a.n_frames)
            out[f * INPUTS * ROW_PITCH + k] = t.bin(0, f, k);
    });
#endif
}

// The F stage on chip, for more inputs than fused.cu takes. A block makes one tile of
// one input, and leaves its spectra for x_stage.cuh. Blocks that stayed on for more tiles
// took an H100 a fifth longer.
#include "ops/xcorr/tile.cuh"
#include "ops/xcorr/x_stage.cuh"

using Tile = tile<1, RUN>;

// The stores are marked as the first to leave L2, so that prefetched input stays there.
__forceinline__ void transform_and_store(const Tile& t, complex* out, int count)
{
#if DIRECT_STORE
    using transforms = Tile::transforms;
    __syncthreads();
    transforms{ t.points, t.twiddles }.into(
        [&](unsigned n, unsigned k, const auto& bins) {
            complex* row =
                out + n / RESIDUES * int(FRAME_PITCH) + n % RESIDUES * layout::size;
            if (n / RESIDUES < count)
#pragma unroll
                for (int i = 0; i < transforms::last_radix; i++)
                    if (transforms::has_bin(k, i))
                        __stcs(row + k + i * transforms::bin_step, bins[i]);
        });
#else
    t.transform();
    fft::share_out<THREADS, Tile::frames, BINS>([&](unsigned f, unsigned k) {
        if (f < count)
            __stcs(out + f * int(FRAME_PITCH) + k, t.bin(0, f, k));
    });
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    make_spectra(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const Tile t(a);
    const auto first_of = [](unsigned block) {
        return int(block / INPUTS * Tile::frames);
    };
    const int input = blockIdx.x % INPUTS, first = first_of(blockIdx.x);
    t.filter(a, input, first);
    if (const unsigned later = blockIdx.x + a.blocks_ahead; later < gridDim.x)
        t.prefetch(a, later % INPUTS, first_of(later) + P - 1);
    complex* spectra = static_cast<complex*>(a.spectra);
    transform_and_store(
        t, spectra + first * FRAME_PITCH + input * ROW_PITCH, a.n_frames - first);
}

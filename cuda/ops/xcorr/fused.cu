// The whole correlator in one kernel, for few inputs: filter, FFT, correction, product
// and sum. Memory sees each sample once, and no spectrum.
//
// A block makes one unit, which is a partial sum over some frames of an integration. Its
// tiles are `units` apart, so that all blocks work on nearby samples and the rows that
// they share stay in L2. A thread keeps the sums of OWN_BINS bins in registers. With
// fewer bins than threads, SHARERS threads divide each bin's frames.
#include "ops/xcorr/finish.cuh"
#include "ops/xcorr/tile.cuh"

constexpr int OWN_BINS = divide_up(BINS, THREADS);
constexpr int SHARERS = BINS < THREADS ? THREADS / BINS : 1;

template <bool Corrects, class Tile>
__forceinline__ void add_tile(const arguments& a,
                              const Tile& t,
                              int first_frame,
                              int count,
                              real (&sums)[OWN_BINS][INPUTS][INPUTS])
{
    const unsigned sharer = SHARERS > 1 ? threadIdx.x / BINS : 0;
#pragma unroll 1
    for (unsigned f = sharer; f < count && sharer < SHARERS; f += SHARERS) {
#pragma unroll
        for (int own = 0; own < OWN_BINS; own++) {
            const unsigned k = own * THREADS + threadIdx.x - sharer * BINS;
            if ((own + 1) * THREADS > BINS && k >= BINS)
                break;
            complex v[INPUTS];
#pragma unroll
            for (int i = 0; i < INPUTS; i++) {
                v[i] = t.bin(i, f, k);
                if constexpr (Corrects)
                    v[i] = corrected(v[i], a.inputs[i], first_frame + f, k);
            }
            add_triangle(sums[own], v);
        }
    }
}

template <int Run>
__forceinline__ void sum_unit(const arguments& a)
{
    using Tile = tile<INPUTS, Run>;
    const Tile t(a);
    const group g(a, blockIdx.x / a.units);
    const int step = a.units * Tile::frames;
    real sums[OWN_BINS][INPUTS][INPUTS] = {};
#pragma unroll 1
    for (int frame = g.first + blockIdx.x % a.units * Tile::frames; frame < g.end;
         frame += step) {
        __syncthreads();
        t.filter(a, 0, frame);
        if (frame + step < g.end)
            t.prefetch(a, 0, frame + step + P - 1);
        t.transform();
        const int count = min(g.end - frame, Tile::frames);
        if (a.is_corrected)
            add_tile<true>(a, t, frame, count, sums);
        else
            add_tile<false>(a, t, frame, count, sums);
    }
    const unit_sums out(a, blockIdx.x);
    constexpr int width = SHARERS > 1 ? BINS : THREADS;
#pragma unroll
    for (int own = 0; own < OWN_BINS; own++)
        leave_shared_triangle<width, SHARERS>(
            out, own * THREADS + threadIdx.x % width, sums[own]);
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    sum_unit<RUN>(a);
}

#if RUN > SHORT_RUN
// The same with shorter tiles, for a piece too short to fill the card with long ones.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_short_units(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    sum_unit<SHORT_RUN>(a);
}
#endif

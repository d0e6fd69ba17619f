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

// Prefetches into L2 the rows that no earlier tile has read.
template <class Tile>
__forceinline__ void prefetch(const arguments& a, int first_frame)
{
    constexpr int per_line = 128 / sizeof(raw);
#pragma unroll
    for (int i = 0; i < INPUTS; i++) {
        const raw* rows =
            any_rows{ a, i, first_frame + P - 1 }.in_one_piece(Tile::frames);
#pragma unroll 2
        for (int n = threadIdx.x * per_line; rows && n < Tile::frames * M;
             n += THREADS * per_line)
            prefetch_to_l2(rows + n);
    }
}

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

__forceinline__ void store_sums(const arguments& a,
                                const real (&sums)[OWN_BINS][INPUTS][INPUTS])
{
    complex* shared = dynamic_shared_memory();
#pragma unroll
    for (int own = 0; own < OWN_BINS; own++) {
        const unsigned k = own * THREADS + threadIdx.x;
        visit_triangle(sums[own], [&](int i, int j, complex sum) {
            if constexpr (SHARERS > 1) {
                __syncthreads();
                shared[k] = sum;
                __syncthreads();
                for (int other = 1; k < BINS && other < SHARERS; other++)
                    sum = sum + shared[other * BINS + k];
            }
            if (k < BINS)
                unit_sums(a, blockIdx.x).leave(baseline(i, j), k, sum);
        });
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
            prefetch<Tile>(a, frame + step);
        t.transform();
        const int count = min(g.end - frame, Tile::frames);
        if (a.is_corrected)
            add_tile<true>(a, t, frame, count, sums);
        else
            add_tile<false>(a, t, frame, count, sums);
    }
    store_sums(a, sums);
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

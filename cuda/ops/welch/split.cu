// Transforms too long for shared memory, as RESIDUES short ones. The bins k = r modulo
// RESIDUES are the transform, of SIZE points, of
//
//     u_r[n] = exp(-j 2 pi r n / NFFT) sum_i x[n + i SIZE] exp(-j 2 pi r i / RESIDUES)
//
// One kernel windows a segment and writes each u_r to a scratch. The other transforms
// and sums them on chip. That is one trip through memory, where cuFFT's plan makes three.
#include "ops/welch/staging.cuh"
#include "ops/welch/sum_on_chip.cuh"

static_assert(COUNT == 1 && SIZE % WARP == 0);

#ifdef COLUMNS
// For more residues than a thread can hold. A block owns COLUMNS neighbouring n of a
// segment.
extern "C" __global__ void
__launch_bounds__(COLUMN_THREADS, (sizeof(real) == 8 ? 512 : 1024) / COLUMN_THREADS)
    stage(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    using strip = fft::block<COLUMN_LAYOUT, COLUMNS, COLUMN_THREADS>;
    const unsigned slot = blockIdx.x / (SIZE / COLUMNS);
    const unsigned first = blockIdx.x % (SIZE / COLUMNS) * COLUMNS;
    const segment s = staged_segment(a, slot);
    const trend line = staged_trend(a, slot);
    complex* points = static_cast<complex*>(a.scratch) + (long long)slot * NFFT;
    const auto give = [&](unsigned t, unsigned j, auto& v) {
        load_points<strip::input_step * SIZE>(a, s, j * SIZE + first + t, line, v);
    };
    // Residue r = k + i bin_step needs the factor exp(-j 2 pi r n / NFFT). The part for k
    // is computed, and the rest comes from a table.
    const auto take = [&](unsigned t, unsigned k, const auto& bins) {
        const unsigned n = first + t;
        const complex turn = half_turns(n * k * real(-2.0 / NFFT));
        complex v[strip::last_radix];
#pragma unroll
        for (int i = 0; i < strip::last_radix; i++)
            v[i] = bins[i] * turn;
        strip::apply_twiddles<SIZE>(v, static_cast<const complex*>(a.split_twiddles) + n);
#pragma unroll
        for (int i = 0; i < strip::last_radix; i++)
            points[(k + i * strip::bin_step) * SIZE + n] = v[i];
    };
    strip{ dynamic_shared_memory(), static_cast<const complex*>(a.column_twiddles) }
        .from_into<true, true>(give, take);
}
#else
// A thread owns one n of a segment.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS) stage(const arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * STAGING_THREADS + threadIdx.x;
    const unsigned slot = thread / SIZE, n = thread % SIZE;
    if (slot >= a.n_units * a.run * INPUTS)
        return;
    complex v[RESIDUES];
    make_residues(a, staged_segment(a, slot), n, staged_trend(a, slot), v);
    complex* points = static_cast<complex*>(a.scratch) + (long long)slot * NFFT + n;
#pragma unroll
    for (int r = 0; r < RESIDUES; r++)
        points[r * SIZE] = v[r];
}
#endif

// A block owns one residue of one unit.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const arguments a)
{
    await_earlier_kernels();
    const unsigned local = blockIdx.x / RESIDUES, residue = blockIdx.x % RESIDUES;
    const int count = unit::number(a, a.first_unit + local).count;
    const complex* points = static_cast<const complex*>(a.scratch) +
                            (long long)local * a.run * INPUTS * NFFT + residue * SIZE;
    own_bins own;
#pragma unroll 1
    for (int i = 0; i < count; i++, points += INPUTS * NFFT) {
        const auto give = [&](int input, unsigned, unsigned j, auto& v) {
#pragma unroll
            for (int r = 0; r < transforms::first_radix; r++)
                v[r] = points[input * NFFT + j + r * transforms::input_step];
        };
        own.add<false>(a, give, [](unsigned) { return true; });
    }
    own.for_each([&](unsigned, unsigned k, const bin_sums& sums) {
        sums.store(a, a.first_unit + local, residue * SIZE + k);
    });
}

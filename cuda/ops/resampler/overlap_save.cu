// The sum of arguments.h through the FFT, for long filters (spectra.h has the method).
//
// A block owns one segment of one branch. For each term it transforms a column of the
// input in shared memory, and adds its product with the term's spectrum to bins that stay
// in registers. One more transform gives the outputs. Real samples under real taps go two
// segments at a time, as the parts of one complex segment. Memory sees each byte once,
// but L2 sees the input once for every branch and part.
//
// A block that finds outliers among its samples goes through its terms again without
// them.
#include "dsp/fft/block.cuh"
#include "ops/resampler/direct.cu"
#include "ops/resampler/outliers.cuh"

using layout = FFT_LAYOUT;
using transform = fft::block<layout, 1, THREADS>;

constexpr int POINTS = layout::size / THREADS; // that a thread owns
constexpr int TERMS = PARTS * COLUMNS;
constexpr int SEGMENTS = sizeof(complex) / sizeof(output);

inline complex as_point(complex first, complex) { return first; }
inline complex as_point(real first, real second) { return { first, second }; }

template <class Output = output>
__forceinline__ Output output_of(complex point, int segment)
{
    if constexpr (sizeof(Output) == sizeof(complex))
        return point;
    else
        return segment ? point.y : point.x;
}

// A thread owns the points threadIdx.x + i * THREADS, which are the inputs of one
// butterfly of the FFT's first pass.
static_assert(layout::radix(0) == POINTS);

inline complex& own_point(complex* data, int i)
{
    return data[layout::input<1>(threadIdx.x) + i * layout::stride(0)];
}

__forceinline__ void
load_column(const stream& x, long long first, complex* data, real& peak)
{
    sample values[2][POINTS] = {};
#pragma unroll
    for (int segment = 0; segment < SEGMENTS; segment++)
        x.load<POINTS, THREADS * D>(
            first + (segment * PERIODS + (long long)threadIdx.x) * D, values[segment]);
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const complex point = as_point(values[0][i], values[1][i]);
        own_point(data, i) = point;
        peak = outliers::peak_with(peak, point);
    }
}

// After a barrier: transforms, and calls take(i, value) for each bin threadIdx.x + i *
// THREADS.
template <class Take>
__forceinline__ void for_each_bin(const transform& forward, Take take)
{
    int turn = 0;
    forward.into([&](unsigned, unsigned, const auto& bins) {
#pragma unroll
        for (int r = 0; r < transform::last_radix; r++)
            take(turn + r * (transform::bin_step / THREADS), bins[r]);
        turn++;
    });
}

// `n` is the output at the first segment's place 0.
__forceinline__ void add_outliers(const arguments& a,
                                  const stream& x,
                                  long long n,
                                  real limit,
                                  complex* data,
                                  complex (&points)[POINTS])
{
    __syncthreads();
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        own_point(data, i) = points[i];
#pragma unroll 1
    for (int each = 0; each < POINTS * SEGMENTS; each++) {
        const int i = each / SEGMENTS, segment = each % SEGMENTS;
        const long long place = threadIdx.x + i * THREADS + segment * PERIODS;
        output& y = reinterpret_cast<output*>(&own_point(data, i))[segment];
        y = y + outliers::sum_for(a, x, n + place * I, limit);
    }
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        points[i] = own_point(data, i);
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    resample(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);
    const unsigned branch = (blockIdx.x - a.input.movers) % I;
    const unsigned place = (blockIdx.x - a.input.movers) / I, index = place % a.n_sets;
    const long long period = (long long)(place / a.n_sets) * (SEGMENTS * PERIODS);
    const stream x = open_stream(a.input, index);
    const transform forward{ dynamic_shared_memory(),
                             static_cast<const complex*>(a.twiddles) };

    real limit = 0; // until outliers are found
#pragma unroll 1
    while (true) {
        const complex* spectrum = static_cast<const complex*>(a.table) +
                                  branch * (long long)TERMS * layout::size;
        // Doubles have digits to spare, but no registers for Kahan's method.
        long_sum<complex, sizeof(real) == 8 ? 1 : TERMS> sums[POINTS];
        real peak = 0;
#pragma unroll 1
        for (int term = 0; term < TERMS; term++, spectrum += layout::size) {
            const long long row = period + term / COLUMNS * PART_ROWS;
            load_column(
                x, opaque(a.origin + row * D + term % COLUMNS), forward.data, peak);
#pragma unroll 1
            for (int i = 0; limit > 0 && i < POINTS; i++)
                own_point(forward.data, i) =
                    outliers::without(own_point(forward.data, i), limit);
            const complex* own_bins = spectrum + opaque(threadIdx.x);
            __syncthreads();
            for_each_bin(forward, [&](int i, complex bin) {
                sums[i].add(bin * own_bins[i * THREADS]);
            });
            __syncthreads();
        }
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            own_point(forward.data, i) = conjugate(sums[i].total);

        // A NaN is in no peak, but it is in every bin.
        const bool is_suspect = outliers::are_likely(peak) || is_nan(sums[0].total);
        if (!__syncthreads_or(is_suspect && limit == 0))
            break;
        limit = outliers::limit_from(peak);
    }

    complex points[POINTS];
    for_each_bin(forward, [&](int i, complex point) { points[i] = conjugate(point); });
    if (limit > 0)
        add_outliers(a, x, period * I + branch, limit, forward.data, points);

    const long long first = period * I + branch - a.first;
    const int begin = first < 0, end = clamp_to_int((a.n_out - first + I - 1) / I);
    stored* out = output_at(a, index, first);
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const int place = threadIdx.x + i * THREADS, n = place + segment * PERIODS;
            if (place < PERIODS && n >= begin && n < end)
                store(out + (long long)n * I * INTERLEAVE,
                      output_of(points[i], segment),
                      a.clipped);
        }
    }
}

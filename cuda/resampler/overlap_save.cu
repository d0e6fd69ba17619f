// The sum of arguments.h through the FFT, for long filters (spectra.h has the method).
//
// A block owns one segment of one branch. For each term it transforms a column of the
// input in shared memory, and adds its product with the term's spectrum to bins that stay
// in registers. One more transform gives the outputs. Real samples under real taps go two
// segments at a time, as the parts of one complex segment. Memory sees each byte once,
// but L2 sees the input once for every branch and part.
#include "fft/block.cuh"
#include "resampler/direct.cu"

using layout = FFT_LAYOUT;
using transform = fft::block<layout, 1, THREADS>;

constexpr int POINTS = layout::size / THREADS; // that a thread owns
constexpr int TERMS = PARTS * COLUMNS;
constexpr int SEGMENTS = sizeof(float2) / sizeof(output);

inline float2 conjugate(float2 v) { return { v.x, -v.y }; }
inline float2 as_point(float2 first, float2) { return first; }
inline float2 as_point(float first, float second) { return { first, second }; }
inline void set_output(float2* to, float2 point, int) { *to = point; }
inline void set_output(float* to, float2 point, int segment)
{
    *to = segment ? point.y : point.x;
}

__forceinline__ void load_column(const stream& x, long long first, float2* data)
{
    sample values[2][POINTS] = {};
#pragma unroll
    for (int segment = 0; segment < SEGMENTS; segment++)
        x.load<POINTS, THREADS * D>(
            first + (segment * PERIODS + (long long)threadIdx.x) * D, values[segment]);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        data[layout::input(threadIdx.x + i * THREADS)] =
            as_point(values[0][i], values[1][i]);
}

// Which bin is a thread's i-th, in the order that the transform gives them.
inline unsigned bin_of(int i)
{
    return threadIdx.x + i / transform::last_radix * THREADS +
           i % transform::last_radix * transform::bin_step;
}

// Calls take(i, value) for each of the thread's bins.
template <class Take>
__forceinline__ void for_each_bin(const transform& forward, Take take)
{
    int i = 0;
    __syncthreads();
    forward.into([&](unsigned, unsigned, const auto& bins) {
#pragma unroll
        for (int r = 0; r < transform::last_radix; r++)
            take(i++, bins[r]);
    });
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    resample(const arguments a)
{
    if (blockIdx.x < a.movers)
        return move_history(a);
    const unsigned branch = (blockIdx.x - a.movers) % I;
    const unsigned place = (blockIdx.x - a.movers) / I, index = place % a.n_sets;
    const long long period = (long long)(place / a.n_sets) * (SEGMENTS * PERIODS);
    const stream x = open_stream(a, index);
    const transform forward{ dynamic_shared_memory(),
                             static_cast<const float2*>(a.twiddles) };
    const float2* spectrum =
        static_cast<const float2*>(a.table) + branch * (long long)TERMS * layout::size;

    long_sum<float2, TERMS> sums[POINTS];
#pragma unroll 1
    for (int term = 0; term < TERMS; term++, spectrum += layout::size) {
        const long long row = period + term / COLUMNS * PART_ROWS;
        load_column(x, a.origin + row * D + term % COLUMNS, forward.data);
        // Twiddles that were kept from term to term would push the sums out of registers.
        const transform anew{ forward.data, forward.twiddles + (opaque(term) - term) };
        for_each_bin(anew, [&](int i, float2 bin) {
            sums[i].add(bin * __ldg(spectrum + bin_of(i)));
        });
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        forward.data[layout::input(bin_of(i))] = conjugate(sums[i].total);

    const long long first = period * I + branch - a.first;
    const int begin = first < 0, end = clamp_to_int((a.n_out - first + I - 1) / I);
    output* out = output_at(a, index, first);
    for_each_bin(forward, [&](int i, float2 point) {
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const int n = bin_of(i) + segment * PERIODS;
            if (bin_of(i) < PERIODS && n >= begin && n < end)
                set_output(
                    out + (long long)n * I * INTERLEAVE, conjugate(point), segment);
        }
    });
}

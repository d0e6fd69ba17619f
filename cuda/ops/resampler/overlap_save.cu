// The sum of arguments.h through the FFT, for long filters (spectra.h has the method).
//
// A block owns one segment of one branch. For each term it transforms a column of the
// input in shared memory, and adds its product with the term's spectrum to bins that stay
// in registers. One more transform gives the outputs. Real samples under real taps go two
// segments at a time, as the parts of one complex segment. Memory sees each byte once,
// but L2 sees the input once for every branch and part.
#include "dsp/fft/block.cuh"
#include "ops/resampler/direct.cu"

using layout = FFT_LAYOUT;
using transform = fft::block<layout, 1, THREADS>;

constexpr int POINTS = layout::size / THREADS; // that a thread owns
constexpr int TERMS = PARTS * COLUMNS;
constexpr int SEGMENTS = sizeof(float2) / sizeof(output);

inline float2 as_point(float2 first, float2) { return first; }
inline float2 as_point(float first, float second) { return { first, second }; }
inline void set_output(float2* to, float2 point, int) { *to = point; }
inline void set_output(float* to, float2 point, int segment)
{
    *to = segment ? point.y : point.x;
}

// A thread owns the points threadIdx.x + i * THREADS, which are the inputs of one
// butterfly of the FFT's first pass.
static_assert(layout::radix(0) == POINTS);

inline float2& own_point(float2* data, int i)
{
    return data[layout::input<1>(threadIdx.x) + i * layout::stride(0)];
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
        own_point(data, i) = as_point(values[0][i], values[1][i]);
}

// Transforms, and calls take(i, value) for each bin threadIdx.x + i * THREADS.
template <class Take>
__forceinline__ void for_each_bin(const transform& forward, Take take)
{
    int turn = 0;
    __syncthreads();
    forward.into([&](unsigned, unsigned, const auto& bins) {
#pragma unroll
        for (int r = 0; r < transform::last_radix; r++)
            take(turn + r * (transform::bin_step / THREADS), bins[r]);
        turn++;
    });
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
                             static_cast<const float2*>(a.twiddles) };
    const float2* spectrum =
        static_cast<const float2*>(a.table) + branch * (long long)TERMS * layout::size;

    long_sum<float2, TERMS> sums[POINTS];
#pragma unroll 1
    for (int term = 0; term < TERMS; term++, spectrum += layout::size) {
        const long long row = period + term / COLUMNS * PART_ROWS;
        load_column(x, opaque(a.origin + row * D + term % COLUMNS), forward.data);
        const float2* own_bins = spectrum + opaque(threadIdx.x);
        for_each_bin(forward, [&](int i, float2 bin) {
            sums[i].add(bin * own_bins[i * THREADS]);
        });
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        own_point(forward.data, i) = conjugate(sums[i].total);

    const long long first = period * I + branch - a.first;
    const int begin = first < 0, end = clamp_to_int((a.n_out - first + I - 1) / I);
    output* out = output_at(a, index, first);
    for_each_bin(forward, [&](int i, float2 point) {
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const int place = threadIdx.x + i * THREADS, n = place + segment * PERIODS;
            if (place < PERIODS && n >= begin && n < end)
                set_output(
                    out + (long long)n * I * INTERLEAVE, conjugate(point), segment);
        }
    });
}

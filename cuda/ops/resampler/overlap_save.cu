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

// Calls take(i, point) for each point that the thread owns.
template <class Take>
__forceinline__ void load_column(const stream& x, long long first, Take take)
{
    sample values[2][POINTS] = {};
#pragma unroll
    for (int segment = 0; segment < SEGMENTS; segment++)
        x.load<POINTS, THREADS * D>(
            first + (segment * PERIODS + (long long)threadIdx.x) * D, values[segment]);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        take(i, as_point(values[0][i], values[1][i]));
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

// A block's segments of one branch.
struct segments {
    const arguments& a;
    unsigned branch, index;
    long long period; // the first
    transform forward;

    // Leaves the input of the last transform in shared memory, and gives the thread's
    // peak. A NaN is in no peak, but it is in every bin.
    template <class Screen>
    __forceinline__ real add_terms(bool& has_nan, Screen screen) const
    {
        const stream x = open_stream(a.input, index);
        const complex* spectrum = static_cast<const complex*>(a.table) +
                                  branch * (long long)TERMS * layout::size;
        // Doubles have digits to spare, but no registers for Kahan's method.
        long_sum<complex, sizeof(real) == 8 ? 1 : TERMS> sums[POINTS];
        real peak = 0;
#pragma unroll 1
        for (int term = 0; term < TERMS; term++, spectrum += layout::size) {
            const long long row = period + term / COLUMNS * PART_ROWS;
            load_column(x,
                        opaque(a.origin + row * D + term % COLUMNS),
                        [&](int i, complex point) {
                            own_point(forward.data, i) = screen(point);
                            peak = outliers::peak_with(peak, point);
                        });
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
        has_nan = is_nan(sums[0].total);
        return peak;
    }

    // Stores finish(y, n) for each output n of a point of the last transform.
    template <class Finish>
    __forceinline__ void deliver(int place, complex point, Finish finish) const
    {
        const long long first = period * I + branch - a.first;
        const int begin = first < 0, end = clamp_to_int((a.n_out - first + I - 1) / I);
        stored* out = output_at(a, index, first);
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const int n = place + segment * PERIODS;
            const output y =
                finish(output_of(conjugate(point), segment), (period + n) * I + branch);
            if (place < PERIODS && n >= begin && n < end)
                store(out + (long long)n * I * INTERLEAVE, y, a.clipped);
        }
    }

    // A loop round the usual code would be shorter, but cost an H200 up to 9%.
    __forceinline__ void start_again(real limit) const
    {
        bool has_nan;
        add_terms(has_nan,
                  [&](complex point) { return outliers::without(point, limit); });
        __syncthreads();
        forward.in_place();
        __syncthreads();
        const stream x = open_stream(a.input, index);
#pragma unroll 1
        for (int place = threadIdx.x; place < layout::size; place += THREADS)
            deliver(
                place, forward.data[layout::output(place)], [&](output y, long long n) {
                    return y + outliers::sum_for(a, x, n, limit);
                });
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    resample(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);
    const unsigned place = (blockIdx.x - a.input.movers) / I;
    const segments own{ a,
                        (blockIdx.x - a.input.movers) % I,
                        place % a.n_sets,
                        (long long)(place / a.n_sets) * (SEGMENTS * PERIODS),
                        { dynamic_shared_memory(),
                          static_cast<const complex*>(a.twiddles) } };

    bool has_nan;
    const real peak = own.add_terms(has_nan, [](complex point) { return point; });
    if (__syncthreads_or(outliers::are_likely(peak) || has_nan))
        return own.start_again(outliers::limit_from(peak));
    for_each_bin(own.forward, [&](int i, complex point) {
        own.deliver(
            threadIdx.x + i * THREADS, point, [](output y, long long) { return y; });
    });
}

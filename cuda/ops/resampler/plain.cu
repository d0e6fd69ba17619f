// The sum of arguments.h through the FFT, for a plain filter that is one term of
// spectra.h, on streams that are not interleaved.
//
// A block owns one segment. It transforms that in shared memory, multiplies it by the
// filter's spectrum, and transforms it back. Memory sees each byte once. A block that
// finds outliers among its samples starts again without them.
#include "dsp/fft/block.cuh"
#include "ops/resampler/direct.cu"
#include "ops/resampler/outliers.cuh"
#include "ops/resampler/points.cuh"

using layout = FORWARD_LAYOUT;
using transform = fft::block<layout, 1, THREADS>;

constexpr int POINTS = layout::size / THREADS; // that a thread owns
static_assert(I == 1 && D == 1);

// A thread owns the points threadIdx.x + i * THREADS, which are the inputs of one
// butterfly of the FFT's first pass.
static_assert(layout::radix(0) == POINTS);

inline complex& own_point(complex* data, int i)
{
    return data[layout::input<1>(threadIdx.x) + i * layout::stride(0)];
}

// Calls take(i, point) for each point that the thread owns.
template <class Take>
__forceinline__ void load_segments(const stream& x, long long first, Take take)
{
    sample values[2][POINTS] = {};
#pragma unroll
    for (int segment = 0; segment < SEGMENTS; segment++)
        x.load<POINTS, THREADS>(first + segment * PERIODS + threadIdx.x, values[segment]);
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

namespace outliers {

// What the outliers add to output n. A warp calls this together, for outputs that are a
// period apart, and searches their windows once for all of them.
inline output sum_for(const arguments& a, const stream& x, long long n, real limit)
{
    const int lane = threadIdx.x % WARP, padding = padding_of(n);
    const long long start = a.origin + window_start(n) - lane * D; // the first lane's
    const tap* branch = branch_of(a, n);
    output sum{};
#pragma unroll 1
    for (int at = 0; at < (WARP - 1) * D + K; at += WARP) {
        unsigned found = __ballot_sync(ALL_LANES, exceeds(x[start + at + lane], limit));
#pragma unroll 1
        for (; found; found &= found - 1) {
            const int place = at + __ffs(found) - 1, k = place - lane * D;
            if (k >= padding && k < K && !is_nan(sum))
                sum = multiply_add(branch[k], x[start + place], sum);
        }
        if (__ballot_sync(ALL_LANES, !is_nan(sum)) == 0)
            break;
    }
    return wholly_nan_if_any(sum);
}

} // namespace outliers

// A block's segments.
struct segments {
    const arguments& a;
    unsigned index;
    long long period; // the first
    transform forward;

    // Leaves the input of the last transform in shared memory, and gives the thread's
    // peak. A NaN is in no peak, but it is in every bin.
    template <class Screen>
    __forceinline__ real multiply(bool& has_nan, Screen screen) const
    {
        const stream x = open_stream(a.input, index);
        real peak = 0;
        load_segments(x, opaque(a.origin + period), [&](int i, complex point) {
            own_point(forward.data, i) = screen(point);
            peak = outliers::peak_with(peak, point);
        });
        const complex* own_bins =
            static_cast<const complex*>(a.table) + opaque(threadIdx.x);
        complex products[POINTS];
        __syncthreads();
        for_each_bin(forward, [&](int i, complex bin) {
            products[i] = bin * own_bins[i * THREADS];
        });
        __syncthreads();
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            own_point(forward.data, i) = conjugate(products[i]);
        has_nan = is_nan(products[0]);
        return peak;
    }

    // Stores finish(y, n) for each output n of a point of the last transform.
    template <class Finish>
    __forceinline__ void deliver(int place, complex point, Finish finish) const
    {
        const int end = clamp_to_int(a.n_out - period);
        stored* out = output_at(a, index, period);
        point = conjugate(point);
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const int n = place + segment * PERIODS;
            const output y = finish(output_in(point, segment), period + n);
            if (place < PERIODS && n < end)
                store(out + n, y, a.clipped);
        }
    }

    // A loop round the usual code would be shorter, but cost an H200 up to 9%.
    __forceinline__ void start_again(real limit) const
    {
        bool has_nan;
        multiply(has_nan, [&](complex point) { return outliers::without(point, limit); });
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
    const unsigned place = blockIdx.x - a.input.movers;
    const segments own{ a,
                        place % a.n_sets,
                        (long long)(place / a.n_sets) * (SEGMENTS * PERIODS),
                        { dynamic_shared_memory(),
                          static_cast<const complex*>(a.twiddles[0]) } };

    bool has_nan;
    const real peak = own.multiply(has_nan, [](complex point) { return point; });
    if (__syncthreads_or(outliers::are_likely(peak) || has_nan))
        return own.start_again(outliers::limit_from(peak));
    for_each_bin(own.forward, [&](int i, complex point) {
        own.deliver(
            threadIdx.x + i * THREADS, point, [](output y, long long) { return y; });
    });
}

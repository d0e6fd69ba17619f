// The sum of arguments.h for filters too long for shared memory, by overlap-save with the
// transforms of dsp/fft/level.cuh.
//
// It works at the interpolated rate, where the input has I - 1 zeros after each sample
// and every D-th result is an output. A "place" counts points at that rate.
//
//     begin      reads a segment as a table, and transforms its columns into a scratch
//     multiply   transforms each row, multiplies it by the filter's, and transforms back
//     end        transforms the columns back, and stores the outputs
//
// Memory sees each point six times, however long the filter is.
//
// Each strip of `begin` leaves its own outliers out, and says so in `limits`. `end` then
// looks for them in those strips, and adds their products.
#include "dsp/fft/level.cuh"
#include "ops/resampler/direct.cu"
#include "ops/resampler/outliers.cuh"
#include "ops/resampler/points.cuh"

using rows = fft::level<ROW_LAYOUT, 1, 1>;
constexpr unsigned WIDTH = rows::LENGTH;
using columns = fft::level<COLUMN_LAYOUT, COLUMNS, WIDTH>;
constexpr unsigned SIZE = columns::LENGTH, HEIGHT = SIZE / WIDTH;
constexpr int POINTS = columns::POINTS;

// Place p of a segment has sample first_sample() + (p + 1) / I, if that is a whole
// number, and gives output period I + p / D, if that is. Those after PERIODS have wrapped
// round.
struct segment {
    const arguments& a;
    unsigned index;   // of its stream
    long long period; // its first

    __forceinline__ segment(const arguments& given, unsigned sequence, int half)
        : a(given)
    {
        const unsigned tile = a.first_tile + sequence;
        index = tile % a.n_sets;
        period = ((long long)(tile / a.n_sets) * SEGMENTS + half) * PERIODS;
    }

    // Each branch starts with LEAD zeros, which make the usual call's loads aligned.
    __forceinline__ long long first_sample() const
    {
        return a.origin + period * D - LEAD - 1;
    }

    __forceinline__ long long sample_at(unsigned place) const
    {
        return (place + 1) % I ? outliers::NO_SAMPLE : first_sample() + (place + 1) / I;
    }

    __forceinline__ void load(unsigned first, sample (&to)[POINTS]) const
    {
        const stream x = open_stream(a.input, index);
        if constexpr (I == 1) {
            x.load<POINTS, columns::STRIDE>(opaque(sample_at(first)), to);
        } else {
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                to[i] = x[sample_at(first + i * columns::STRIDE)];
        }
    }

    // An interpolator leaves many threads with only zeros, and then too few hands tell
    // the usual peak. So each also looks at a sample near one of its places.
    __forceinline__ real probe(unsigned first) const
    {
        const unsigned place = first + threadIdx.x % POINTS * columns::STRIDE;
        const stream x = open_stream(a.input, index);
        return outliers::peak_with(0, as_complex(x[first_sample() + place / I]));
    }

    // Calls visit(n) if the result at a place is one of the call's outputs.
    template <class Visit>
    __forceinline__ void with_output(unsigned place, Visit visit) const
    {
        const int begin = I > 1 && period == 0 ? a.first : 0, n = place / D;
        const int end = min(clamp_to_int(a.first + a.n_out - period * I), PERIODS * I);
        if (place % D == 0 && n >= begin && n < end)
            visit(period * I + n);
    }
};

inline complex* points_of(const arguments& a, unsigned sequence, unsigned length)
{
    return static_cast<complex*>(a.scratch) + (long long)sequence * length;
}

extern "C" __global__ void __launch_bounds__(columns::THREADS, MIN_BLOCKS)
    begin(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);
    const unsigned strip = blockIdx.x - a.input.movers;
    columns own(strip);
    sample values[2][POINTS] = {};
#pragma unroll
    for (int half = 0; half < SEGMENTS; half++)
        segment(a, own.sequence, half).load(own.first, values[half]);
    real peak = I > 1 ? segment(a, own.sequence, 0).probe(own.first) : 0, limit = 0;
    complex all{};
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        own.v[i] = as_point(values[0][i], values[1][i]);
        peak = outliers::peak_with(peak, own.v[i]);
        all = all + own.v[i];
    }
    if (__syncthreads_or(outliers::are_likely(peak) || is_nan(all))) {
        limit = outliers::limit_from(peak);
#pragma unroll
        for (complex& point : own.v)
            point = outliers::without(point, limit);
    }
    if (threadIdx.x == 0)
        static_cast<real*>(a.limits)[strip] = limit;
    own.transform(a.twiddles[0]);
    own.store(points_of(a, own.sequence, SIZE) + own.first);
}

extern "C" __global__ void __launch_bounds__(rows::THREADS, ROW_BLOCKS)
    multiply(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    // The last rows come first, since those are what `begin` has left in L2.
    rows own(gridDim.x - 1 - blockIdx.x);
    complex* points = points_of(a, own.sequence, WIDTH) + own.first;
    own.load(points);
    own.turn_below<HEIGHT>(a.turns);
    own.transform(a.twiddles[1]);
    const complex* gains = static_cast<const complex*>(a.table) +
                           opaque(own.sequence % HEIGHT * WIDTH + own.first);
#pragma unroll
    for (int i = 0; i < rows::POINTS; i++)
        own.v[i] = conjugate(own.v[i] * gains[i * rows::STRIDE]);
    __syncthreads();
    own.transform(a.twiddles[1]);
    own.turn_below<HEIGHT>(a.turns);
    own.store(points);
}

// Adds the products of the outliers that the strips of `begin` have left out.
__forceinline__ void add_outliers(const arguments& a, columns& own, const real* limits)
{
    complex results[POINTS]; // in local memory, so that the loops need no unrolling
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        results[i] = own.v[i];
#pragma unroll 1
    for (int half = 0; half < SEGMENTS; half++) {
        const segment s(a, own.sequence, half);
        const stream x = open_stream(a.input, s.index);
        const auto each_output = [&](auto visit) {
#pragma unroll 1
            for (int i = 0; i < POINTS; i++)
                s.with_output(own.first + i * columns::STRIDE, [&](long long n) {
                    visit(output_in(results[i], half), n, outliers::reach{});
                });
        };
#pragma unroll 1
        for (unsigned strip = 0; strip < columns::STRIPS; strip++) {
            const auto sample_at = [&](int i) {
                return s.sample_at(i / COLUMNS * WIDTH + strip * COLUMNS + i % COLUMNS);
            };
            if (limits[strip] > 0 &&
                !outliers::add_products(
                    a, x, limits[strip], HEIGHT * COLUMNS, sample_at, each_output))
                break;
        }
    }
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        own.v[i] = results[i];
}

extern "C" __global__ void __launch_bounds__(columns::THREADS, MIN_BLOCKS)
    end(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    columns own(blockIdx.x);
    const real* limits =
        static_cast<const real*>(a.limits) + own.sequence * columns::STRIPS;
    own.load(points_of(a, own.sequence, SIZE) + own.first);
    bool has_outliers = false;
    fft::share_out<columns::THREADS, 1, columns::STRIPS>(
        [&](unsigned, unsigned strip) { has_outliers |= limits[strip] > 0; });
    own.transform(a.twiddles[0]);
#pragma unroll
    for (complex& point : own.v)
        point = conjugate(point);
    if (__syncthreads_or(has_outliers))
        add_outliers(a, own, limits);
#pragma unroll
    for (int half = 0; half < SEGMENTS; half++) {
        const segment s(a, own.sequence, half);
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            s.with_output(own.first + i * columns::STRIDE, [&](long long n) {
                store(output_at(a, s.index, n - a.first),
                      output_in(own.v[i], half),
                      a.clipped);
            });
    }
}

// What both plans of the inverse share: a frame's points, and adding the results up.
//
// With the parts of each point swapped on the way in and out, a forward FFT is an inverse
// one. If halved, one side is first folded into half as many points, whose results
// are then pairs of samples.
#pragma once

#include "base/store.cuh"
#include "ops/istft/arguments.h"
#include "stream/input.cuh"

using arguments = gd_istft_arguments;

#if ONE_SIDED
using summed = real;
#else
using summed = complex;
#endif

constexpr int TAIL = NPERSEG > HOP ? NPERSEG - HOP : 0;
constexpr int DEPTH = divide_up(NPERSEG, HOP); // the most frames that reach a row

inline complex swapped(complex v) { return { v.y, v.x }; }

inline const raw* bins_of(const arguments& a, unsigned index, long long frame)
{
    const long long number =
        INTERLEAVE > 1 ? frame * INTERLEAVE + index : index * a.n_frames + frame;
    return static_cast<const raw*>(a.in) + number * BINS;
}

__forceinline__ complex point_of(const arguments& a, const raw* bins, unsigned k)
{
    // A real signal's first bin is real, and so is its last for an even length.
    const auto bin = [&](unsigned at) {
        const complex v = as_complex(to_real(from_input(bins + at)));
        return complex{ v.x, ONE_SIDED && k == 0 ? 0 : v.y };
    };
    if (!ONE_SIDED)
        return swapped(bin(k));
    if (!HALVED) {
        const complex v = bin(k < BINS ? k : NFFT - k);
        return swapped(k < BINS ? v : conjugate(v));
    }
    const complex own = bin(k), mirror = conjugate(bin(SIZE - k));
    const complex turn = from_table(static_cast<const complex*>(a.tables.turns) + k);
    return swapped(own + mirror - times_minus_j((own - mirror) * conjugate(turn)));
}

inline void take_sample(const complex* result, int n, real& to)
{
    to = reinterpret_cast<const real*>(result)[HALVED ? 1 - n % 2 : 1];
}
inline void take_sample(const complex* result, int, complex& to)
{
    to = swapped(*result);
}

// Adds what some frames give at `place`, which counts from the start of the first one.
// The oldest goes first, so that no cut changes the order. result(frame, k) points to a
// transform's result, and there are at most Most frames.
template <int Most, class Result>
__forceinline__ summed
add_frames(const arguments& a, summed sum, int place, int frames, Result result)
{
    constexpr int steps = DEPTH < Most ? DEPTH : Most;
    const int oldest = max(place / HOP - (DEPTH - 1), 0);
#pragma unroll 4
    for (int i = 0; i < steps; i++) {
        const int t = oldest + i, n = place - t * HOP;
        if (steps > 4 && t >= frames)
            break;
        if (t < frames && n >= 0 && n < NPERSEG) {
            summed v;
            take_sample(result(t, HALVED ? n / 2 : n), n, v);
            const real w = from_table(static_cast<const real*>(a.tables.window) + n);
            sum = multiply_add(w, v, sum);
        }
    }
    return sum;
}

// Near the ends of the stream, some of a row's frames are missing.
__noinline__ inline real
gain_near_end(const void* squares, int column, int nearest, int furthest)
{
    real cover = 0;
    for (int n = column + nearest * HOP; n <= column + furthest * HOP && n < NPERSEG;
         n += HOP)
        cover += from_table(static_cast<const real*>(squares) + n);
    return cover > real(GD_LEAST_COVER) ? 1 / cover : 1;
}

__forceinline__ void
put_sample(const arguments& a, unsigned index, long long row, int column, summed sum)
{
    if (!PLAIN_SUM && column < NPERSEG) {
        const long long back = row + a.earlier; // rows to the stream's first frame
        if (back >= DEPTH - 1 && a.n_frames > 0)
            sum = sum * from_table(static_cast<const real*>(a.gains) + column);
        else
            sum = sum * gain_near_end(a.squares,
                                      column,
                                      a.n_frames > 0 ? 0 : int(row) + 1,
                                      int(min(back, DEPTH - 1LL)));
    }
    const long long n = row * HOP + column;
    const long long at =
        INTERLEAVE > 1 ? n * INTERLEAVE + index : index * a.out_capacity + n;
    store(static_cast<stored*>(a.out) + at, sum, a.clipped);
}

inline summed* tail_of(void* tails, unsigned index)
{
    return static_cast<summed*>(tails) + (long long)index * TAIL;
}

// A thread finishes one sample of one stream's tail.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) flush(const arguments a)
{
    await_earlier_kernels();
    constexpr unsigned length = TAIL ? TAIL : 1;
    const unsigned thread = blockIdx.x * PLAIN_THREADS + threadIdx.x;
    const unsigned index = thread / length, place = thread % length;
    if (index < a.n_streams)
        put_sample(a, index, place / HOP, place % HOP, tail_of(a.tail, index)[place]);
}

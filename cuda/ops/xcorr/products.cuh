// What every kernel that multiplies spectra shares: the frames that a unit sums, an
// input's correction, and sums of conjugate products in registers.
#pragma once

#include "base/store.cuh"
#include "ops/xcorr/arguments.h"

using arguments = gd_xcorr_arguments;
using raw = INPUT_FORMAT;

constexpr int M = CHANNELS, WARP = 32, BASELINES = INPUTS * (INPUTS + 1) / 2;
constexpr int PRODUCTS = BASELINES * BINS;

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }
constexpr int baseline(int i, int j) { return i * INPUTS - i * (i + 1) / 2 + j; }
constexpr int signed_bin(int k) { return ONE_SIDED || 2 * k < M ? k : k - M; }

// tile.cuh makes complex spectra one residue after another, and they stay in that order
// until finish.cuh. So "bin" means a place in that order, but for these two.
constexpr int SORTED = ONE_SIDED ? 1 : RESIDUES;
constexpr unsigned true_bin(unsigned place)
{
    return SORTED > 1 ? place % (M / SORTED) * SORTED + place / (M / SORTED) : place;
}
constexpr unsigned place_of(unsigned k) { return k % SORTED * (M / SORTED) + k / SORTED; }

// A group's frames, counted from the start of the piece.
struct group {
    int first, end;

    group(const arguments& a, unsigned index)
        : first(index ? a.head + (index - 1) * a.averages : 0),
          end(min(a.head + index * a.averages, a.n_frames))
    {
    }
};

inline complex* partial_sums(const arguments& a, unsigned unit)
{
    return static_cast<complex*>(a.partials) + (long long)unit * PRODUCTS;
}

// Where a kernel leaves a unit's sums. One thread owns each, so the result does not
// depend on timing.
struct unit_sums {
    complex* first;
    bool is_held;

    unit_sums(const arguments& a, unsigned unit)
        : first(partial_sums(a, unit)), is_held(unit < a.held_units)
    {
    }

    __forceinline__ void leave(int baseline, unsigned k, complex sum) const
    {
        complex* place = first + k + baseline * BINS;
        if (is_held)
            add_in_memory(place, sum);
        else
            *place = sum;
    }
};

inline real real_of(gd_xcorr_real v)
{
    if constexpr (sizeof(real) == 8)
        return v.wide;
    else
        return v.narrow;
}

// Applies an input's gain, phase and fractional delay to bin k of a frame.
__forceinline__ complex corrected(complex v,
                                  const gd_xcorr_input& input,
                                  int frame,
                                  int k)
{
    const int frequency = signed_bin(true_bin(k));
    const unsigned long long turn = input.turn + frame * input.turn_step;
    const real fraction =
        fma(real(frame), real_of(input.fraction_step), real_of(input.fraction));
#ifdef IN_DOUBLE
    const complex factor =
        half_turns(fma(fraction * (2.0 / M), real(frequency), (long long)turn * 0x1p-63));
#else
    // The angle stays within 1.5 pi, where the hardware's sine is good to 1e-6.
    constexpr float two_pi = 6.283185307179586f;
    const float start = int(turn >> 32) * (two_pi / 0x1p32f);
    complex factor;
    __sincosf(fmaf(fraction * (two_pi / M), frequency, start), &factor.y, &factor.x);
#endif
    return v * (real_of(input.scale) * factor);
}

// sum + x conj(y)
__forceinline__ void add_product(real& re, real& im, complex x, complex y)
{
    re = fma(x.y, y.y, fma(x.x, y.x, re));
    im = fma(-x.x, y.y, fma(x.y, y.x, im));
}

// Every pair of N inputs, in N x N reals: real parts above the diagonal, imaginary
// below.
template <int N>
__forceinline__ void add_triangle(real (&sums)[N][N], const complex (&v)[N])
{
#pragma unroll
    for (int i = 0; i < N; i++) {
        sums[i][i] = fma(v[i].y, v[i].y, fma(v[i].x, v[i].x, sums[i][i]));
#pragma unroll
        for (int j = i + 1; j < N; j++)
            add_product(sums[i][j], sums[j][i], v[i], v[j]);
    }
}

// Calls visit(i, j, sum) for i <= j.
template <int N, class Visit>
__forceinline__ void visit_triangle(const real (&sums)[N][N], Visit visit)
{
#pragma unroll
    for (int i = 0; i < N; i++)
#pragma unroll
        for (int j = i; j < N; j++)
            visit(i, j, complex{ sums[i][j], i == j ? real(0) : sums[j][i] });
}

// Adds up the sums of Sharers threads, Width apart, and leaves them as bin k's. Every
// thread of the block must call this. It takes INPUTS values of shared memory for each.
template <int Width, int Sharers>
__forceinline__ void leave_shared_triangle(const unit_sums& out,
                                           unsigned k,
                                           const real (&sums)[INPUTS][INPUTS])
{
    if constexpr (Sharers == 1) {
        if (threadIdx.x < Width && k < BINS)
            visit_triangle(
                sums, [&](int i, int j, complex v) { out.leave(baseline(i, j), k, v); });
        return;
    }
    constexpr int threads = Width * Sharers;
    complex* shared = dynamic_shared_memory();
    const bool has_sums = threadIdx.x < threads && k < BINS;
    visit_triangle(sums, [&](int i, int j, complex v) {
        if (j == i)
            __syncthreads();
        if (has_sums)
            shared[j * threads + threadIdx.x] = v;
        if (j < INPUTS - 1)
            return;
        __syncthreads();
#pragma unroll 1
        for (int own = i + threadIdx.x / Width; has_sums && own < INPUTS;
             own += Sharers) {
            complex sum{};
#pragma unroll 8
            for (int s = 0; s < Sharers; s++)
                sum = sum + shared[own * threads + s * Width + threadIdx.x % Width];
            out.leave(baseline(i, own), k, sum);
        }
    });
}

inline double2 across_warp(double2 sum)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum = sum + double2{ __shfl_xor_sync(~0u, sum.x, distance),
                             __shfl_xor_sync(~0u, sum.y, distance) };
    return sum;
}

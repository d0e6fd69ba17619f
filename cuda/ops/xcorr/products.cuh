// What every kernel that multiplies spectra shares: the frames that a unit sums, an
// input's correction, and sums of conjugate products in registers.
#pragma once

#include "base/samples.cuh"
#include "ops/xcorr/arguments.h"

using arguments = gd_xcorr_arguments;
using raw = INPUT_FORMAT;

constexpr int M = CHANNELS, WARP = 32, BASELINES = INPUTS * (INPUTS + 1) / 2;
constexpr int PRODUCTS = BASELINES * BINS;

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }
constexpr int baseline(int i, int j) { return i * INPUTS - i * (i + 1) / 2 + j; }
constexpr int signed_bin(int k) { return ONE_SIDED || 2 * k < M ? k : k - M; }

// A group's frames, counted from the start of the piece.
struct group {
    int first, end;

    group(const arguments& a, unsigned index)
        : first(index ? a.head + (index - 1) * a.averages : 0),
          end(min(a.head + index * a.averages, a.n_frames))
    {
    }
};

inline float2* partial_sums(const arguments& a, unsigned unit)
{
    return static_cast<float2*>(a.partials) + (long long)unit * PRODUCTS;
}

// Applies an input's gain, phase and fractional delay to bin k of a frame. The angle
// stays within 1.5 pi, where the hardware's sine is good to 1e-6.
__forceinline__ float2 corrected(float2 v, const gd_xcorr_input& input, int frame, int k)
{
    constexpr float two_pi = 6.283185307179586f;
    const float turn =
        int((input.turn + frame * input.turn_step) >> 32) * (two_pi / 0x1p32f);
    const float fraction = fmaf(frame, input.fraction_step, input.fraction);
    float2 factor;
    __sincosf(fmaf(fraction * (two_pi / M), signed_bin(k), turn), &factor.y, &factor.x);
    return v * (input.scale * factor);
}

// sum + x conj(y)
__forceinline__ void add_product(float& re, float& im, float2 x, float2 y)
{
    re = fmaf(x.y, y.y, fmaf(x.x, y.x, re));
    im = fmaf(-x.x, y.y, fmaf(x.y, y.x, im));
}

// Every pair of N inputs, in N x N floats: real parts above the diagonal, imaginary
// below.
template <int N>
__forceinline__ void add_triangle(float (&sums)[N][N], const float2 (&v)[N])
{
#pragma unroll
    for (int i = 0; i < N; i++) {
        sums[i][i] = fmaf(v[i].y, v[i].y, fmaf(v[i].x, v[i].x, sums[i][i]));
#pragma unroll
        for (int j = i + 1; j < N; j++)
            add_product(sums[i][j], sums[j][i], v[i], v[j]);
    }
}

// Calls visit(i, j, sum) for i <= j.
template <int N, class Visit>
__forceinline__ void visit_triangle(const float (&sums)[N][N], Visit visit)
{
#pragma unroll
    for (int i = 0; i < N; i++)
#pragma unroll
        for (int j = i; j < N; j++)
            visit(i, j, float2{ sums[i][j], i == j ? 0.0f : sums[j][i] });
}

inline double2 across_warp(double2 sum)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum = sum + double2{ __shfl_xor_sync(~0u, sum.x, distance),
                             __shfl_xor_sync(~0u, sum.y, distance) };
    return sum;
}

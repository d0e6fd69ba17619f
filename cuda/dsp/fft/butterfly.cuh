// Small forward DFTs in registers: v[k] = sum_n v[n] exp(-j 2 pi k n / N), for any N.
// Every loop unrolls, so the roots become immediates and the trivial ones vanish.
#pragma once

#include "base/complex.cuh"

namespace fft {

// A program in float may still ask for its transforms in double.
#ifdef FFT_IN_DOUBLE
using point = double2;
#else
using point = complex;
#endif
using real = decltype(point::x);

template <int N>
struct roots {
    real cosine[N], sine[N];

    constexpr roots() : cosine{}, sine{}
    {
        for (int k = 0; k < N; k++) {
            // The Taylor series of exp(j x) on [-pi, pi].
            const double x = 6.283185307179586476925 * (2 * k > N ? k - N : k) / N;
            double re = 1, im = 0, term_re = 1, term_im = 0;
            for (int n = 1; n < 32; n++) {
                const double next_re = -term_im * x / n;
                term_im = term_re * x / n;
                term_re = next_re;
                re += term_re;
                im += term_im;
            }
            cosine[k] = real(re);
            sine[k] = real(im);
        }
    }
};

constexpr int first_factor(int n)
{
    if (n > 4 && n % 4 == 0)
        return 4;
    int p = 2;
    while (p < n && n % p != 0)
        p++;
    return p;
}

// v exp(-j 2 pi k / N), for a k known at compile time.
template <int N>
__forceinline__ point turn(point v, int k)
{
    constexpr roots<N> w;
    if (k == 0)
        return v;
    if (4 * k == N)
        return times_minus_j(v);
    if (2 * k == N)
        return { -v.x, -v.y };
    if (8 * k == N)
        return w.cosine[k] * point{ v.x + v.y, v.y - v.x };
    if (8 * k == 3 * N)
        return w.sine[k] * point{ v.y - v.x, -v.x - v.y };
    return v * point{ w.cosine[k], -w.sine[k] };
}

// Pairs n with N - n and k with N - k, which leaves a quarter of the products.
template <int N>
__forceinline__ void odd_dft(point (&v)[N])
{
    constexpr roots<N> w;
    constexpr int half = N / 2;
    const point first = v[0];
    point sums[half], differences[half];
#pragma unroll
    for (int n = 0; n < half; n++) {
        sums[n] = v[n + 1] + v[N - 1 - n];
        differences[n] = v[n + 1] - v[N - 1 - n];
        v[0] = v[0] + sums[n];
    }
#pragma unroll
    for (int k = 1; k <= half; k++) {
        point even = multiply_add(w.cosine[k], sums[0], first);
        point odd = w.sine[k] * differences[0];
#pragma unroll
        for (int n = 1; n < half; n++) {
            even = multiply_add(w.cosine[k * (n + 1) % N], sums[n], even);
            odd = multiply_add(w.sine[k * (n + 1) % N], differences[n], odd);
        }
        v[k] = even + times_minus_j(odd);
        v[N - k] = even - times_minus_j(odd);
    }
}

template <int N>
__forceinline__ void dft(point (&v)[N])
{
    constexpr int A = first_factor(N), B = N / A;
    if constexpr (N == 2) {
        const point difference = v[0] - v[1];
        v[0] = v[0] + v[1];
        v[1] = difference;
    } else if constexpr (A == N) {
        odd_dft(v);
    } else if constexpr (N > 1) {
        point rows[A][B];
#pragma unroll
        for (int b = 0; b < B; b++) {
            point column[A];
#pragma unroll
            for (int a = 0; a < A; a++)
                column[a] = v[a * B + b];
            dft(column);
#pragma unroll
            for (int a = 0; a < A; a++)
                rows[a][b] = turn<N>(column[a], a * b);
        }
#pragma unroll
        for (int a = 0; a < A; a++) {
            dft(rows[a]);
#pragma unroll
            for (int b = 0; b < B; b++)
                v[a + A * b] = rows[a][b];
        }
    }
}

// The DFT of `half` and as many zeros.
template <int N>
__forceinline__ void padded_dft(const point (&half)[N], point (&v)[2 * N])
{
    point even[N], odd[N];
#pragma unroll
    for (int n = 0; n < N; n++) {
        even[n] = half[n];
        odd[n] = turn<2 * N>(half[n], n);
    }
    dft(even);
    dft(odd);
#pragma unroll
    for (int k = 0; k < N; k++) {
        v[2 * k] = even[k];
        v[2 * k + 1] = odd[k];
    }
}

} // namespace fft

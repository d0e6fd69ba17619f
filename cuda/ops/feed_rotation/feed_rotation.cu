// Feed rotation. Both jobs are bound by memory, and neighbouring threads write
// neighbouring values.
#include "base/store.cuh"
#include "ops/feed_rotation/arguments.h"

extern "C" __global__ void __launch_bounds__(gd_feed_threads)
    rotate(const gd_feed_arguments a)
{
    await_earlier_kernels();
    const auto place = [](int own) {
        return (blockIdx.x * (unsigned long long)gd_feed_own_samples + own) *
                   gd_feed_threads +
               threadIdx.x;
    };
    complex v[gd_feed_own_samples][2];
#pragma unroll
    for (int own = 0; own < gd_feed_own_samples; own++)
        for (int i = 0; i < 2; i++)
            v[own][i] = as_complex(to_real(
                static_cast<const INPUT_FORMAT*>(a.in[i])[min(place(own), a.n - 1)]));
#pragma unroll
    for (int own = 0; own < gd_feed_own_samples; own++) {
        const unsigned long long n = place(own);
        if (n >= a.n)
            break;
        const complex w = fixed_turns(a.turn + n * a.turn_step), x = v[own][0],
                      y = v[own][1];
        store(static_cast<stored*>(a.out[0]) + n,
              a.is_circular ? x * conjugate(w) : w.x * x + w.y * y,
              a.clipped);
        store(static_cast<stored*>(a.out[1]) + n,
              a.is_circular ? y * w : w.x * y - w.y * x,
              a.clipped);
    }
}

// A thread owns one element of one matrix.
template <class Real, class Complex>
__forceinline__ void make_element(const gd_feed_arguments& a)
{
    const unsigned long long index =
        blockIdx.x * (unsigned long long)gd_feed_threads + threadIdx.x;
    if (index / 4 >= a.n)
        return;
    const Real angle = static_cast<const Real*>(a.in[0])[index / 4];
    const Real cosine = cos(angle), sine = sin(angle);
    const bool is_first_row = index % 4 < 2, is_diagonal = index % 4 % 3 == 0;
    const Complex linear{ is_diagonal ? cosine : is_first_row ? sine : -sine, 0 };
    const Complex circular =
        is_diagonal ? Complex{ cosine, is_first_row ? -sine : sine } : Complex{};
    static_cast<Complex*>(a.out[0])[index] = a.is_circular ? circular : linear;
}

extern "C" __global__ void __launch_bounds__(gd_feed_threads)
    matrices(const gd_feed_arguments a)
{
    await_earlier_kernels();
    a.in_double ? make_element<double, double2>(a) : make_element<float, float2>(a);
}

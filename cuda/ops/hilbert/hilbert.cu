// What goes before, between and after cuFFT's two transforms (arguments.h has the
// method). One program serves both precisions and every size.
#include "base/hardware.cuh"
#include "ops/hilbert/arguments.h"

using arguments = gd_hilbert_arguments;

// For each of a thread's items in a table, calls put(row, column, get(row, column)). All
// the gets come first.
template <class Get, class Put>
__forceinline__ void each_item(unsigned rows, unsigned columns, Get get, Put put)
{
    const unsigned first =
        blockIdx.x * (gd_hilbert_threads * gd_hilbert_items) + threadIdx.x;
    decltype(get(0, 0)) values[gd_hilbert_items];
#pragma unroll
    for (int i = 0; i < gd_hilbert_items; i++)
        if (const unsigned item = first + i * gd_hilbert_threads; item / columns < rows)
            values[i] = get(item / columns, item % columns);
#pragma unroll
    for (int i = 0; i < gd_hilbert_items; i++)
        if (const unsigned item = first + i * gd_hilbert_threads; item / columns < rows)
            put(item / columns, item % columns, values[i]);
}

template <class Real, class Complex>
struct steps {
    const arguments& a;

    bool is_packed() const { return a.size < a.length; }
    Complex* points(unsigned row) const
    {
        return static_cast<Complex*>(a.points) + row * a.size;
    }
    Real x(unsigned row, unsigned n) const
    {
        return n < a.n_in ? from_input(static_cast<const Real*>(a.x) + row * a.n_in + n)
                          : 0;
    }

    __forceinline__ void pack() const
    {
        each_item(
            a.rows,
            a.size,
            [&](unsigned row, unsigned n) {
                return is_packed() ? Complex{ x(row, 2 * n), x(row, 2 * n + 1) }
                                   : Complex{ x(row, n), 0 };
            },
            [&](unsigned row, unsigned n, Complex v) { points(row)[n] = v; });
    }

    // An item is a bin and its mirror image.
    __forceinline__ void turn() const
    {
        struct both {
            Complex bin, mirror;
        };
        const Real scale = Real(1) / a.size;
        each_item(
            a.rows,
            a.size / 2 + 1,
            [&](unsigned row, unsigned k) {
                return k ? both{ points(row)[k], points(row)[a.size - k] } : both{};
            },
            [&](unsigned row, unsigned k, both z) {
                // For a length that is odd, this gives -j Z[k] and j Z[-k].
                const Complex w =
                    scale * (is_packed() ? half_turns(k * scale) : Complex{ 0, -1 });
                const Real mirror_sine = is_packed() ? w.y : -w.y;
                points(row)[k] = w.y * times_minus_j(conjugate(z.bin)) + w.x * z.mirror;
                if (k && 2 * k < a.size)
                    points(row)[a.size - k] =
                        mirror_sine * times_minus_j(conjugate(z.mirror)) - w.x * z.bin;
            });
    }

    __forceinline__ void join() const
    {
        each_item(
            a.rows,
            a.length,
            [&](unsigned row, unsigned n) {
                const Real y = from_input(reinterpret_cast<const Real*>(points(row)) +
                                          (is_packed() ? n : 2 * n));
                return Complex{ x(row, n), is_packed() && n % 2 ? -y : y };
            },
            [&](unsigned row, unsigned n, Complex v) {
                static_cast<Complex*>(a.out)[row * a.length + n] = v;
            });
    }
};

extern "C" __global__ void __launch_bounds__(gd_hilbert_threads)
    pack(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    a.in_double ? steps<double, double2>{ a }.pack() : steps<float, float2>{ a }.pack();
}

extern "C" __global__ void __launch_bounds__(gd_hilbert_threads)
    turn(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    a.in_double ? steps<double, double2>{ a }.turn() : steps<float, float2>{ a }.turn();
}

extern "C" __global__ void __launch_bounds__(gd_hilbert_threads)
    join(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    a.in_double ? steps<double, double2>{ a }.join() : steps<float, float2>{ a }.join();
}

// The columns of a table whose rows have SPAN points (arguments.h has the method).
//
//     begin     reads the input, chirps and pads it, and goes on as `descend`
//     descend   transforms the columns, and turns them by the twiddles before the rows
//     ascend    the same twiddles and transforms, in the opposite order
//     end       goes back as `ascend`, and chirps and writes the points that are wanted
//
// A block owns COLUMNS neighbouring columns. A short column stays in one thread's
// registers. The padding is never read or written, so `begin` and `end` move half as much
// on their outer side as on their inner one.
#include "base/hardware.cuh"
#include "dsp/fft/block.cuh"
#include "dsp/fft/chirp/arguments.h"

using arguments = gd_chirp_arguments;
using layout = COLUMN_LAYOUT;
using strip_fft = fft::block<layout, COLUMNS, COLUMN_THREADS>;

constexpr unsigned HEIGHT = layout::size, LENGTH = HEIGHT * SPAN, STRIPS = SPAN / COLUMNS;
// From each of a thread's points to the next, before the transform and after it.
constexpr unsigned STEP_IN = strip_fft::input_step * SPAN,
                   STEP_OUT = strip_fft::bin_step * SPAN;

class strip
{
    const arguments& a;
    unsigned column;
    long long start; // of the transform, in the input and the output
    complex* table;

public:
    __forceinline__ explicit strip(const arguments& given) : a(given)
    {
        const gd_chirp_job job = gd_chirp_job_of(&a, blockIdx.x);
        column = job.part % STRIPS * COLUMNS + threadIdx.x % COLUMNS;
        start = (long long)job.transform * a.size;
        table = static_cast<complex*>(a.work) + (long long)job.transform * a.length +
                job.part / STRIPS * LENGTH;
    }

    // give(row, points) and take(row, bins) get the row of their first point.
    template <class Give, class Take>
    __forceinline__ void transform(Give give, Take take) const
    {
        if constexpr (layout::passes == 1) {
            complex v[HEIGHT];
            give(0, v);
            fft::dft(v);
            take(0, v);
        } else {
            strip_fft{ dynamic_shared_memory(), static_cast<const complex*>(a.twiddles) }
                .template from_into<true, true>(
                    [&](unsigned, unsigned row, auto& v) { give(row, v); },
                    [&](unsigned, unsigned row, const auto& bins) {
                        complex v[strip_fft::last_radix];
#pragma unroll
                        for (int i = 0; i < strip_fft::last_radix; i++)
                            v[i] = bins[i];
                        take(row, v);
                    });
        }
    }

    // Row r needs exp(-j 2 pi r column / LENGTH). The part for the first point's row is
    // computed, and the rest comes from a table.
    template <int Count>
    __forceinline__ void turn(unsigned row, complex (&v)[Count]) const
    {
        if constexpr (Count < HEIGHT) {
            const complex first = half_turns(row * column * real(-2.0 / LENGTH));
#pragma unroll
            for (int i = 0; i < Count; i++)
                v[i] = v[i] * first;
        }
        strip_fft::apply_twiddles<SPAN>(v, static_cast<const complex*>(a.turns) + column);
    }

    template <int Count>
    __forceinline__ void load(unsigned row, complex (&v)[Count]) const
    {
        const complex* from = table + (row * SPAN + column);
#pragma unroll
        for (int i = 0; i < Count; i++)
            v[i] = from[i * STEP_IN];
    }

    template <int Count>
    __forceinline__ void store(unsigned row, const complex (&v)[Count]) const
    {
        complex* to = table + (row * SPAN + column);
#pragma unroll
        for (int i = 0; i < Count; i++)
            to[i * STEP_OUT] = v[i];
    }

    template <int Count>
    __forceinline__ void read_input(unsigned row, complex (&v)[Count]) const
    {
        const unsigned m = row * SPAN + column;
        const complex* in = static_cast<const complex*>(a.in) + start + m;
        const complex* chirp = static_cast<const complex*>(a.chirp) + m;
        complex factors[Count];
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const bool is_inside = 2 * i < Count && m + i * STEP_IN < a.size;
            v[i] = is_inside ? from_input(in + i * STEP_IN) : complex{};
            factors[i] = is_inside ? from_input(chirp + i * STEP_IN) : complex{};
        }
#pragma unroll
        for (int i = 0; 2 * i < Count; i++)
            v[i] = v[i] * factors[i];
    }

    template <int Count>
    __forceinline__ void write_output(unsigned row, const complex (&v)[Count]) const
    {
        const unsigned m = row * SPAN + column;
        complex* out = static_cast<complex*>(a.out) + start + m;
        const complex* chirp = static_cast<const complex*>(a.chirp) + m;
        complex factors[Count];
#pragma unroll
        for (int i = 0; 2 * i < Count; i++)
            factors[i] =
                m + i * STEP_OUT < a.size ? from_input(chirp + i * STEP_OUT) : complex{};
#pragma unroll
        for (int i = 0; 2 * i < Count; i++)
            if (m + i * STEP_OUT < a.size)
                out[i * STEP_OUT] = conjugate(v[i]) * factors[i];
    }
};

extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, MIN_BLOCKS)
    descend(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const strip s(a);
    s.transform([&](unsigned row, auto& v) { s.load(row, v); },
                [&](unsigned row, auto& v) { s.turn(row, v), s.store(row, v); });
}

#if IS_OUTERMOST
extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, MIN_BLOCKS)
    begin(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const strip s(a);
    s.transform([&](unsigned row, auto& v) { s.read_input(row, v); },
                [&](unsigned row, auto& v) { s.turn(row, v), s.store(row, v); });
}

extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, MIN_BLOCKS)
    end(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const strip s(a);
    s.transform([&](unsigned row, auto& v) { s.load(row, v), s.turn(row, v); },
                [&](unsigned row, auto& v) { s.write_output(row, v); });
}
#else
extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, MIN_BLOCKS)
    ascend(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const strip s(a);
    s.transform([&](unsigned row, auto& v) { s.load(row, v), s.turn(row, v); },
                [&](unsigned row, auto& v) { s.store(row, v); });
}
#endif

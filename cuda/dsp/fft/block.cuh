// Forward FFTs in shared memory, by all the threads of a block.
//
// The size is a product of radices R0 R1 ..., and a point's address is the sum of its
// digits times their strides. An input index has digit 0 most significant, and an output
// index has it least significant. Pass i turns digit i from the one kind to the other, in
// place, so a butterfly touches no other's points and a pass needs no barrier inside it.
// One thread owns one butterfly at a time. The strides are padded against bank conflicts
// by dsp/fft/layout.c. Each pass reads and writes each point once.
#pragma once

#include "dsp/fft/butterfly.cuh"

namespace fft {

// Digits are pairs of radix and stride.
template <int Size, int Pitch, int... Digits>
struct layout {
    static constexpr int size = Size, pitch = Pitch, passes = sizeof...(Digits) / 2;

    static constexpr int entry(int i)
    {
        constexpr int digits[] = { Digits... };
        return digits[i];
    }
    static constexpr int radix(int pass) { return entry(2 * pass); }
    static constexpr int stride(int pass) { return entry(2 * pass + 1); }

    // The product of the radices of the passes before this one.
    static constexpr int done(int pass)
    {
        return pass ? done(pass - 1) * radix(pass - 1) : 1;
    }
    // Butterflies of this pass that differ in their twiddles.
    static constexpr int span(int pass) { return size / done(pass + 1); }

    // A pass's twiddles are [slot][span], a slot for each power 1, 2, 3, 4, 8, 12 ...
    static constexpr int slot(int power) { return power < 4 ? power - 1 : 2 + power / 4; }
    static constexpr int twiddles_before(int pass)
    {
        return pass ? twiddles_before(pass - 1) +
                          (slot(radix(pass - 1) - 1) + 1) * span(pass - 1)
                    : 0;
    }
    static constexpr int twiddle_count = twiddles_before(passes - 1);

    // The address of input n. Its digits before digit First must be 0.
    template <int First = 0, int Digit = passes - 1>
    static __forceinline__ unsigned input(unsigned n)
    {
        constexpr unsigned r = radix(Digit), s = stride(Digit);
        if constexpr (Digit <= First)
            return n * s;
        else
            return n % r * s + input<First, Digit - 1>(n / r);
    }

    // The address of output k. Its digits after digit Last must be 0.
    template <int Last = passes - 1, int Digit = 0>
    static __forceinline__ unsigned output(unsigned k)
    {
        constexpr unsigned r = radix(Digit), s = stride(Digit);
        if constexpr (Digit >= Last)
            return k * s;
        else
            return k % r * s + output<Last, Digit + 1>(k / r);
    }
};

// Calls visit(row, column) over a table, with neighbouring threads on neighbouring
// columns.
template <unsigned Threads, unsigned Rows, unsigned Columns, class Visit>
__forceinline__ void share_out(Visit visit)
{
    constexpr unsigned count = Rows * Columns;
    constexpr int unroll = count <= 32 * Threads ? 32 : 4;
#pragma unroll unroll
    for (unsigned first = 0; first < count; first += Threads) {
        const unsigned i = first + threadIdx.x;
        if (first + Threads > count && i >= count)
            break;
        // Here a thread always has the same column. Saying so lets the compiler move work
        // that depends only on the column out of the loop.
        if constexpr (Threads % Columns == 0)
            visit(first / Columns + threadIdx.x / Columns, threadIdx.x % Columns);
        else
            visit(i / Columns, i % Columns);
    }
}

// Count transforms, Layout::pitch apart.
template <class Layout, int Count, int Threads>
struct block {
    point* data;
    const point* twiddles;

    // The caller puts a barrier before either of these. Neither ends with one.

    // Leaves bin k of a transform at Layout::output(k).
    __forceinline__ void in_place() const
    {
        all_but_last<0>();
        pass_in_place<Layout::passes - 1>();
    }

    // Transforms, and hands the results to take(transform, k, bins) without storing them.
    // bins[i] is bin k + i * bin_step.
    static constexpr int last_radix = Layout::radix(Layout::passes - 1);
    static constexpr int bin_step = Layout::size / last_radix;

    template <int FirstPass = 0, bool Across = false, class Take>
    __forceinline__ void into(Take take) const
    {
        all_but_last<FirstPass>();
        pass<Layout::passes - 1, Across>(
            [&](unsigned t, unsigned k, point*, const auto& v) { take(t, k, v); });
    }

    // As into, but the input comes from give(transform, j, points), which sets points[i]
    // to input j + i * input_step. That saves a trip through shared memory, and needs two
    // passes or more. Neighbouring threads are asked for neighbouring j, or with Across,
    // for the same j of neighbouring transforms. TakeAcross does the same for the k that
    // take gets.
    static constexpr int first_radix = Layout::radix(0);
    static constexpr int input_step = Layout::size / first_radix;

    template <bool Across, bool TakeAcross = false, class Give, class Take>
    __forceinline__ void from_into(Give give, Take take) const
    {
        each_butterfly<input_step, Across>([&](unsigned t, unsigned j) {
            point v[first_radix];
            give(t, j, v);
            dft(v);
            apply_twiddles<input_step>(v, twiddles + j);
            point* points = data + t * Layout::pitch + Layout::template input<1>(j);
#pragma unroll
            for (int i = 0; i < first_radix; i++)
                points[i * Layout::stride(0)] = v[i];
        });
        __syncthreads();
        into<1, TakeAcross>(take);
    }

    // Loads 6 of radix 16's 15 twiddles and multiplies for the rest: the table is small
    // enough to stay on chip, and arithmetic is in better supply than loads.
    template <int Span, int Radix>
    static __forceinline__ void apply_twiddles(point (&v)[Radix], const point* table)
    {
        point fine[4], coarse;
#pragma unroll
        for (int i = 1; i < Radix; i++) {
            if (i < 4)
                v[i] = v[i] * (fine[i % 4] = table[Layout::slot(i) * Span]);
            else if (i % 4 == 0)
                v[i] = v[i] * (coarse = table[Layout::slot(i) * Span]);
            else
                v[i] = v[i] * (coarse * fine[i % 4]);
        }
    }

private:
    template <unsigned Butterflies, bool Across, class Visit>
    static __forceinline__ void each_butterfly(Visit visit)
    {
        if constexpr (Across)
            share_out<Threads, Butterflies, Count>(
                [&](unsigned butterfly, unsigned t) { visit(t, butterfly); });
        else
            share_out<Threads, Count, Butterflies>(visit);
    }

    template <int Pass, bool Across = false, class Finish>
    __forceinline__ void pass(Finish finish) const
    {
        constexpr int radix = Layout::radix(Pass), stride = Layout::stride(Pass);
        constexpr unsigned done = Layout::done(Pass), span = Layout::span(Pass);
        constexpr int table = Layout::twiddles_before(Pass);
        each_butterfly<done * span, Across>([&](unsigned t, unsigned butterfly) {
            const unsigned k = butterfly % done, j = butterfly / done;
            point* points = data + t * Layout::pitch +
                            Layout::template output<Pass - 1>(k) +
                            Layout::template input<Pass + 1>(j);
            point v[radix];
#pragma unroll
            for (int i = 0; i < radix; i++)
                v[i] = points[i * stride];
            dft(v);
            if constexpr (span > 1)
                apply_twiddles<span>(v, twiddles + table + j);
            finish(t, k, points, v);
        });
    }

    template <int Pass>
    __forceinline__ void pass_in_place() const
    {
        pass<Pass>([](unsigned, unsigned, point* points, const auto& v) {
            constexpr int radix = Layout::radix(Pass), stride = Layout::stride(Pass);
#pragma unroll
            for (int i = 0; i < radix; i++)
                points[i * stride] = v[i];
        });
    }

    template <int Pass>
    __forceinline__ void all_but_last() const
    {
        if constexpr (Pass < Layout::passes - 1) {
            pass_in_place<Pass>();
            __syncthreads();
            all_but_last<Pass + 1>();
        }
    }
};

// Two real signals a and b can share one transform, as a + j b. These recover bin k of
// each from that transform's bins k and -k.
inline point first_of_pair(point bin, point mirror)
{
    return real(0.5) * point{ bin.x + mirror.x, bin.y - mirror.y };
}

inline point second_of_pair(point bin, point mirror)
{
    return real(0.5) * point{ bin.y + mirror.y, mirror.x - bin.x };
}

} // namespace fft

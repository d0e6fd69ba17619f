// Forward FFTs in shared memory, by all the threads of a block.
//
// The size is a product of radices R0 R1 ..., and a point's address is the sum of its
// digits times their strides. An input index has digit 0 most significant, and an output
// index has it least significant. Pass i turns digit i from the one kind to the other, in
// place, so a butterfly touches no other's points and a pass needs no barrier inside it.
// One thread owns one butterfly at a time. The strides are padded against bank conflicts
// by dsp/fft/layout.c. Each pass reads and writes each point once.
//
// A size with a large prime factor has a bluestein_layout, and a block of its own with
// the same calls.
#pragma once

#include "dsp/fft/butterfly.cuh"

namespace fft {

// Digits are pairs of radix and stride.
template <int Size, int Pitch, int... Digits>
struct layout {
    static constexpr int size = Size, pitch = Pitch, passes = sizeof...(Digits) / 2;
    static constexpr bool is_padded = false;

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
// columns. Without Unrolled, a long visit is compiled only once.
template <unsigned Threads,
          unsigned Rows,
          unsigned Columns,
          bool Unrolled = true,
          class Visit>
__forceinline__ void share_out(Visit visit)
{
    constexpr unsigned count = Rows * Columns;
    constexpr int unroll = !Unrolled ? 1 : count <= 32 * Threads ? 32 : 4;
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

    // Whether points[i] is an input, and bins[i] a bin. With Bluestein's method the last
    // of each may lie past the end.
    static constexpr bool has_input(unsigned, int) { return true; }
    static constexpr bool has_bin(unsigned, int) { return true; }

    // In shared memory, from one of take's bins to the next.
    static constexpr int bin_stride = Layout::stride(Layout::passes - 1);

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

// Bluestein's method, for any Size. With the chirp c[n] = exp(-j pi n^2 / Size),
//
//     X[k] = c[k] sum_n (x[n] c[n]) conj(c[k - n])
//
// That convolution is a transform of the Padded layout, whose size is at least 2 Size, a
// product with the spectrum of conj(c), and a transform back. Inputs and outputs both lie
// where Padded has its inputs.
template <int Size, class Padded>
struct bluestein_layout {
    static constexpr int size = Size, pitch = Padded::pitch;
    static constexpr int passes = 2 * Padded::passes - 1;
    static constexpr bool is_padded = true;

    // The table has Padded's twiddles, the chirp, and half of the spectrum, which is
    // symmetric.
    static constexpr int chirp = Padded::twiddle_count;
    static constexpr int spectrum = chirp + Padded::size / 2;
    static constexpr int twiddle_count = spectrum + Padded::size / 2 + 1;

    static __forceinline__ unsigned input(unsigned n) { return Padded::input(n); }
    static __forceinline__ unsigned output(unsigned k) { return Padded::input(k); }
};

// The way back takes the same passes in reverse order, on the conjugates, so nothing is
// reordered. The last pass there, the product and the first pass back are one, in
// registers. The padding is never stored: it is the second half of each of the first
// pass's butterflies, whose radix is even.
template <int Size, class Padded, int Count, int Threads>
struct block<bluestein_layout<Size, Padded>, Count, Threads> {
    point* data;
    const point* twiddles;

    static constexpr int input_step = Padded::span(0), bin_step = input_step;
    static constexpr int first_radix = (Size + input_step - 1) / input_step;
    static constexpr int last_radix = first_radix, bin_stride = Padded::stride(0);

    static constexpr bool has_input(unsigned j, int i)
    {
        return (i + 1) * input_step <= Size || j + i * input_step < Size;
    }
    static constexpr bool has_bin(unsigned k, int i) { return has_input(k, i); }

    __forceinline__ void in_place() const
    {
        into([&](unsigned t, unsigned k, const auto& bins) {
#pragma unroll
            for (int i = 0; i < last_radix; i++)
                column(t, k)[i * bin_stride] = bins[i];
        });
    }

    template <int FirstPass = 0, bool Across = false, class Take>
    __forceinline__ void into(Take take) const
    {
        static_assert(FirstPass == 0);
        from_into<false, Across>(
            [&](unsigned t, unsigned j, auto& points) {
#pragma unroll
                for (int i = 0; i < first_radix; i++)
                    points[i] = column(t, j)[i * Padded::stride(0)];
            },
            take);
    }

    template <bool Across, bool TakeAcross = false, class Give, class Take>
    __forceinline__ void from_into(Give give, Take take) const
    {
        each_column<Across, false>([&](unsigned t, unsigned j) {
            point given[first_radix], half[radix / 2] = {}, v[radix];
            give(t, j, given);
#pragma unroll
            for (int i = 0; i < first_radix; i++)
                if (has_input(j, i))
                    half[i] = given[i] * chirp(j, i);
            padded_dft(half, v);
            apply_twiddles<input_step>(v, twiddles + j);
#pragma unroll
            for (int i = 0; i < radix; i++)
                column(t, j)[i * Padded::stride(0)] = v[i];
        });
        __syncthreads();
        there_and_back<1>();
        each_column<TakeAcross, true>([&](unsigned t, unsigned k) {
            point v[radix], bins[last_radix];
#pragma unroll
            for (int i = 0; i < radix; i++)
                v[i] = column(t, k)[i * Padded::stride(0)];
            apply_twiddles<bin_step>(v, twiddles + k);
            dft(v);
#pragma unroll
            for (int i = 0; i < last_radix; i++)
                bins[i] = conjugate(v[i]) * chirp(k, i);
            take(t, k, bins);
        });
    }

    template <int Span, int Radix>
    static __forceinline__ void apply_twiddles(point (&v)[Radix], const point* table)
    {
        block<Padded, Count, Threads>::template apply_twiddles<Span>(v, table);
    }

private:
    using layout = bluestein_layout<Size, Padded>;
    static constexpr int radix = Padded::radix(0);

    __forceinline__ point* column(unsigned t, unsigned j) const
    {
        return data + t * layout::pitch + Padded::template input<1>(j);
    }

    __forceinline__ point chirp(unsigned j, int i) const
    {
        return (twiddles + j)[layout::chirp + i * input_step];
    }

    // Calls visit(transform, j) for each butterfly of the first pass.
    template <bool Across, bool Unrolled, class Visit>
    static __forceinline__ void each_column(Visit visit)
    {
        if constexpr (Across)
            share_out<Threads, input_step, Count, Unrolled>(
                [&](unsigned j, unsigned t) { visit(t, j); });
        else
            share_out<Threads, Count, input_step, Unrolled>(visit);
    }

    // Calls change(k, j, v) on each butterfly of a later pass, and ends with a barrier.
    // A butterfly has the digits of output k before this pass's, and those of input j
    // after it.
    template <int Pass, class Change>
    __forceinline__ void pass(Change change) const
    {
        constexpr int radix = Padded::radix(Pass), stride = Padded::stride(Pass);
        constexpr unsigned done = Padded::done(Pass), span = Padded::span(Pass);
        share_out<Threads, Count * done, span, false>([&](unsigned row, unsigned j) {
            const unsigned t = Count > 1 ? row / done : 0, k = row - t * done;
            point* points = data + t * layout::pitch +
                            Padded::template output<Pass - 1>(k) +
                            (span > 1 ? Padded::template input<Pass + 1>(j) : 0);
            point v[radix];
#pragma unroll
            for (int i = 0; i < radix; i++)
                v[i] = points[i * stride];
            change(k, j, v);
#pragma unroll
            for (int i = 0; i < radix; i++)
                points[i * stride] = v[i];
        });
        __syncthreads();
    }

    // The passes from this one to the last, and back to this one.
    template <int Pass>
    __forceinline__ void there_and_back() const
    {
        constexpr int radix = Padded::radix(Pass);
        constexpr int done = Padded::done(Pass), span = Padded::span(Pass);
        if constexpr (Pass < Padded::passes - 1) {
            constexpr int table = Padded::twiddles_before(Pass);
            pass<Pass>([&](unsigned, unsigned j, point(&v)[radix]) {
                dft(v);
                apply_twiddles<span>(v, twiddles + table + j);
            });
            there_and_back<Pass + 1>();
            pass<Pass>([&](unsigned, unsigned j, point(&v)[radix]) {
                apply_twiddles<span>(v, twiddles + table + j);
                dft(v);
            });
        } else {
            const point* spectrum = twiddles + layout::spectrum;
            pass<Pass>([&](unsigned k, unsigned, point(&v)[radix]) {
                dft(v);
#pragma unroll
                for (int i = 0; i < radix; i++)
                    v[i] = conjugate(v[i] * (2 * i < radix
                                                 ? (spectrum + k)[i * done]
                                                 : (spectrum - k)[(radix - i) * done]));
                dft(v);
            });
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

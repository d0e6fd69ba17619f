// One column of a polyphase filter, for Run outputs whose windows are Hop samples apart,
// while samples and taps lie in rows of Row. With x the column's samples, output i is
//
//     sum_r g[column + r Row - i Hop] x[r]
//
// over the Taps rows r at which g has a tap. So one window of x, in registers, serves all
// the outputs whatever the hop, and outputs a whole number of rows apart share their
// taps.
#pragma once

#include "dsp/long_sum.cuh"

template <int Row, int Hop, int Run, int Taps, int Chunk>
struct uneven_fold {
    // The rows of x that the run reads, for so many taps of each output.
    static constexpr int rows(int taps)
    {
        return rows_after(Run - 1) + (columns_after(Run - 1) > 0) + taps;
    }

    // load(step, window) fills an array from x[step] on. tap_at(step, offset) is
    // g[column + step Row + offset], where the offset is known at compile time. A long
    // filter is taken Chunk rows at a time.
    template <class Sample, class Load, class TapAt, class Sum>
    static __forceinline__ void run(int column, Load load, TapAt tap_at, Sum (&out)[Run])
    {
        constexpr int last = (Taps - 1) / Chunk * Chunk;
        // One long sum would lose accuracy, so there each chunk has its own.
        constexpr int kept_apart = Taps > 128 ? Run : 0;
        long_sum<Sum, Taps / 4> earlier[Run];
#pragma unroll
        for (int i = 0; i < Run; i++)
            out[i] = {};
#pragma unroll 1
        for (int step = 0; step < last; step += Chunk) {
            Sample window[rows_after(Run - 1) + Chunk];
            load(step, window);
            add<Chunk, false>(column, step, window, tap_at, out);
#pragma unroll
            for (int i = 0; i < kept_apart; i++) {
                earlier[i].add(out[i]);
                out[i] = {};
            }
        }
        Sample window[rows(Taps - last)];
        load(last, window);
        add<Taps - last, true>(column, last, window, tap_at, out);
#pragma unroll
        for (int i = 0; i < kept_apart; i++)
            out[i] = out[i] + earlier[i].total;
    }

private:
    // How far an output's window starts after the first one's.
    static constexpr int rows_after(int i) { return (long long)i * Hop / Row; }
    static constexpr int columns_after(int i) { return (long long)i * Hop % Row; }

    static constexpr int period()
    {
        int outputs = 1;
        while (outputs < Run && columns_after(outputs) > 0)
            outputs++;
        return outputs;
    }

    // Adds the products of Steps rows, from row `step` of each window on. A column left
    // of where a window starts is "late": it skips the first row, and takes one more
    // after the last. To skip is not to multiply by 0, which would spread a NaN.
    template <int Steps, bool IsLast, class Sample, class TapAt, class Sum>
    static __forceinline__ void
    add(int column, int step, const Sample* window, TapAt tap_at, Sum (&out)[Run])
    {
        using tap = decltype(tap_at(0, 0));
        constexpr int phases = period();
#pragma unroll
        for (int phase = 0; phase < phases; phase++) {
            const int shift = columns_after(phase);
            const bool is_late = shift > 0 && column < shift;
#pragma unroll
            for (int p = 0; p < Steps + (IsLast && shift > 0); p++) {
                const bool counts = p == Steps ? is_late : p > 0 || step > 0 || !is_late;
                const tap g = counts ? tap_at(step, p * Row - shift) : tap{};
#pragma unroll
                for (int i = phase; i < Run; i += phases) {
                    const Sum sum = multiply_add(g, window[rows_after(i) + p], out[i]);
                    out[i] = counts ? sum : out[i];
                }
            }
        }
    }
};

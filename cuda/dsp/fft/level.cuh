// One level of a transform that is too long for shared memory, for fast convolution.
//
// Each level but the last takes a sequence as a table and transforms its columns. Each
// row of the result is turned, and is then a sequence for the next level. The way back is
// the same in reverse, on conjugates. A product does not mind the order of the bins, so
// nothing is ever transposed. level.h is the host's half.
#pragma once

#include "base/hardware.cuh"
#include "dsp/fft/block.cuh"

namespace fft {

// A block transforms a strip: Columns neighbouring columns of a table whose rows have
// Span points. A thread owns POINTS points of one column, STRIDE apart, both before and
// after.
template <class Layout, unsigned Columns, unsigned Span>
struct level {
    static constexpr int POINTS = Layout::radix(0), STEP = Layout::size / POINTS;
    static constexpr int THREADS = STEP * Columns;
    static constexpr unsigned LENGTH = Layout::size * Span, STRIDE = STEP * Span;
    static constexpr unsigned STRIPS = Span / Columns;

    unsigned sequence, first; // the thread's first point in it
    complex v[POINTS];

    // Strips are counted through all the sequences.
    __forceinline__ explicit level(unsigned strip)
        : sequence(strip / STRIPS),
          first(threadIdx.x / Columns * Span + strip % STRIPS * Columns +
                threadIdx.x % Columns)
    {
    }

    __forceinline__ void load(const complex* from)
    {
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            v[i] = from[i * STRIDE];
    }

    __forceinline__ void store(complex* to) const
    {
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            to[i * STRIDE] = v[i];
    }

    // Turns the first point by `fine`, and each other by that and its entry in `coarse`.
    __forceinline__ void turn_by(complex fine, const complex* coarse)
    {
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            v[i] = v[i] * (i ? fine * from_table(coarse + i) : fine);
    }

    // Below a level of Bins points, whose bin k is turned back by k / Bins of a turn in
    // each LENGTH. The table is gd_fft_upload_turns's.
    template <unsigned Bins>
    __forceinline__ void turn_below(const void* turns)
    {
        const unsigned bin = sequence % Bins;
        turn_by(half_turns(-real(bin * first) * real(2.0 / Bins / LENGTH)),
                static_cast<const complex*>(turns) + bin * POINTS);
    }

    __forceinline__ void transform(const void* twiddles)
    {
        if constexpr (Layout::passes == 1) {
            dft(v);
        } else {
            using strip = block<Layout, Columns, THREADS>;
            int butterfly = 0;
            strip{ dynamic_shared_memory(), static_cast<const complex*>(twiddles) }
                .template from_into<true, true>(
                    [&](unsigned, unsigned, auto& points) {
#pragma unroll
                        for (int i = 0; i < POINTS; i++)
                            points[i] = v[i];
                    },
                    [&](unsigned, unsigned, const auto& bins) {
#pragma unroll
                        for (int i = 0; i < strip::last_radix; i++)
                            v[butterfly + i * (strip::bin_step / STEP)] = bins[i];
                        butterfly++;
                    });
        }
    }
};

} // namespace fft

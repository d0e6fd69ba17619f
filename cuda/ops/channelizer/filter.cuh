// The filter stage that every channelizer kernel shares.
//
// With g the padded taps reversed, frame m is the forward FFT of
//
//     u[(rotation + m D + c) mod M] = sum_p g[c + p M] x[start + m D + c + p M]
//
// for columns c < M and p < P. Think of the input as rows of M samples. One column of it
// feeds the same FFT input in every frame, and what changes is the column of taps that it
// meets. A "run" is RUN frames of one column of the input, STEP apart, which one thread
// filters from a window of samples in its registers. A frame's "phase" is its number
// modulo STEP.
#pragma once

#include "base/store.cuh"
#include "dsp/uneven_fold.cuh"
#include "ops/channelizer/arguments.h"

constexpr int M = CHANNELS, D = DECIMATION, P = BRANCH_TAPS;
constexpr int HISTORY = M * P - 1;

using arguments = gd_channelizer_arguments;
using stream = stream_view<INPUT_FORMAT, INTERLEAVE>;
using sample = stream::sample;
using tap = TAP_FORMAT;
using filtered = decltype(tap{} * sample{});

// With a FRAMES_PER_FFT of 2, real frames go through the FFT as the two parts of one.
static_assert(FRAMES_PER_FFT * sizeof(filtered) <= sizeof(complex));

inline stream open_stream(const arguments& a, unsigned index)
{
    return { static_cast<const INPUT_FORMAT*>(a.in) +
                 index * (INTERLEAVE > 1 ? 1 : a.n_in),
             static_cast<const sample*>(a.history) + (index + 1LL) * HISTORY,
             a.n_in,
             a.n_history };
}

// Copies the end of the input to the next call's history. All the threads share that work
// before they filter, which saves each call a second launch.
inline void save_history(const arguments& a)
{
    if constexpr (HISTORY > 0) {
        const long long count = a.next_history ? (long long)a.n_streams * HISTORY : 0;
#pragma unroll 1
        for (long long i = (long long)blockIdx.x * THREADS + threadIdx.x; i < count;
             i += (long long)gridDim.x * THREADS)
            static_cast<sample*>(a.next_history)[i] =
                open_stream(a, i / HISTORY)[a.n_in - HISTORY + i % HISTORY];
    }
}

// The split plan reads strips of TAP_LANES out of every TAP_WIDTH taps, and may have each
// strip's stored together. Otherwise both are 1. A step is a multiple of TAP_WIDTH.
constexpr int tap_step(int step) { return step / TAP_WIDTH * TAP_LANES; }

inline unsigned tap_place(unsigned column)
{
    const unsigned n = column % TAP_WIDTH;
    return n / TAP_LANES * tap_step(M * P) + column / TAP_WIDTH * TAP_LANES +
           n % TAP_LANES;
}

using fold = uneven_fold<M, STEP * D, RUN, P, CHUNK>;

// Filters a run, from source[first] down, which is in this column of its first frame's
// window.
template <class Source, class Index>
__forceinline__ void filter_run(const arguments& a,
                                const Source& source,
                                Index first,
                                int column,
                                filtered (&out)[RUN])
{
    const tap* taps = static_cast<const tap*>(a.taps) + opaque(tap_place(column));
    fold::run<sample>(
        column,
        [&](int step, auto& window) {
            source.template load<sizeof window / sizeof(sample), M>(first + step * M,
                                                                    window);
        },
        [&](int step, int offset) {
            return from_table(taps + step * tap_step(M) + tap_step(offset));
        },
        out);
}

// The FFT input that a column of this frame feeds.
inline unsigned fft_input(const arguments& a, unsigned frame, unsigned column)
{
    if constexpr (M <= 1 << 15)
        return (a.rotation + frame % M * D + column) % M;
    else
        return (a.rotation + (unsigned long long)frame * D + column) % M;
}

// Stores frame first + later at one input of its FFT, when FFTs lie Pitch points apart.
template <int Pitch>
__forceinline__ void
store_frame(complex* input, unsigned first, int later, filtered value)
{
    if constexpr (FRAMES_PER_FFT == 1) {
        (input + first * Pitch)[later * Pitch] = as_complex(value);
    } else {
        const unsigned frame = first + later % 2;
        filtered* to = reinterpret_cast<filtered*>(input + frame / 2 * Pitch) + frame % 2;
        to[later / 2 * 2 * Pitch] = value;
    }
}

// Stores frames first, first + STEP ...
template <int Pitch>
__forceinline__ void
store_run(complex* input, unsigned first, const filtered (&values)[RUN])
{
#pragma unroll
    for (int i = 0; i < RUN; i++)
        store_frame<Pitch>(input, first, i * STEP, values[i]);
}

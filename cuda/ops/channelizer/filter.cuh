// The filter stage that every channelizer kernel shares.
//
// With g the padded taps reversed, frame m is the forward FFT of
//
//     u[(rotation + m D + c) mod M] = sum_p g[c + p M] x[start + m D + c + p M]
//
// for columns c < M and p < P. Think of the input as rows of M samples. Frames PERIOD
// apart use the same taps on the same column, ADVANCE rows further down. A "run" is RUN
// such frames, which one thread filters with its taps and samples in registers. A frame's
// "phase" is its number modulo PERIOD.
#pragma once

#include "base/store.cuh"
#include "dsp/fold.cuh"
#include "ops/channelizer/arguments.h"

constexpr int M = CHANNELS, D = DECIMATION, P = BRANCH_TAPS;
constexpr int HISTORY = M * P - 1;

using arguments = gd_channelizer_arguments;
using stream = stream_view<INPUT_FORMAT, INTERLEAVE>;
using sample = stream::sample;
using tap = TAP_FORMAT;
using filtered = decltype(tap{} * sample{});

// Real frames go through the FFT in pairs, as the two parts of one complex frame.
constexpr int FRAMES_PER_FFT = sizeof(complex) / sizeof(filtered);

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

template <int Count>
__forceinline__ void load_taps(const arguments& a, int first, tap (&g)[Count])
{
    const tap* from = static_cast<const tap*>(a.taps) + first;
#pragma unroll
    for (int p = 0; p < Count; p++)
        g[p] = from_table(from + p * M);
}

template <int Taps, class Source, class Index>
__forceinline__ void filter_chunk(const arguments& a,
                                  const Source& source,
                                  Index first,
                                  int column,
                                  filtered (&out)[RUN])
{
    constexpr int rows = (RUN - 1) * ADVANCE + Taps;
    tap g[Taps];
    sample window[rows];
    source.template load<rows, M>(first, window);
    load_taps(a, column, g);
    correlate<ADVANCE>(g, window, out);
}

// Filters one run of one column, whose first window starts at source[first]. A long
// filter is taken CHUNK taps at a time.
template <class Source, class Index>
__forceinline__ void filter_run(const arguments& a,
                                const Source& source,
                                Index first,
                                int column,
                                filtered (&out)[RUN])
{
    constexpr int chunks = (P - 1) / CHUNK, last = chunks * CHUNK * M;
    filter_chunk<P - chunks * CHUNK>(a, source, first + last, column + last, out);

    // With many chunks a plain float sum loses accuracy, so use Kahan's summation.
    constexpr bool compensate = chunks > 32;
    filtered excess[RUN] = {};
#pragma unroll 1
    for (int offset = 0; offset < last; offset += CHUNK * M) {
        filtered part[RUN];
        filter_chunk<CHUNK>(a, source, first + offset, column + offset, part);
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const filtered term = compensate ? part[i] - excess[i] : part[i];
            const filtered sum = out[i] + term;
            excess[i] = (sum - out[i]) - term;
            out[i] = sum;
        }
    }
}

// When D divides M, one window of KEPT_ROWS + RUN rows serves all the PERIOD phases. For
// phase q, the columns left of q D start a row later.
constexpr int KEPT_ROWS = PERIOD > 1 ? P : P - 1;

template <int Taps>
__forceinline__ void
load_phase_taps(const arguments& a, int q, unsigned column, tap (&g)[Taps])
{
    load_taps(a, (column + M - q * D) % M, g);
}

// Frames q, q + PERIOD ... of the window.
template <int Taps>
__forceinline__ void filter_phase(int q,
                                  unsigned column,
                                  const tap (&g)[Taps],
                                  const sample* window,
                                  filtered (&values)[RUN])
{
    if (q == 0) {
        correlate<1>(g, window, values);
        return;
    }
    filtered both[RUN + 1];
    correlate<1>(g, window, both);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        values[i] = column < q * D ? both[i + 1] : both[i];
}

// The FFT input that a column of this frame feeds.
inline unsigned fft_input(const arguments& a, unsigned frame, unsigned column)
{
    if constexpr (M <= 1 << 15)
        return (a.rotation + frame % M * D + column) % M;
    else
        return (a.rotation + (unsigned long long)frame * D + column) % M;
}

// The offset of a frame, in filtered values, when FFTs lie Pitch points apart.
template <int Pitch>
constexpr unsigned frame_offset(unsigned frame)
{
    return frame / FRAMES_PER_FFT * (FRAMES_PER_FFT * Pitch) + frame % FRAMES_PER_FFT;
}

// Stores frames first, first + PERIOD ... at one input of their FFTs.
template <int Pitch>
__forceinline__ void
store_run(complex* input, unsigned first, const filtered (&values)[RUN])
{
    filtered* to = reinterpret_cast<filtered*>(input);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const int odd = i % FRAMES_PER_FFT;
        (to + frame_offset<Pitch>(first + odd * PERIOD))[(i - odd) * PERIOD * Pitch] =
            values[i];
    }
}

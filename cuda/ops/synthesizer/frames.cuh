// What every synthesizer kernel shares: the sum, and the frames that go into it.
//
// With v[m] the inverse FFT of frame m, and D outputs for each frame, output n is
//
//     y[n] = sum_m g[n - m D] v[m][(rotation + n) mod M]
//
// Think of the output as rows of M samples. Each column is then made from one bin of the
// transforms, by a filter of its own. PERIOD frames give a whole number of rows, which
// are SPAN outputs, and then the same taps come round again.
#pragma once

#include "base/store.cuh"
#include "dsp/fft/block.cuh"
#include "ops/synthesizer/arguments.h"

constexpr int M = CHANNELS, D = HOP, SPAN = PERIOD * D, HISTORY = DEPTH - 1;
constexpr long long FRAME_PITCH = (long long)INTERLEAVE * M;

using arguments = gd_synthesizer_arguments;
using raw = INPUT_FORMAT;
using sample = decltype(to_real(raw{}));
using tap = TAP_FORMAT;

// Samples that need no converting can go straight to shared memory, while the thread does
// other work.
constexpr bool NEEDS_CONVERTING = !is_same<raw, complex>;

inline const tap* taps_of(const arguments& a)
{
    return static_cast<const tap*>(a.taps) + M;
}

inline stored* output_of(const arguments& a, unsigned stream)
{
    return static_cast<stored*>(a.out) + stream * a.out_pitch;
}

// A forward FFT gives the inverse one, if channel k goes in at -k.
inline unsigned mirrored(unsigned k) { return k ? M - k : 0; }

// One stream's frames. Frame 0 is this call's first. Before the history and after the
// input they read as 0, and no memory is touched.
struct frame_view {
    const raw* in;
    const sample* history_end;
    long long n_frames;
    int n_history;

    frame_view(const arguments& a, unsigned stream)
        : in(static_cast<const raw*>(a.in) +
             stream * (INTERLEAVE > 1 ? M : a.n_frames * M)),
          history_end(static_cast<const sample*>(a.history) +
                      (stream + 1LL) * HISTORY * M),
          n_frames(a.n_frames),
          n_history(a.n_history)
    {
    }

    bool input_has(long long first, int count) const
    {
        return first >= 0 && first + count <= n_frames;
    }

    // to[i] is channel k + i * Step of that frame, or 0 past the last. k is under Step,
    // unless Count is 1.
    template <int Count, int Step>
    __forceinline__ void load(long long frame, unsigned k, sample* to) const
    {
        const auto exists = [&](int i) {
            return (i + 1) * Step <= M || k + i * Step < M;
        };
#pragma unroll
        for (int i = 0; i < Count; i++)
            to[i] = sample{};
        if (input_has(frame, 1)) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                if (exists(i))
                    to[i] = to_real(from_input(in + frame * FRAME_PITCH + k + i * Step));
        } else if (frame < 0 && frame >= -n_history) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                if (exists(i))
                    to[i] = from_input(history_end + frame * M + k + i * Step);
        }
    }

    sample at(long long frame, unsigned k) const
    {
        sample v;
        load<1, 1>(frame, k, &v);
        return v;
    }

    // Both of these start a copy to shared memory, which await_copies() completes.

    template <class Raw>
    static __forceinline__ void copy_input(complex* to, const Raw* from)
    {
        if constexpr (NEEDS_CONVERTING)
            *to = as_complex(to_real(from_input(from)));
        else
            copy_async(to, from);
    }

    __forceinline__ void copy(complex* to, long long frame, unsigned k) const
    {
        if (input_has(frame, 1))
            copy_input(to, in + frame * FRAME_PITCH + k);
        else if (frame >= 0 || frame < -n_history)
            *to = complex{};
        else
            copy_history(to, history_end + frame * M + k);
    }

private:
    static void copy_history(complex* to, const real* from)
    {
        *to = { from_input(from), 0 };
    }
    static void copy_history(complex* to, const complex* from) { copy_async(to, from); }
};

// Copies the last frames to the next call's history. All the threads share that work
// before they do their own, which saves each call a second launch.
inline void save_history(const arguments& a)
{
    if constexpr (HISTORY > 0) {
        constexpr unsigned each = HISTORY * M;
        const unsigned count = a.next_history ? a.n_streams * each : 0;
#pragma unroll 1
        for (unsigned long long i =
                 (unsigned long long)blockIdx.x * THREADS + threadIdx.x;
             i < count;
             i += (unsigned long long)gridDim.x * THREADS) {
            const unsigned stream = unsigned(i) / each, place = unsigned(i) % each;
            static_cast<sample*>(a.next_history)[i] =
                frame_view(a, stream).at(a.n_frames - HISTORY + place / M, place % M);
        }
    }
}

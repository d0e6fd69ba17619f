// The filter of the kernels that keep every transformed frame that an output needs
// (frames.cuh has the sum). A "run" is RUN outputs that lie SPAN apart. They have the
// same taps and column, so one thread makes them with its taps and samples in registers.
#pragma once

#include "dsp/fold.cuh"
#include "ops/synthesizer/frames.cuh"

// The frames before its own that an output reads. The taps are padded to this many.
constexpr int HALO = CHUNKS * CHUNK * PERIOD - 1;

// Where run i starts, among the outputs.
inline unsigned start_of_run(unsigned i) { return i / SPAN * (RUN * SPAN) + i % SPAN; }

// `newest` is the run's column in its first output's frame, and frames lie Pitch apart.
// `place` is that output's among the D of its frame. A step takes CHUNK taps, which lie
// PERIOD frames apart.
template <int Pitch>
__forceinline__ void
filter_run(const arguments& a, const complex* newest, unsigned place, complex (&out)[RUN])
{
    const auto filter_step = [&](unsigned step, complex(&sums)[RUN]) {
        const unsigned back =
            (step / PERIOD * CHUNK + CHUNK - 1) * PERIOD + step % PERIOD;
        const complex* oldest = newest - back * Pitch;
        const tap* last = taps_of(a) + (back * D + place);
        complex window[RUN + CHUNK - 1];
        tap g[CHUNK];
#pragma unroll
        for (int i = 0; i < RUN + CHUNK - 1; i++)
            window[i] = oldest[i * PERIOD * Pitch];
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            g[i] = from_table(last - i * SPAN);
        correlate<1>(g, window, sums);
    };
    filter_step(0, out);

    // With many steps a plain float sum loses accuracy, so use Kahan's summation.
    constexpr bool compensate = CHUNKS * PERIOD > 64;
    complex excess[RUN] = {};
#pragma unroll 1
    for (unsigned step = 1; step < CHUNKS * PERIOD; step++) {
        complex part[RUN];
        filter_step(step, part);
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const complex term = compensate ? part[i] - excess[i] : part[i];
            const complex sum = out[i] + term;
            excess[i] = (sum - out[i]) - term;
            out[i] = sum;
        }
    }
}

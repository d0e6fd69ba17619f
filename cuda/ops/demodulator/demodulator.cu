// The demodulator's kernels, which arguments.h describes. The last of them is here.
#include "ops/demodulator/filter.cuh"
#include "ops/demodulator/track.cuh"

// From one of a thread's outputs to the next. A warp's are neighbours in memory.
constexpr int apart = INTERLEAVE > 1 ? 1 : 32;

// Those of a stream's outputs first, first + apart and so on that come before first +
// count.
__forceinline__ void
finish_outputs(const gd_demod_arguments& a, unsigned index, unsigned first, int count)
{
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        const audio_view<real, has_scratch> audio(
            has_scratch ? a.unfinished : a.out, c, index, first);
        const audio_view<stored> out(a.out, c, index, first);
        const gd_frame_mix* mixes =
            a.mixes + place_of_mix(a, index, first / FRAME_SIZE) + c;
        real y[own];
#pragma unroll
        for (int i = 0; i < own; i++)
            y[i] = i * apart < count ? *audio.at(i * apart) : 0;
#pragma unroll
        for (int i = 0; i < own; i++) {
            const int frames_on = i * apart < count ? i * apart / FRAME_SIZE : 0;
            const gd_frame_mix mix = mixes[frames_on * CHANNELS];
            const real m = real(first % FRAME_SIZE) + i * apart % FRAME_SIZE;
            if constexpr (HAS_DEEMPHASIS)
                y[i] += mix.treble * exp2(a.settings.treble_decay * (m + 1));
            if constexpr (HAS_HIGH_PASS)
                y[i] -= mix.drift * exp2(a.settings.drift_decay * (m + 1));
            y[i] *= mix.gain + mix.slope * m;
        }
#pragma unroll
        for (int i = 0; i < own; i++) {
            const real v = HAS_AGC ? fmax(fmin(y[i], real(1)), real(-1)) : y[i];
            if (i * apart < count && has_scratch)
                store(out.at(i * apart), v, a.clipped);
            else if (i * apart < count)
                *audio.at(i * apart) = v;
        }
    }
}

// A thread has eight outputs of one stream. It is bound by memory, and goes from the end
// to the start, since what `filter` wrote last is still in L2. Without the second bound,
// the compiler saves registers by making the loads wait for one another.
extern "C" __global__ void __launch_bounds__(gd_demod_threads, 16 / sizeof(real))
    finish(const __grid_constant__ gd_demod_arguments a)
{
    await_earlier_kernels();
    const unsigned thread = (gridDim.x - 1 - blockIdx.x) * gd_demod_threads + threadIdx.x;
    const unsigned warp = thread / 32;
    const unsigned index = INTERLEAVE > 1 ? thread % INTERLEAVE : warp / a.tiles;
    const unsigned first = INTERLEAVE > 1 ? thread / INTERLEAVE * own
                                          : warp % a.tiles * own * apart + thread % 32;
    const int count = index < a.input.n_streams ? a.n_out - int(first) : 0;
    if (count > (own - 1) * apart)
        finish_outputs(a, index, first, own * apart);
    else if (count > 0)
        finish_outputs(a, index, first, count);
}

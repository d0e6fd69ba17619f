// The demodulator's kernels, which arguments.h describes. The last of them is here.
#include "ops/demodulator/filter.cuh"
#include "ops/demodulator/track.cuh"

// A thread has eight outputs of one stream. It is bound by memory, and goes from the end
// to the start, since what `filter` wrote last is still in L2.
extern "C" __global__ void __launch_bounds__(gd_demod_threads)
    finish(const __grid_constant__ gd_demod_arguments a)
{
    await_earlier_kernels();
    constexpr int apart = INTERLEAVE > 1 ? 1 : gd_demod_threads;
    const unsigned block = gridDim.x - 1 - blockIdx.x;
    const unsigned thread = block * gd_demod_threads + threadIdx.x;
    const unsigned index = INTERLEAVE > 1 ? thread % INTERLEAVE : block / a.tiles;
    const int first = INTERLEAVE > 1 ? thread / INTERLEAVE * own
                                     : block % a.tiles * own * apart + threadIdx.x;
    const int count = a.n_out - first;
    if (count <= 0)
        return;
    const long long stride = CHANNELS > 1 ? a.time_stride : INTERLEAVE;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        float* audio = a.out[c] + index * a.stream_stride + first * stride;
        const gd_frame_mix* mixes = a.mixes + place_of_mix(a, index, first / FRAME_SIZE) + c;
        float y[own];
#pragma unroll
        for (int i = 0; i < own; i++)
            y[i] = i * apart < count ? audio[i * apart * stride] : 0;
#pragma unroll
        for (int i = 0; i < own; i++) {
            const int frames_on = i * apart < count ? i * apart / FRAME_SIZE : 0;
            const gd_frame_mix mix = mixes[frames_on * CHANNELS];
            const float m = first % FRAME_SIZE + i * apart % FRAME_SIZE;
            if constexpr (HAS_DEEMPHASIS)
                y[i] += mix.treble * exp2f(a.settings.treble_decay * (m + 1));
            if constexpr (HAS_HIGH_PASS)
                y[i] -= mix.drift * exp2f(a.settings.drift_decay * (m + 1));
            y[i] *= mix.gain + mix.slope * m;
        }
#pragma unroll
        for (int i = 0; i < own; i++)
            if (i * apart < count)
                audio[i * apart * stride] = HAS_AGC ? fmaxf(fminf(y[i], 1), -1) : y[i];
    }
}

// x_stage.cuh for up to 8 inputs. A block owns X_BINS bins of one unit, and SHARERS
// threads divide each bin's frames. A thread sums every baseline, and reads straight from
// memory, which is what limits it.
#pragma once

constexpr int SHARERS = X_THREADS / X_BINS;

// Frames that a thread loads before it uses one: 128 bytes in flight.
constexpr int AT_ONCE = 128 / sizeof(complex) / INPUTS;

template <int Frames>
__forceinline__ void add_frames(
    const arguments& a, int frame, int step, unsigned k, real (&sums)[INPUTS][INPUTS])
{
    complex v[Frames][INPUTS];
#pragma unroll
    for (int f = 0; f < Frames; f++)
#pragma unroll
        for (int i = 0; i < INPUTS; i++)
            v[f][i] = value_at(spectra_of(a, i) + (frame + f * step) * FRAME_PITCH + k);
#pragma unroll
    for (int f = 0; f < Frames; f++) {
        if (!CHANNELIZED && a.is_corrected)
#pragma unroll
            for (int i = 0; i < INPUTS; i++)
                v[f][i] = corrected(v[f][i], a.inputs[i], frame + f * step, k);
        add_triangle(sums, v[f]);
    }
}

__forceinline__ void sum_unit(const arguments& a)
{
    constexpr unsigned blocks_per_unit = divide_up(BINS, X_BINS);
    const unsigned unit = blockIdx.x / blocks_per_unit, sharer = threadIdx.x / X_BINS;
    const unsigned k = blockIdx.x % blocks_per_unit * X_BINS + threadIdx.x % X_BINS;
    const group g(a, unit / a.units);
    const int step = a.units * SHARERS, end = k < BINS && sharer < SHARERS ? g.end : 0;
    real sums[INPUTS][INPUTS] = {};
    int frame = g.first + unit % a.units * SHARERS + sharer;
#pragma unroll 1
    for (; frame + (AT_ONCE - 1) * step < end; frame += AT_ONCE * step)
        add_frames<AT_ONCE>(a, frame, step, k, sums);
#pragma unroll 1
    for (; frame < end; frame += step)
        add_frames<1>(a, frame, step, k, sums);
    leave_shared_triangle<X_BINS, SHARERS>(unit_sums(a, unit), k, sums);
}

// x_stage.cuh for up to 8 inputs. A thread owns every baseline of one bin of one unit,
// and reads straight from memory, which is what limits it.
#pragma once

// Frames that a thread loads before it uses one: 128 bytes in flight.
constexpr int AT_ONCE = 128 / sizeof(complex) / INPUTS;

template <int Frames>
__forceinline__ void
add_frames(const arguments& a, int frame, unsigned k, real (&sums)[INPUTS][INPUTS])
{
    complex v[Frames][INPUTS];
#pragma unroll
    for (int f = 0; f < Frames; f++)
#pragma unroll
        for (int i = 0; i < INPUTS; i++)
            v[f][i] =
                value_at(spectra_of(a, i) + (frame + f * a.units) * FRAME_PITCH + k);
#pragma unroll
    for (int f = 0; f < Frames; f++) {
        if (!CHANNELIZED && a.is_corrected)
#pragma unroll
            for (int i = 0; i < INPUTS; i++)
                v[f][i] = corrected(v[f][i], a.inputs[i], frame + f * a.units, k);
        add_triangle(sums, v[f]);
    }
}

extern "C" __global__ void __launch_bounds__(X_THREADS, X_MIN_BLOCKS)
    sum_units(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x * X_THREADS + threadIdx.x;
    const unsigned k = index % BINS, unit = index / BINS;
    if (unit >= a.n_groups * a.units)
        return;
    const group g(a, unit / a.units);
    real sums[INPUTS][INPUTS] = {};
    int frame = g.first + unit % a.units;
#pragma unroll 1
    for (; frame + (AT_ONCE - 1) * a.units < g.end; frame += AT_ONCE * a.units)
        add_frames<AT_ONCE>(a, frame, k, sums);
#pragma unroll 1
    for (; frame < g.end; frame += a.units)
        add_frames<1>(a, frame, k, sums);
    const unit_sums out(a, unit);
    visit_triangle(sums,
                   [&](int i, int j, complex sum) { out.leave(baseline(i, j), k, sum); });
}

// Moves chosen columns of [frame][width] complex floats: 8 bytes in and out a value.
#include "base/hardware.cuh"
#include "ops/splitter/arguments.h"

// out[frame][port] = in[frame][columns[port]]. A thread owns one output.
extern "C" __global__ void __launch_bounds__(gd_splitter_threads)
    gather(const gd_splitter_arguments a)
{
    await_earlier_kernels();
    const unsigned long long i =
        (unsigned long long)blockIdx.x * gd_splitter_threads + threadIdx.x;
    const unsigned long long frame = i / a.n_ports;
    if (frame >= a.n_frames)
        return;
    const unsigned column = a.columns[i % a.n_ports];
    static_cast<float2*>(a.out)[i] =
        column == gd_silent_column
            ? float2{}
            : static_cast<const float2*>(a.in)[frame * a.width + column];
}

// One column to each ring. Most rings are host memory, where short writes waste the bus,
// so a block transposes its tile first and a warp then writes 1 KiB of one ring.
extern "C" __global__ void __launch_bounds__(gd_splitter_threads)
    scatter(const gd_splitter_arguments a)
{
    await_earlier_kernels();
    constexpr unsigned warps = gd_splitter_threads / 32;
    static_assert(gd_scatter_targets == 32);
    __shared__ float2 tile[gd_scatter_targets][gd_scatter_frames + 1];

    const unsigned target_tiles =
        (a.n_targets + gd_scatter_targets - 1) / gd_scatter_targets;
    const unsigned first_target = blockIdx.x % target_tiles * gd_scatter_targets;
    const unsigned first = blockIdx.x / target_tiles * gd_scatter_frames;
    const unsigned n_targets =
        min(a.n_targets - first_target, unsigned(gd_scatter_targets));
    const unsigned n_frames = min(a.n_frames - first, unsigned(gd_scatter_frames));
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    if (lane < n_targets) {
        const unsigned picked = a.columns[a.targets[first_target + lane].port];
        const bool is_silent = picked == gd_silent_column;
        const float2* column =
            static_cast<const float2*>(a.in) + (is_silent ? 0 : picked);
#pragma unroll 4
        for (unsigned frame = warp; frame < n_frames; frame += warps)
            tile[lane][frame] =
                is_silent ? float2{}
                          : column[(unsigned long long)(first + frame) * a.width];
    }
    __syncthreads();

    for (unsigned t = warp; t < n_targets; t += warps) {
        const gd_splitter_target target = a.targets[first_target + t];
        const unsigned start = (a.first_frame + first) % target.ring_items;
        for (unsigned frame = lane; frame < n_frames; frame += 32) {
            const unsigned at = start + frame;
            static_cast<float2*>(
                target.base)[at < target.ring_items ? at : at - target.ring_items] =
                tile[t][frame];
        }
    }
}

// Moves chosen columns of [frame][width] complex samples. Each is read and written once.
#include "base/typed.cuh"
#include "ops/splitter/arguments.h"

constexpr unsigned scatter_frames = gd_scatter_bytes / sizeof(given);

// Returns whether it clipped.
inline bool put(given* to, given v)
{
    *to = v;
    return false;
}

template <class Stored>
__forceinline__ bool put(Stored* to, given v)
{
    Stored word;
    bool clips = false;
    narrowing::set(word, to_real(v), clips);
    *to = word;
    return clips;
}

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
    const given v = column == gd_silent_column
                        ? given{}
                        : static_cast<const given*>(a.in)[frame * a.width + column];
    if (put(static_cast<stored*>(a.out) + i, v))
        atomicAdd(a.clipped, 1ULL);
}

// One column to each ring. Most rings are host memory, where short writes waste the bus,
// so a block transposes its tile first and a warp then writes a run of one ring.
extern "C" __global__ void __launch_bounds__(gd_splitter_threads)
    scatter(const gd_splitter_arguments a)
{
    await_earlier_kernels();
    constexpr unsigned warps = gd_splitter_threads / 32;
    static_assert(gd_scatter_targets == 32);
    __shared__ given tile[gd_scatter_targets][scatter_frames + 1];

    const unsigned target_tiles =
        (a.n_targets + gd_scatter_targets - 1) / gd_scatter_targets;
    const unsigned first_target = blockIdx.x % target_tiles * gd_scatter_targets;
    const unsigned first = blockIdx.x / target_tiles * scatter_frames;
    const unsigned n_targets =
        min(a.n_targets - first_target, unsigned(gd_scatter_targets));
    const unsigned n_frames = min(a.n_frames - first, scatter_frames);
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    if (lane < n_targets) {
        const unsigned picked = a.columns[a.targets[first_target + lane].port];
        const bool is_silent = picked == gd_silent_column;
        const given* column = static_cast<const given*>(a.in) + (is_silent ? 0 : picked);
#pragma unroll 4
        for (unsigned frame = warp; frame < n_frames; frame += warps)
            tile[lane][frame] =
                is_silent ? given{}
                          : column[(unsigned long long)(first + frame) * a.width];
    }
    __syncthreads();

    for (unsigned t = warp; t < n_targets; t += warps) {
        const gd_splitter_target target = a.targets[first_target + t];
        const unsigned start = (a.first_frame + first) % target.ring_items;
        for (unsigned frame = lane; frame < n_frames; frame += 32) {
            const unsigned at = start + frame;
            stored* to = static_cast<stored*>(target.base) +
                         (at < target.ring_items ? at : at - target.ring_items);
            if (put(to, tile[t][frame]) && target.counts)
                atomicAdd(a.clipped + target.port, 1ULL);
        }
    }
}

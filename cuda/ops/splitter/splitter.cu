// Moves chosen columns of [frame][width] samples. Each is read and written once.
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

// One column to each ring. Most rings are host memory, where short or crooked writes
// waste the bus. So a block transposes its tile first, and a warp then writes a run of
// one ring. Tiles start at whole multiples of their length in the stream, and so in the
// rings.
extern "C" __global__ void __launch_bounds__(gd_splitter_threads)
    scatter(const gd_splitter_arguments a)
{
    await_earlier_kernels();
    constexpr unsigned warps = gd_splitter_threads / 32;
    __shared__ given tile[gd_scatter_targets][scatter_frames + 1];

    const unsigned target_tiles =
        (a.n_targets + gd_scatter_targets - 1) / gd_scatter_targets;
    const unsigned first_target = blockIdx.x % target_tiles * gd_scatter_targets;
    const unsigned n_targets =
        min(a.n_targets - first_target, unsigned(gd_scatter_targets));
    // The tile starts at this frame of the call, and has its frames from begin to end.
    const int first = int(blockIdx.x / target_tiles * scatter_frames) -
                      int(a.first_frame % scatter_frames);
    const int begin = max(-first, 0);
    const int end = min(int(a.n_frames) - first, int(scatter_frames));

    const unsigned row = threadIdx.x % n_targets, step = gd_splitter_threads / n_targets;
    if (threadIdx.x < step * n_targets) {
        const unsigned picked = a.columns[a.targets[first_target + row].port];
        const bool is_silent = picked == gd_silent_column;
        const given* column = static_cast<const given*>(a.in) + (is_silent ? 0 : picked);
#pragma unroll 4
        for (int frame = begin + threadIdx.x / n_targets; frame < end; frame += step)
            tile[row][frame] =
                is_silent ? given{} : column[(long long)(first + frame) * a.width];
    }
    __syncthreads();

    for (unsigned t = threadIdx.x / 32; t < n_targets; t += warps) {
        const gd_splitter_target target = a.targets[first_target + t];
        const unsigned start = (a.first_frame + first + begin) % target.ring_items;
        for (int frame = threadIdx.x % 32; frame < end; frame += 32) {
            if (frame < begin)
                continue;
            const unsigned at = start + frame - begin;
            stored* to = static_cast<stored*>(target.base) +
                         (at < target.ring_items ? at : at - target.ring_items);
            if (put(to, tile[t][frame]) && target.counts)
                atomicAdd(a.clipped + target.port, 1ULL);
        }
    }
}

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

// A run is scatter_frames frames for one target, and starts at a whole multiple of that
// in the stream, and so in the rings. Runs are numbered through the targets first.
struct run {
    gd_splitter_target target;
    int first;      // its place among the call's frames, which is negative at the start
    int begin, end; // the frames of it that the call has

    run(const gd_splitter_arguments& a, unsigned number)
        : target(a.targets[number % a.n_targets]),
          first(int(number / a.n_targets * scatter_frames) -
                int(a.first_frame % scatter_frames)),
          begin(max(-first, 0)),
          end(min(int(a.n_frames) - first, int(scatter_frames)))
    {
    }
};

inline void read_run(const gd_splitter_arguments& a, const run& own, given* row)
{
    const unsigned picked = a.columns[own.target.port];
    const bool is_silent = picked == gd_silent_column;
    const given* column = static_cast<const given*>(a.in) + (is_silent ? 0 : picked);
#pragma unroll 8
    for (int frame = own.begin + threadIdx.x / gd_scatter_runs; frame < own.end;
         frame += gd_splitter_threads / gd_scatter_runs)
        row[frame] =
            is_silent ? given{} : column[(long long)(own.first + frame) * a.width];
}

inline void write_run(const gd_splitter_arguments& a, const run& own, const given* row)
{
    const unsigned items = own.target.ring_items;
    const unsigned start = (a.first_frame + own.first + own.begin) % items;
    for (int frame = threadIdx.x % 32; frame < own.end; frame += 32) {
        if (frame < own.begin)
            continue;
        const unsigned at = start + frame - own.begin;
        stored* to =
            static_cast<stored*>(own.target.base) + (at < items ? at : at - items);
        if (put(to, row[frame]) && own.target.counts)
            atomicAdd(a.clipped + own.target.port, 1ULL);
    }
}

// One column to each ring. Most rings are host memory, where short or crooked writes
// waste the bus. So a block reads a tile of runs side by side, and a warp then writes one
// run at a time.
extern "C" __global__ void __launch_bounds__(gd_splitter_threads)
    scatter(const gd_splitter_arguments a)
{
    await_earlier_kernels();
    __shared__ given tile[gd_scatter_runs][scatter_frames + 1];
    for (unsigned first = blockIdx.x * gd_scatter_runs; first < a.n_runs;
         first += gridDim.x * gd_scatter_runs) {
        const unsigned count = min(a.n_runs - first, unsigned(gd_scatter_runs));
        if (const unsigned i = threadIdx.x % gd_scatter_runs; i < count)
            read_run(a, run(a, first + i), tile[i]);
        __syncthreads();
        for (unsigned i = threadIdx.x / 32; i < count; i += gd_splitter_threads / 32)
            write_run(a, run(a, first + i), tile[i]);
        __syncthreads();
    }
}

// Moves samples of any type into frames of `complex`. Each crosses the bus once.
#include "base/typed.cuh"
#include "ops/merger/arguments.h"

constexpr int join_frames = gd_join_bytes / sizeof(complex);

inline complex load(const void* in, unsigned long long i)
{
    return as_complex(to_real(static_cast<const given*>(in)[i]));
}

// out[frame][input] = in[input][frame]. A block transposes its tile in shared memory, so
// that warps read along the inputs and write along the frames.
extern "C" __global__ void __launch_bounds__(gd_merger_threads)
    join(const gd_join_arguments a)
{
    await_earlier_kernels();
    __shared__ complex tile[gd_join_inputs][join_frames + 1];
    const unsigned input_tiles = (a.n_inputs + gd_join_inputs - 1) / gd_join_inputs;
    const unsigned first_input = blockIdx.x % input_tiles * gd_join_inputs;
    const unsigned long long first =
        (unsigned long long)(blockIdx.x / input_tiles) * join_frames;
    const unsigned n_inputs = min(a.n_inputs - first_input, unsigned(gd_join_inputs));
    const unsigned n_frames = min(clamp_to_int(a.n_frames - first), join_frames);

    for (unsigned i = threadIdx.x; i < n_inputs * join_frames; i += gd_merger_threads) {
        const unsigned input = i / join_frames, frame = i % join_frames;
        if (frame < n_frames)
            tile[input][frame] = load(a.in[first_input + input], first + frame);
    }
    __syncthreads();
    complex* out = static_cast<complex*>(a.out) + first_input;
    for (unsigned i = threadIdx.x; i < n_inputs * n_frames; i += gd_merger_threads) {
        const unsigned input = i % n_inputs, frame = i / n_inputs;
        out[(first + frame) * a.out_pitch + input] = tile[input][frame];
    }
}

// A thread owns one channel of one frame, and adds up that channel's inputs.
extern "C" __global__ void __launch_bounds__(gd_merger_threads)
    spread(const gd_spread_arguments a)
{
    await_earlier_kernels();
    const unsigned long long i =
        (unsigned long long)blockIdx.x * gd_merger_threads + threadIdx.x;
    const unsigned long long frame = i / a.width;
    if (frame >= a.n_frames)
        return;
    complex sum{};
    for (int input = a.lists[i % a.width]; input >= 0; input = a.lists[a.width + input])
        sum = sum + load(a.in, frame * a.n_inputs + input);
    static_cast<complex*>(a.out)[i] = sum;
}

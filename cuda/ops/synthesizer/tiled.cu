// The fused synthesizer for few channels (frames.cuh has the sum). A block owns a tile of
// FRAMES consecutive frames of one stream. It copies them to shared memory, with the HALO
// frames before them, and transforms them all. Each thread then filters one run.
//
// Each sample and each output crosses the memory bus once. The halo is read again from
// the caches and transformed again, so a tile must be much longer than the filter.
#include "ops/synthesizer/filter.cuh"

using layout = FFT_LAYOUT;
constexpr int FRAMES = RUN * PERIOD * GROUPS, OUTPUTS = FRAMES * D;
static_assert(OUTPUTS == RUN * THREADS && INTERLEAVE == 1);

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    synthesize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const unsigned stream = blockIdx.x % a.n_streams;
    const long long first_frame = (long long)(blockIdx.x / a.n_streams) * FRAMES;
    if (first_frame >= a.n_frames)
        return;

    complex* frames = dynamic_shared_memory();
    const frame_view source(a, stream);
    const auto slot = [&](unsigned frame, unsigned k) {
        return frames + frame * layout::pitch + layout::input(mirrored(k));
    };
    if (source.input_has(first_frame - HALO, HALO + FRAMES)) {
        const raw* in = source.in + (first_frame - HALO) * M;
        fft::share_out<THREADS, HALO + FRAMES, M>([&](unsigned frame, unsigned k) {
            frame_view::copy_input(slot(frame, k), in + (frame * M + k));
        });
    } else {
#pragma unroll 4
        for (unsigned i = threadIdx.x; i < (HALO + FRAMES) * M; i += THREADS)
            source.copy(slot(i / M, i % M), first_frame - HALO + i / M, i % M);
    }
    await_copies();
    __syncthreads();
    fft::block<layout, HALO + FRAMES, THREADS>{ frames,
                                                static_cast<const complex*>(a.twiddles) }
        .in_place();
    __syncthreads();

    const unsigned start = start_of_run(threadIdx.x);
    complex values[RUN];
    filter_run<layout::pitch>(a,
                              frames + (HALO + start / D) * layout::pitch +
                                  layout::output((a.rotation + start) % M),
                              start % D,
                              values);

    stored* out = output_of(a, stream) + first_frame * D;
    const int left = clamp_to_int((a.n_frames - first_frame) * D);
    if constexpr (SPAN % 16 == 0) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (int(start) + i * SPAN < left)
                store(out + start + i * SPAN, values[i], a.clipped);
    } else {
        // Warps would write only parts of lines, so put the outputs in order first.
        __syncthreads();
#pragma unroll
        for (int i = 0; i < RUN; i++)
            (frames + start)[i * SPAN] = values[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (int(threadIdx.x) + i * THREADS < left)
                store(out + threadIdx.x + i * THREADS,
                      (frames + threadIdx.x)[i * THREADS],
                      a.clipped);
    }
}

// The two kernels on either side of cuFFT, for channel counts that cannot be fused
// (filter.cuh has the sum). They work on a piece of the call small enough to stay in L2.
// Its scratch is [set][stream][frame][M], with real frames in pairs.
#include "dsp/fft/block.cuh"
#include "ops/channelizer/filter.cuh"

inline unsigned thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

// A thread owns one run of one column.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    channelize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const unsigned s = thread_index() % STREAMS, column = thread_index() / STREAMS % M;
    const unsigned runs = a.piece_frames / RUN,
                   run_and_set = thread_index() / STREAMS / M;
    if (run_and_set >= runs * a.piece_sets)
        return;
    const unsigned run = run_and_set % runs, set = run_and_set / runs;
    const unsigned index = (a.first_set + set) * STREAMS + s;
    if (index >= a.n_streams)
        return;

    const unsigned frame = run / PERIOD * (RUN * PERIOD) + run % PERIOD;
    filtered values[RUN];
    filter_run(a,
               open_stream(a, index),
               a.start + (a.first_frame + frame) * D + column,
               column,
               values);
    store_run<M>(static_cast<complex*>(a.scratch) +
                     fft_input(a, a.first_frame % M + frame, column),
                 (set * STREAMS + s) * a.piece_frames + frame,
                 values);
}

// From transformed scratch to the output. A thread owns one bin of one transform.
extern "C" __global__ void __launch_bounds__(THREADS) deliver(const arguments a)
{
    await_earlier_kernels();
    const unsigned k = thread_index() % M, transform = thread_index() / M;
    const unsigned s = transform * FRAMES_PER_FFT / a.piece_frames;
    const unsigned index = a.first_set * STREAMS + s;
    const long long frame = a.first_frame + transform * FRAMES_PER_FFT % a.piece_frames;
    if (s >= a.piece_sets * STREAMS || index >= a.n_streams || frame >= a.n_frames)
        return;

    constexpr long long row_pitch = (long long)INTERLEAVE * M;
    const complex* bins = static_cast<const complex*>(a.scratch) + transform * M;
    stored* out =
        static_cast<stored*>(a.out) + index * a.out_pitch + frame * row_pitch + k;
    if constexpr (FRAMES_PER_FFT == 1) {
        store(out, bins[k], a.clipped);
    } else {
        const complex bin = bins[k], mirror = bins[k ? M - k : 0];
        store(out, fft::first_of_pair(bin, mirror), a.clipped);
        if (frame + 1 < a.n_frames)
            store(out + row_pitch, fft::second_of_pair(bin, mirror), a.clipped);
    }
}

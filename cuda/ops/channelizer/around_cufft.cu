// The two kernels on either side of a library's FFT, for the channel counts that have no
// plan of their own (filter.cuh has the sum). Frames wait as [stream][frame][M], with
// real ones in pairs. Where the output can hold them they wait there, and need no
// delivering.
#include "dsp/fft/block.cuh"
#include "ops/channelizer/pieces.cuh"

// A thread owns one run of one column. A block's GROUPS runs have the same columns of
// their own windows, and so the same taps whatever the decimation, which they share in
// L1.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    channelize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const strip_of_block<M, RUN * GROUPS> strip(a, blockIdx.x);
    const unsigned s = strip.stream + threadIdx.x % STREAMS;
    const unsigned column = strip.lane + threadIdx.x / STREAMS % LANES;
    const unsigned frame = strip.frame + threadIdx.x / (STREAMS * LANES) * RUN;
    if (s >= a.piece_streams || column >= M || frame >= a.piece_frames)
        return;

    filtered values[RUN];
    filter_run(a,
               open_stream(a, a.first_stream + s),
               a.start + (a.first_frame + frame) * D + column,
               column,
               values);
    static_assert(RUN % FRAMES_PER_FFT == 0);
    store_run<M>(static_cast<complex*>(a.waiting) + s * a.stream_pitch +
                     (long long)(frame / FRAMES_PER_FFT) * M +
                     fft_input(a, a.first_frame % M + frame, column),
                 0,
                 values);
}

// From transformed scratch to the output. A thread owns one bin of one transform.
extern "C" __global__ void __launch_bounds__(THREADS) deliver(const arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * THREADS + threadIdx.x;
    const unsigned k = thread % M, transform = thread / M;
    const unsigned s = transform * FRAMES_PER_FFT / a.piece_frames;
    const unsigned index = a.first_stream + s;
    const long long frame = a.first_frame + transform * FRAMES_PER_FFT % a.piece_frames;
    if (s >= a.piece_streams || frame >= a.n_frames)
        return;

    constexpr long long row_pitch = (long long)INTERLEAVE * M;
    const complex* bins = static_cast<const complex*>(a.waiting) + transform * M;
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

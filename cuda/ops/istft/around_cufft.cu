// The kernels on either side of cuFFT, for sizes that are huge or have a large prime.
// They take a batch of frames at a time, and the scratch is [stream][frame][SIZE].
#include "ops/istft/frames.cuh"

// A thread writes STAGE_POINTS points of a frame.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) stage(const arguments a)
{
    await_earlier_kernels();
    constexpr int lanes = divide_up(SIZE, STAGE_POINTS);
    const unsigned thread = blockIdx.x * PLAIN_THREADS + threadIdx.x,
                   slot = thread / lanes;
    if (slot >= a.batch_streams * a.batch_frames)
        return;
    const raw* bins = bins_of(
        a, a.first_stream + slot / a.batch_frames, a.first_frame + slot % a.batch_frames);
    complex points[STAGE_POINTS];
#pragma unroll
    for (int i = 0; i < STAGE_POINTS; i++)
        points[i] = point_of(a, bins, min(thread % lanes + i * lanes, SIZE - 1u));
    complex* row = static_cast<complex*>(a.tables.scratch) + slot * SIZE;
#pragma unroll
    for (int i = 0; i < STAGE_POINTS; i++)
        if (const unsigned k = thread % lanes + i * lanes; k < SIZE)
            row[k] = points[i];
}

// A thread owns one sample that the batch finishes, or one of the tail that it leaves.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) add_up(const arguments a)
{
    await_earlier_kernels();
    const int frames = a.batch_frames, finished = frames * HOP;
    const unsigned thread = blockIdx.x * PLAIN_THREADS + threadIdx.x;
    const unsigned local = thread / (finished + TAIL), index = a.first_stream + local;
    const int place = thread % (finished + TAIL);
    if (local >= a.batch_streams)
        return;
    const complex* results =
        static_cast<complex*>(a.tables.scratch) + local * frames * SIZE;
    const bool inherits = place < TAIL && a.earlier + a.first_frame > 0;
    const summed sum =
        add_frames<DEPTH>(a,
                          inherits ? tail_of(a.tail, index)[place] : summed{},
                          place,
                          frames,
                          [&](int t, int k) { return results + t * SIZE + k; });
    if (place < finished)
        put_sample(a, index, a.first_frame + place / HOP, place % HOP, sum);
    else
        tail_of(a.next_tail, index)[place - finished] = sum;
}

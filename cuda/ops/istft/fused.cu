// Inverse FFT, window, overlap-add and gain in one kernel, for transforms that fit on
// chip.
//
// A block slides along a run of one stream's rows, COUNT frames at a time, and keeps the
// tail in shared memory. It first makes that tail from the few frames before its run. So
// memory sees each bin about once, and each sample once.
#include "ops/istft/frames.cuh"
#include "ops/stft/on_chip.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) fused(const arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x % a.n_streams;
    const long long start = blockIdx.x / a.n_streams * a.run;
    const long long end = min(start + a.run, a.n_frames);
    long long first = max(start - (DEPTH - 1), 0LL);

    summed* const tails =
        reinterpret_cast<summed*>(dynamic_shared_memory() + COUNT * layout::pitch);
    const bool inherits = first == 0 && a.earlier > 0;
    for (int place = threadIdx.x; place < TAIL; place += THREADS)
        tails[place] = inherits ? tail_of(a.tail, index)[place] : summed{};

    int now = 0; // where the tail starts; the next one is written to the other half
#pragma unroll 1
    for (; first < end; first += COUNT, now = TAIL - now) {
        const int frames = int(min(end - first, (long long)COUNT));
        transform_in_place<false>(
            a.tables.twiddles,
            [&](unsigned t, unsigned j, complex(&points)[transforms::first_radix]) {
                const raw* bins = bins_of(a, index, first + min(int(t), frames - 1));
#pragma unroll
                for (int i = 0; i < transforms::first_radix; i++)
                    points[i] = transforms::has_input(j, i)
                                    ? point_of(a, bins, j + i * transforms::input_step)
                                    : complex{};
            });
        const int finished = frames * HOP;
#pragma unroll 4
        for (int place = threadIdx.x; place < finished + TAIL; place += THREADS) {
            const summed before = place < TAIL ? tails[now + place] : summed{};
            const summed sum = add_frames<COUNT>(a, before, place, frames, result_at);
            const long long row = first + place / HOP;
            if (place >= finished)
                tails[TAIL - now + place - finished] = sum;
            else if (row >= start)
                put_sample(a, index, row, place % HOP, sum);
        }
        __syncthreads();
    }
    for (int place = threadIdx.x; end == a.n_frames && place < TAIL; place += THREADS)
        tail_of(a.next_tail, index)[place] = tails[now + place];
}

// The fused channelizer for long filters, when the decimation divides the channel count
// (filter.cuh has the sum). A thread owns one column of the input, M samples from row to
// row, and slides down it through many tiles with its taps and its window in registers.
// A tile is RUN rows, which give RUN * STEP frames. So each sample is loaded once,
// however long the filter. A block holds GROUPS such sets of M threads, each on its own
// stretch of the stream.
#include "dsp/fold.cuh"
#include "ops/channelizer/transform.cuh"

static_assert(STEP * D == M);
constexpr int FRAMES = RUN * STEP;

// One window of KEPT_ROWS + RUN rows serves all the STEP phases. For phase q, the columns
// left of q D start a row later.
constexpr int KEPT_ROWS = STEP > 1 ? P : P - 1;

__forceinline__ void
load_phase_taps(const arguments& a, int q, unsigned column, tap (&g)[P])
{
    const tap* from = static_cast<const tap*>(a.taps) + (column + M - q * D) % M;
#pragma unroll
    for (int p = 0; p < P; p++)
        g[p] = from_table(from + p * M);
}

// Frames q, q + STEP ... of the window.
__forceinline__ void filter_phase(int q,
                                  unsigned column,
                                  const tap (&g)[P],
                                  const sample* window,
                                  filtered (&values)[RUN])
{
    if (q == 0) {
        correlate<1>(g, window, values);
        return;
    }
    filtered both[RUN + 1];
    correlate<1>(g, window, both);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        values[i] = column < q * D ? both[i + 1] : both[i];
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    channelize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const unsigned index = blockIdx.x % a.n_sets, run_frames = a.tiles_per_run * FRAMES;
    const long long first_frame =
        (long long)(blockIdx.x / a.n_sets) * GROUPS * run_frames;
    if (first_frame >= a.n_frames)
        return;

    complex* frames = dynamic_shared_memory();
    complex* twiddles = frames + GROUPS * FRAMES / FRAMES_PER_FFT * layout::pitch;
    for (int i = threadIdx.x; i < layout::twiddle_count; i += THREADS)
        twiddles[i] = static_cast<const complex*>(a.twiddles)[i];

    const unsigned group = GROUPS > 1 ? threadIdx.x / M : 0,
                   column = threadIdx.x - group * M;
    tap g[STEP][P];
#pragma unroll
    for (int q = 0; q < STEP; q++)
        load_phase_taps(a, q, column, g[q]);

    const stream source = open_stream(a, index);
    long long next_row = a.start + (first_frame + group * run_frames) * D + column;
    sample window[KEPT_ROWS + RUN];
    source.load<KEPT_ROWS + RUN, M>(next_row, window);
    next_row += (KEPT_ROWS + RUN) * M;

    complex* input = frames + layout::input(fft_input(a, 0, column));
    stored* out = static_cast<stored*>(a.out) + index * a.out_pitch + first_frame * M;
    int frames_left = clamp_to_int(a.n_frames - first_frame);
    int tiles_left = min(a.tiles_per_run, unsigned(frames_left + FRAMES - 1) / FRAMES);
    while (true) {
        const bool more = --tiles_left > 0;
        __syncthreads();
#pragma unroll
        for (int q = 0; q < STEP; q++) {
            filtered values[RUN];
            filter_phase(q, column, g[q], window, values);
            store_run<layout::pitch>(input, group * FRAMES + q, values);
        }
#pragma unroll
        for (int i = 0; i < KEPT_ROWS; i++)
            window[i] = window[i + RUN];
        // Start loading the next rows now, so that they arrive during the FFT.
        fetched<INPUT_FORMAT> fresh[RUN];
        source.fetch<RUN, M>(more ? next_row : a.n_in, fresh);

        __syncthreads();
        transform_frames<GROUPS * FRAMES>(a, frames, twiddles, [&](unsigned held) {
            const int frame =
                GROUPS > 1 ? held / FRAMES * run_frames + held % FRAMES : held;
            return output_row{ out + (long long)frame * M, frame < frames_left };
        });
        if (!more)
            return;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            window[KEPT_ROWS + i] = fresh[i].value();
        next_row += RUN * M;
        out += FRAMES * M;
        frames_left -= FRAMES;
    }
}

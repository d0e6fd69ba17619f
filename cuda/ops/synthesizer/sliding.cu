// The fused synthesizer for filters whose sums fit in registers (frames.cuh has the sum).
// A thread owns COLUMNS columns of the output, and slides down them through a long
// stretch of one stream, a tile of RUN periods at a time. Each transformed sample is read
// once from shared memory, and added to all the rows that it reaches. The KEPT rows that
// are unfinished at a tile's end stay in registers.
//
// So each frame is loaded and transformed once, but for the WARM_UP periods before a
// stretch. The next tile is copied to a second buffer meanwhile. A block holds GROUPS
// such sets of threads, each with a stretch of its own.
#include "ops/synthesizer/frames.cuh"

using layout = FFT_LAYOUT;
constexpr int FRAMES = RUN * PERIOD, ADVANCE = SPAN / M, ROWS = RUN * ADVANCE;
constexpr int KEPT = (HISTORY * D + M - 1) / M, WARM_UP = (HISTORY + PERIOD - 1) / PERIOD;
constexpr int WIDTH = M / COLUMNS; // the threads of a group
constexpr int FRAME_STEP = GROUPS * layout::pitch, BUFFER = FRAMES * FRAME_STEP;

__forceinline__ void
start_copying(const frame_view& source, long long first, unsigned lane, complex* frames)
{
    if (source.input_has(first, FRAMES)) {
        const raw* in = source.in + first * FRAME_PITCH + lane;
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            complex* to = frames + layout::input(mirrored(lane + c * WIDTH));
#pragma unroll
            for (int i = 0; i < FRAMES; i++)
                frame_view::copy_input(to + i * FRAME_STEP,
                                       in + i * FRAME_PITCH + c * WIDTH);
        }
        return;
    }
#pragma unroll 1
    for (unsigned k = lane; k < M; k += WIDTH)
#pragma unroll 1
        for (int i = 0; i < FRAMES; i++)
            source.copy(
                frames + layout::input(mirrored(k)) + i * FRAME_STEP, first + i, k);
}

// Adds a tile's frames to one column, and hands each finished row to give(row, value).
template <class Give>
__forceinline__ void filter_tile(const complex* bins,
                                 const tap* taps,
                                 int column,
                                 complex (&kept)[KEPT + 1],
                                 Give give)
{
    complex sums[KEPT + ROWS];
#pragma unroll
    for (int i = 0; i < KEPT + ROWS; i++)
        sums[i] = i < KEPT ? kept[i] : complex{};
#pragma unroll
    for (int phase = 0; phase < PERIOD; phase++) {
        // This phase's frames start `late` columns into a row, so the first and the last
        // row that they reach may be partial. A tap of 0 there would spread a NaN.
        constexpr int length = DEPTH * D, most_rows = (length + 2 * M - 2) / M;
        const int first_row = phase * D / M, late = phase * D % M;
        const int n_rows = (late + length + M - 1) / M;
        tap g[most_rows];
#pragma unroll
        for (int p = 0; p < most_rows; p++)
            if (p < n_rows)
                g[p] = from_table(taps + p * M - late);
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const complex v = bins[(i * PERIOD + phase) * FRAME_STEP];
#pragma unroll
            for (int p = 0; p < most_rows; p++) {
                const int begin = late - p * M, end = begin + length;
                const int row = i * ADVANCE + first_row + p;
                if (p < n_rows && (begin <= 0 || column >= begin) &&
                    (end >= M || column < end))
                    sums[row] = multiply_add(g[p], v, sums[row]);
            }
#pragma unroll
            for (int row = i * ADVANCE; row < (i + 1) * ADVANCE; row++)
                if (phase == PERIOD - 1)
                    give(row, sums[row]);
        }
    }
#pragma unroll
    for (int i = 0; i < KEPT; i++)
        kept[i] = sums[ROWS + i];
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    synthesize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const int stretch_frames = (a.tiles_per_stretch * RUN - WARM_UP) * PERIOD;
    const auto start_of = [&](unsigned stretch) {
        return (long long)(stretch / a.n_streams) * stretch_frames;
    };
    if (start_of(blockIdx.x * GROUPS) >= a.n_frames)
        return;

    // Neighbouring threads are in STREAMS groups, whose outputs are interleaved.
    const unsigned lane = threadIdx.x / STREAMS % WIDTH;
    const unsigned group =
        GROUPS > 1 ? threadIdx.x / (STREAMS * WIDTH) * STREAMS + threadIdx.x % STREAMS
                   : 0;
    const unsigned stretch = blockIdx.x * GROUPS + group, stream = stretch % a.n_streams;
    const frame_view source(a, stream);
    const unsigned n_out =
        max(min(clamp_to_int(a.n_frames - start_of(stretch)), stretch_frames), 0) * D;
    stored* const out = output_of(a, stream) + start_of(stretch) * D * INTERLEAVE;

    complex* const buffers = dynamic_shared_memory();
    complex* const twiddles = buffers + 2 * BUFFER;
    long long frame = start_of(stretch) - WARM_UP * PERIOD;
    start_copying(source, frame, lane, buffers + group * layout::pitch);
    for (int i = threadIdx.x; i < layout::twiddle_count; i += THREADS)
        twiddles[i] = static_cast<const complex*>(a.twiddles)[i];

    complex kept[COLUMNS][KEPT + 1] = {};
#pragma unroll 1
    for (unsigned tile = 0; tile < a.tiles_per_stretch; tile++) {
        complex* frames = buffers + tile % 2 * BUFFER;
        await_copies();
        __syncthreads();
        frame += FRAMES;
        if (tile + 1 < a.tiles_per_stretch)
            start_copying(source,
                          frame,
                          lane,
                          buffers + (tile + 1) % 2 * BUFFER + group * layout::pitch);
        fft::block<layout, GROUPS * FRAMES, THREADS>{ frames, twiddles }.in_place();
        __syncthreads();

#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            const unsigned column = lane + c * WIDTH;
            const int first = (int(tile) * RUN - WARM_UP) * SPAN + int(column);
            // The taps are loaded again for each tile, which leaves the FFT their
            // registers.
            filter_tile(frames + group * layout::pitch +
                            layout::output((a.rotation + column) % M),
                        taps_of(a) + opaque(column),
                        column,
                        kept[c],
                        [&](int row, complex value) {
                            if (unsigned(first + row * M) < n_out)
                                store(out + (long long)first * INTERLEAVE +
                                          row * FRAME_PITCH,
                                      value,
                                      a.clipped);
                        });
        }
    }
}

// The fused channelizer for a decimation that divides the channel count (filter.cuh has
// the sum). A thread owns one column of the input, M samples from row to row, and slides
// down it through many tiles with its taps and its window in registers. A tile is RUN
// rows, which give RUN * PERIOD frames. So each sample is loaded once, however long the
// filter.
//
// A block holds GROUPS such sets of M threads, each on its own stretch of the stream. Or,
// where one SM has too few registers, a CLUSTER of blocks holds one set: each block
// filters some columns of all the frames, and then transforms all columns of some frames.
#include "channelizer/transform.cuh"

constexpr int FRAMES = RUN * PERIOD;
constexpr int FRAMES_HELD = FRAMES * GROUPS / CLUSTER;
constexpr int COLUMNS = M / CLUSTER;
// When oversampled, a frame's window starts a row later in the columns left of its start.
constexpr int KEPT_ROWS = PERIOD > 1 ? P : P - 1;

#if CLUSTER > 1
#define CLUSTER_DIMS __cluster_dims__(CLUSTER, 1, 1)

inline void announce_frames_free() { cluster::arrive(); }
inline void await_frames_free() { cluster::wait(); }
inline void announce_frames_full() { cluster::arrive_with_writes(); }
inline void await_frames_full() { cluster::wait(); }

__forceinline__ void store(float2* input, unsigned first, const filtered (&values)[RUN])
{
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const unsigned frame = first + i * PERIOD;
        cluster::store(reinterpret_cast<filtered*>(input),
                       frame_offset<layout::pitch>(frame % FRAMES_HELD),
                       frame / FRAMES_HELD,
                       values[i]);
    }
}
#else
#define CLUSTER_DIMS

inline void announce_frames_free() {}
inline void await_frames_free() { __syncthreads(); }
inline void announce_frames_full() {}
inline void await_frames_full() { __syncthreads(); }

__forceinline__ void store(float2* input, unsigned first, const filtered (&values)[RUN])
{
    store_run<layout::pitch>(input, first, values);
}
#endif

// Frames q, q + PERIOD ... of a tile.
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

// Asks for the block's share of the next tile, a thread for every 128 bytes.
__forceinline__ void
prefetch_rows(const stream& source, long long row_start, unsigned lane)
{
    constexpr unsigned per_line = 128 / sizeof(INPUT_FORMAT);
    constexpr unsigned width = CLUSTER > 1 ? COLUMNS : RUN * M,
                       rows = CLUSTER > 1 ? RUN : 1;
    constexpr unsigned lines = (width + per_line - 1) / per_line + 1;
#pragma unroll
    for (unsigned first = 0; first < rows * lines; first += COLUMNS) {
        const unsigned i = first + lane;
        if (i < rows * lines)
            source.prefetch(row_start +
                            (i / lines * M + min(i % lines * per_line, width - 1)));
    }
}

extern "C" __global__ void CLUSTER_DIMS __launch_bounds__(THREADS, MIN_BLOCKS)
    channelize(const arguments a)
{
    save_history(a);
    const unsigned rank = blockIdx.x % CLUSTER, team = blockIdx.x / CLUSTER;
    const unsigned run_frames = a.tiles_per_run * FRAMES;
    const long long first_frame = (long long)(team / a.n_sets) * GROUPS * run_frames;
    if (first_frame >= a.n_frames)
        return;

    float2* frames = dynamic_shared_memory();
    float2* twiddles = frames + FRAMES_HELD / FRAMES_PER_FFT * layout::pitch;
    for (int i = threadIdx.x; i < layout::twiddle_count; i += THREADS)
        twiddles[i] = static_cast<const float2*>(a.twiddles)[i];
    announce_frames_free();

    const unsigned group = GROUPS > 1 ? threadIdx.x / COLUMNS : 0;
    const unsigned lane = threadIdx.x - group * COLUMNS, column = rank * COLUMNS + lane;
    tap g[PERIOD][P];
#pragma unroll
    for (int q = 0; q < PERIOD; q++)
        load_taps(a, (column + M - q * D) % M, g[q]);

    const stream source = open_stream(a, team % a.n_sets);
    long long next_row = a.start + (first_frame + group * run_frames) * D + column;
    sample window[KEPT_ROWS + RUN];
    source.load<KEPT_ROWS + RUN, M>(next_row, window);
    next_row += (KEPT_ROWS + RUN) * M;

    float2* input = frames + layout::input(fft_input(a, 0, column));
    float2* out =
        static_cast<float2*>(a.out) + team % a.n_sets * a.out_pitch + first_frame * M;
    int frames_left = clamp_to_int(a.n_frames - first_frame);
    int tiles_left = min(a.tiles_per_run, unsigned(frames_left + FRAMES - 1) / FRAMES);
    while (true) {
        const bool more = --tiles_left > 0;
        await_frames_free();
#pragma unroll
        for (int q = 0; q < PERIOD; q++) {
            filtered values[RUN];
            filter_phase(q, column, g[q], window, values);
            store(input, group * FRAMES + q, values);
        }
        announce_frames_full();

#pragma unroll
        for (int i = 0; i < KEPT_ROWS; i++)
            window[i] = window[i + RUN];
        // The next rows travel during the FFT: to registers if there is room, else to L2.
        INPUT_FORMAT fresh[RUN];
        if (PREFETCH == 1)
            source.fetch<RUN, M>(more ? next_row : a.n_in, fresh);
        else if (more)
            prefetch_rows(source, next_row - lane, lane);

        await_frames_full();
        transform_frames<FRAMES_HELD>(frames, twiddles, [&](unsigned held) {
            const int frame = GROUPS > 1 ? held / FRAMES * run_frames + held % FRAMES
                                         : rank * FRAMES_HELD + held;
            return output_row{ out + (long long)frame * M, frame < frames_left };
        });
        if (!more)
            return;
        announce_frames_free();

        if (PREFETCH != 1)
            source.fetch<RUN, M>(next_row, fresh);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            window[KEPT_ROWS + i] = to_float(fresh[i]);
        next_row += RUN * M;
        out += FRAMES * M;
        frames_left -= FRAMES;
    }
}

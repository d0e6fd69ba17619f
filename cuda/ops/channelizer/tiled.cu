// The fused channelizer for any shape whose frames fit in shared memory (filter.cuh has
// the sum). A block owns a tile of FRAMES consecutive frames of STREAMS streams. A thread
// filters one run of one column at a time, and then the block transforms the tile.
//
// Each sample and each output crosses the memory bus once. The P - 1 rows that one run
// shares with the next are read again, from the caches. With few channels a row is too
// short to read efficiently, so STAGED first copies the tile's input to shared memory.
#include "ops/channelizer/transform.cuh"

constexpr int FRAMES = RUN * STEP * GROUPS;
constexpr int ITEMS = STREAMS * M * GROUPS * STEP;

// A thread's unit of work: one run of one column, from `frame` on.
struct item {
    unsigned stream, column, frame;

    explicit item(unsigned i)
        : stream(i % STREAMS),
          column(i / STREAMS % M),
          frame(i / (STREAMS * M) % GROUPS * (RUN * STEP) +
                (STEP > 1 ? i / (STREAMS * M * GROUPS) : 0))
    {
    }
};

struct staged_stream {
    const sample* samples;

    template <int Count, int Step>
    __forceinline__ void load(int first, sample* to) const
    {
#pragma unroll
        for (int i = 0; i < Count; i++)
            to[i] = (samples + first * STREAMS)[i * Step * STREAMS];
    }
};

// Leaves the tile's input as [time][stream].
template <int Count>
__forceinline__ void stage(const stream& source, long long start, sample* staged)
{
    constexpr int rounds = Count / THREADS, step = THREADS / STREAMS;
    const long long first = start + threadIdx.x / STREAMS;
    const bool has_extra = threadIdx.x < Count % THREADS;
    sample mine[rounds + 1];
    source.load<rounds, step>(first, mine);
    if (has_extra)
        staged[rounds * THREADS + threadIdx.x] = source[first + rounds * step];
#pragma unroll
    for (int i = 0; i < rounds; i++)
        staged[i * THREADS + threadIdx.x] = mine[i];
}

// With one or two blocks on an SM, too few loads are in flight to fill the bus. So each
// block prefetches into L2 the input of one that will start soon. The first blocks to
// start also prefetch their own.
__forceinline__ void prefetch_tile(const stream& source, long long first_frame)
{
    constexpr int per_line = 128 / sizeof(INPUT_FORMAT);
#pragma unroll 4
    for (int i = threadIdx.x * per_line; i < FRAMES * D; i += THREADS * per_line)
        source.prefetch(first_frame * D + i);
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    channelize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const unsigned tile = blockIdx.x / a.n_sets;
    const unsigned first_stream = blockIdx.x % a.n_sets * STREAMS;
    const long long first_frame = (long long)tile * FRAMES;
    if (first_frame >= a.n_frames)
        return;

    complex* frames = dynamic_shared_memory();
    const long long start = a.start + first_frame * D;
    const unsigned phase = (long long)FRAMES * D % M == 0 ? 0 : first_frame % M;
    // The last block may have fewer than STREAMS streams. Its spare threads filter the
    // last stream again, and write nothing.
    const auto source_of = [&](const item& it) {
        return open_stream(a, min(first_stream + it.stream, a.n_streams - 1));
    };
    const auto keep = [&](const item& it, const filtered(&values)[RUN]) {
        store_run<layout::pitch>(
            frames + layout::input(fft_input(a, phase + it.frame, it.column)),
            it.stream * FRAMES + it.frame,
            values);
    };

    filtered values[RUN];
#if STAGED
    // Each thread has one item, whose results wait in registers until all have read the
    // staged input. Then they can overwrite it.
    static_assert(ITEMS == THREADS);
    const item it(threadIdx.x);
    sample* staged = reinterpret_cast<sample*>(frames);
    stage<((FRAMES - 1 - (RUN - 1) * STEP) * D + fold::rows(P) * M) * STREAMS>(
        source_of(it), start, staged);
    __syncthreads();
    filter_run(a,
               staged_stream{ staged + it.stream },
               int(it.frame * D + it.column),
               it.column,
               values);
    __syncthreads();
    keep(it, values);
#else
    if (PREFETCH && blockIdx.x < a.resident_blocks)
        prefetch_tile(source_of(item(0)), first_frame);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < ITEMS; i += THREADS) {
        const item it(i);
        const long long first = start + (it.frame * D + it.column);
        filter_run(a, source_of(it), first, it.column, values);
        keep(it, values);
    }
    if (PREFETCH) {
        const unsigned next = blockIdx.x + a.blocks_ahead;
        prefetch_tile(open_stream(a, next % a.n_sets),
                      (long long)(next / a.n_sets) * FRAMES);
    }
#endif
    __syncthreads();

    constexpr long long row_pitch = (long long)INTERLEAVE * M;
    stored* out = static_cast<stored*>(a.out) + first_stream * a.out_pitch +
                  first_frame * row_pitch;
    const unsigned frames_left = clamp_to_int(a.n_frames - first_frame);
    transform_frames<STREAMS * FRAMES>(
        a, frames, static_cast<const complex*>(a.twiddles), [&](unsigned held) {
            if constexpr (STREAMS == 1)
                return output_row{ out + held * row_pitch, held < frames_left };
            const unsigned s = held / FRAMES, frame = held % FRAMES;
            return output_row{ out + s * M + frame * row_pitch,
                               frame < frames_left && first_stream + s < a.n_streams };
        });
}

// The channelizer for frames too long for shared memory, by an FFT in two levels
// (filter.cuh has the sum). With M = HEIGHT WIDTH, and w(n) = exp(-j 2 pi n / M),
//
//     v[n][r] = sum_i u[i WIDTH + n] w(i r WIDTH)
//     y[q HEIGHT + r] = sum_n v[n][r] w(n r) w(n q HEIGHT)
//
// The first kernel filters, and makes v on chip as tiled.cu makes whole frames. The
// second turns each column of v into the same column of y, so v can wait in the output.
// Each frame crosses the memory bus three times.
#include "dsp/fft/block.cuh"
#include "ops/channelizer/pieces.cuh"

using layout = FFT_LAYOUT;
constexpr unsigned HEIGHT = layout::size, WIDTH = M / HEIGHT;

// From one waiting frame to the next. A scratch has each stream's together.
constexpr long long FRAME_PITCH = (is_same<stored, complex> ? INTERLEAVE : 1LL) * M;

// Where one transform of the first level goes. A block may hold some that do not exist.
struct row_of_v {
    complex* points;
    bool exists;
};

// Prefetches into L2 the samples that a strip does not share with the tile before it.
// Narrow strips that share a line of the cache take its rows in turn.
__forceinline__ void prefetch(const arguments& a, const strip_of_block<WIDTH, RUN>& strip)
{
    constexpr unsigned per_line = 128 / sizeof(INPUT_FORMAT);
    constexpr unsigned lines = (LANES + per_line - 1) / per_line,
                       sharers = LANES < per_line ? per_line / LANES : 1;
    constexpr unsigned count = (RUN * D + WIDTH - 1) / WIDTH * lines;
    if (!strip.exists(a))
        return;
    const stream x = open_stream(a, a.first_stream + strip.stream);
    const long long first =
        a.start + (a.first_frame + strip.frame) * D + (P - 1LL) * M + strip.lane;
    for (unsigned i = threadIdx.x * sharers + strip.lane / LANES % sharers; i < count;
         i += THREADS * sharers)
        x.prefetch(first + (i / lines * WIDTH + i % lines * per_line));
}

// A block owns RUN frames of LANES neighbouring n, and a thread one run at a time.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    channelize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const strip_of_block<WIDTH, RUN> strip(a, blockIdx.x);
    if (!strip.exists(a))
        return;

    // Transforms lie as [frame][lane][stream].
    constexpr unsigned across = LANES * STREAMS;
    complex* frames = dynamic_shared_memory();
    const long long first_frame = a.first_frame + strip.frame;
    const unsigned rotation = fft_input(a, first_frame % M, strip.lane);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < HEIGHT * across; i += THREADS) {
        const unsigned s = strip.stream + i % STREAMS, lane = i / STREAMS % LANES;
        if (s >= a.piece_streams || strip.lane + lane >= WIDTH)
            continue;
        const unsigned offset = i / across * WIDTH + lane, column = strip.lane + offset;
        filtered values[RUN];
        filter_run(a,
                   open_stream(a, a.first_stream + s),
                   a.start + first_frame * D + column,
                   column,
                   values);
        store_run<across * layout::pitch>(
            frames + i % across * layout::pitch +
                layout::input((rotation + offset) / WIDTH % HEIGHT),
            0,
            values);
    }
    if (PREFETCH)
        prefetch(a, { a, blockIdx.x + a.blocks_ahead });
    __syncthreads();

    complex* tile = static_cast<complex*>(a.waiting) + strip.stream * a.stream_pitch +
                    strip.frame * FRAME_PITCH;
    const unsigned first_n = rotation % WIDTH;
    const unsigned frames_left = a.piece_frames - strip.frame;
    const auto row_of = [&](unsigned t) {
        const unsigned s = t % STREAMS, lane = t / STREAMS % LANES, frame = t / across;
        const unsigned n = min(first_n + lane, first_n + lane - WIDTH); // modulo WIDTH
        return row_of_v{ tile + s * a.stream_pitch + n * HEIGHT + frame * FRAME_PITCH,
                         (STREAMS == 1 || strip.stream + s < a.piece_streams) &&
                             (WIDTH % LANES == 0 || strip.lane + lane < WIDTH) &&
                             frame < frames_left };
    };
    using transforms = fft::block<layout, RUN * across, THREADS>;
    const transforms all{ frames, static_cast<const complex*>(a.twiddles) };
    if constexpr (DIRECT_STORE) {
        all.into([&](unsigned t, unsigned r, const auto& bins) {
            const row_of_v row = row_of(t);
#pragma unroll
            for (int i = 0; i < transforms::last_radix; i++)
                if (row.exists && transforms::has_bin(r, i))
                    (row.points + r)[i * transforms::bin_step] = bins[i];
        });
    } else {
        all.in_place();
        __syncthreads();
        fft::share_out<THREADS, RUN * across, HEIGHT>([&](unsigned t, unsigned r) {
            const row_of_v row = row_of(t);
            const complex bin = frames[t * layout::pitch + layout::output(r)];
            if (row.exists)
                row.points[r] = bin;
        });
    }
}

// The columns of all the piece's frames, one after another.
struct column_of_piece {
    unsigned r, frame, stream;
    bool exists;

    column_of_piece(const arguments& a, unsigned number)
        : r(number % HEIGHT),
          frame(number / HEIGHT % a.piece_frames),
          stream(number / HEIGHT / a.piece_frames),
          exists(stream < a.piece_streams)
    {
    }
};

// A block owns COLUMNS neighbouring columns, and a thread keeps to one of them.
extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, COLUMN_BLOCKS)
    finish(const arguments a)
{
    await_earlier_kernels();
    using strip = fft::block<COLUMN_LAYOUT, COLUMNS, COLUMN_THREADS>;
    static_assert(COLUMN_THREADS % COLUMNS == 0);
    const column_of_piece mine(a, blockIdx.x * COLUMNS + threadIdx.x % COLUMNS);
    const complex* from = static_cast<const complex*>(a.waiting) + mine.r +
                          (mine.exists ? mine.stream * a.stream_pitch : 0) +
                          mine.frame * FRAME_PITCH;
    // Of w(n r), the part for j is computed, and the rest comes from a table.
    const auto give = [&](unsigned, unsigned j, auto& v) {
#pragma unroll
        for (int i = 0; i < strip::first_radix; i++)
            v[i] = mine.exists && strip::has_input(j, i)
                       ? from[(j + i * strip::input_step) * HEIGHT]
                       : complex{};
        const complex turn = half_turns(j * mine.r * real(-2.0 / M));
        const complex* turns = static_cast<const complex*>(a.turns) + mine.r;
#pragma unroll
        for (int i = 0; i < strip::first_radix; i++)
            v[i] = v[i] * (i ? turn * from_table(turns + i * HEIGHT) : turn);
    };
    stored* out = static_cast<stored*>(a.out) + mine.r +
                  (a.first_stream + mine.stream) * a.out_pitch +
                  (a.first_frame + mine.frame) * INTERLEAVE * M;
    const auto take = [&](unsigned, unsigned q, const auto& bins) {
        if (!mine.exists)
            return;
#pragma unroll
        for (int i = 0; i < strip::last_radix; i++)
            if (strip::has_bin(q, i))
                store(out + (q + i * strip::bin_step) * HEIGHT, bins[i], a.clipped);
    };
    strip{ dynamic_shared_memory(), static_cast<const complex*>(a.column_twiddles) }
        .from_into<true, true>(give, take);
}

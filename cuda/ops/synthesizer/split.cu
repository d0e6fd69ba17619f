// The synthesizer in two kernels, for shapes that cannot be fused (frames.cuh has the
// sum). They work on a piece of the call that is small enough to stay in L2, if the
// filter allows. Its scratch is [stream][HALO + piece_frames][M] transformed frames.
#include "dsp/uneven_fold.cuh"
#include "ops/synthesizer/filter.cuh"

// Which frame of which stream a row of the scratch holds.
struct scratch_row {
    bool exists;
    frame_view source;
    long long frame;

    scratch_row(const arguments& a, unsigned row)
        : exists(row < a.piece_streams * (HALO + a.piece_frames)),
          source(a, a.first_stream + (exists ? row / (HALO + a.piece_frames) : 0)),
          frame(a.first_frame - HALO + row % (HALO + a.piece_frames))
    {
    }
};

#ifdef FFT_LAYOUT
using layout = FFT_LAYOUT;

// With the two parts of every value swapped, a forward FFT is the inverse one.
inline complex swapped(complex v) { return { v.y, v.x }; }

template <class Layout, class Give, class Take>
__forceinline__ void transform_rows(const arguments& a, Give give, Take take)
{
    if constexpr (Layout::passes > 1) {
        fft::block<Layout, GROUPS, THREADS>{ dynamic_shared_memory(),
                                             static_cast<const complex*>(a.twiddles) }
            .template from_into<false>(give, take);
    } else {
        fft::share_out<THREADS, GROUPS, 1>([&](unsigned t, unsigned) {
            complex points[Layout::size];
            give(t, 0, points);
            fft::dft(points);
            take(t, 0, points);
        });
    }
}

// A block transforms GROUPS rows.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    synthesize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const unsigned first = blockIdx.x * GROUPS;
    if (!scratch_row(a, first).exists)
        return;
    using sizes = fft::block<layout, GROUPS, THREADS>;
    transform_rows<layout>(
        a,
        [&](unsigned t, unsigned k, complex* points) {
            const scratch_row row(a, first + t);
            sample values[sizes::first_radix];
            row.source.load<sizes::first_radix, sizes::input_step>(row.frame, k, values);
#pragma unroll
            for (int i = 0; i < sizes::first_radix; i++)
                points[i] = swapped(as_complex(values[i]));
        },
        [&](unsigned t, unsigned k, const complex* bins) {
            complex* to = static_cast<complex*>(a.scratch) + ((first + t) * M + k);
            if (scratch_row(a, first + t).exists) {
#pragma unroll
                for (int i = 0; i < sizes::last_radix; i++)
                    if (sizes::has_bin(k, i))
                        to[i * sizes::bin_step] = swapped(bins[i]);
            }
        });
}
#else
// Fills the scratch for cuFFT. A thread moves GROUPS samples, THREADS apart.
extern "C" __global__ void __launch_bounds__(THREADS) synthesize(const arguments a)
{
    await_earlier_kernels();
    save_history(a);
    const unsigned first = blockIdx.x * (GROUPS * THREADS) + threadIdx.x;
    complex values[GROUPS];
#pragma unroll
    for (unsigned i = 0, at = first; i < GROUPS; i++, at += THREADS) {
        const scratch_row row(a, at / M);
        values[i] = as_complex(row.source.at(row.frame, mirrored(at % M)));
    }
#pragma unroll
    for (unsigned i = 0, at = first; i < GROUPS; i++, at += THREADS)
        if (scratch_row(a, at / M).exists)
            static_cast<complex*>(a.scratch)[at] = values[i];
}
#endif

// With a long period, a run is RUN outputs of one column in consecutive rows, which share
// their samples but not their taps. A row of such runs makes the outputs of STRIDE
// frames, so every row of them has the same taps. The few outputs beyond those are
// dropped.
constexpr bool IS_UNEVEN = STRIDE > 1;
constexpr int OUTPUT_STEP = IS_UNEVEN ? M : SPAN;

#if STRIDE > 1
__forceinline__ void filter_uneven_run(const arguments& a,
                                       const complex* newest,
                                       unsigned place,
                                       complex (&out)[RUN])
{
    // Read from the oldest frame on, the taps go backwards.
    const tap* last = taps_of(a) + opaque(HALO * D + place);
    uneven_fold<D, M, RUN, HALO + 1, CHUNK>::run<complex>(
        D - 1 - place,
        [&](int step, auto& window) {
#pragma unroll
            for (int i = 0; i < sizeof window / sizeof(complex); i++)
                window[i] = (newest + (step - HALO) * M)[i * M];
        },
        [&](int step, int offset) { return from_table(last - step * D - offset); },
        out);
}
#endif

// A thread owns one run. The runs form a table row_width wide, and a block takes a strip
// of it, so that its warps read the same columns of the scratch and share them in L1.
extern "C" __global__ void __launch_bounds__(gd_synthesizer_filter_threads, 2)
    filter(const arguments a)
{
    await_earlier_kernels();
    constexpr unsigned strip = gd_synthesizer_strip_threads / STREAMS;
    constexpr unsigned height =
        gd_synthesizer_filter_threads / gd_synthesizer_strip_threads;
    const unsigned strips = (a.row_width + strip - 1) / strip;
    const unsigned block = blockIdx.x % a.blocks_per_set;
    const unsigned lane = threadIdx.x % gd_synthesizer_strip_threads;
    const unsigned s = blockIdx.x / a.blocks_per_set * STREAMS + lane % STREAMS;
    const unsigned across = block % strips * strip + lane / STREAMS;
    const unsigned down =
        block / strips * height + threadIdx.x / gd_synthesizer_strip_threads;
    const unsigned run = down * a.row_width + across;
    const unsigned start =
        IS_UNEVEN ? run / M * (STRIDE * D) + run % M : start_of_run(run);
    int left = min(clamp_to_int(a.n_frames - a.first_frame), int(a.piece_frames)) * D;
    if (IS_UNEVEN)
        left = min(left, int(run / M + 1) * (STRIDE * D));
    if (lane / STREAMS >= strip || across >= a.row_width || s >= a.piece_streams ||
        start >= left)
        return;

    const unsigned column = (a.rotation + a.first_frame * D + start) % M;
    const unsigned row = s * (HALO + a.piece_frames) + HALO + start / D;
    complex values[RUN];
    const complex* newest = static_cast<const complex*>(a.scratch) + (row * M + column);
#if STRIDE > 1
    filter_uneven_run(a, newest, start % D, values);
#else
    filter_run<M>(a, newest, start % D, values);
#endif
    stored* out =
        output_of(a, a.first_stream + s) + (a.first_frame * D + start) * INTERLEAVE;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (int(start) + i * OUTPUT_STEP < left)
            store(out + (long long)i * OUTPUT_STEP * INTERLEAVE, values[i], a.clipped);
}

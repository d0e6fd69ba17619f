// split.cu's transform with no scratch, for Hopper. A cluster of blocks owns one unit.
// Each block makes u_r[n] for its share of n, and sends it to the shared memory of the
// block that transforms residue r. Memory sees each sample once.
#include "ops/welch/sum_on_chip.cuh"

constexpr int BLOCKS = RESIDUES / COUNT, SHARE = SIZE / BLOCKS, TURNS = SHARE / THREADS;
static_assert(RESIDUES % COUNT == 0 && SIZE % (BLOCKS * THREADS) == 0);

// Where the other blocks send the input of transform t. It is the transform's own memory,
// but in natural order, since only contiguous stores to another block are fast.
inline complex* inbox(unsigned t) { return dynamic_shared_memory() + t * layout::pitch; }

// Computes this block's share of every residue, and sends each to its block. It must
// first wait until the others are done with the previous segment, and does so as late as
// it can.
__forceinline__ void
send_share(const arguments& a, const segment& s, unsigned slot, unsigned rank)
{
    trend line, rest{};
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        const unsigned n = rank * SHARE + turn * THREADS + threadIdx.x;
        sample values[RESIDUES];
        s.read<RESIDUES, SIZE>(n, values);
        if (turn == 0)
            line = trend_of(a, slot);
#pragma unroll
        for (int r = 0; LOBE && r < RESIDUES; r++)
            rest.add(detrended(line, values[r], n, r * SIZE), 0);
        weigh<RESIDUES, SIZE>(a, n, line, values);
        complex v[RESIDUES];
#pragma unroll
        for (int r = 0; r < RESIDUES; r++)
            v[r] = as_complex(values[r]);
        fft::dft(v);
        transforms::apply_twiddles<SIZE>(
            v, static_cast<const complex*>(a.split_twiddles) + n);
        if (turn == 0)
            await_cluster();
#pragma unroll
        for (int r = 0; r < RESIDUES; r++)
            send_to_block(r / COUNT, inbox(r % COUNT) + n, v[r]);
    }
    arrive_in_cluster();
#if LOBE
    rest = rest.across_lanes();
    if (threadIdx.x % WARP == 0)
        record_of(a, slot).rests[(rank * THREADS + threadIdx.x) / WARP] = rest;
#endif
}

// Prefetches into L2 the samples of the next segment that this one does not have.
__forceinline__ void prefetch_next(const segment& s, unsigned rank)
{
    constexpr int per_line = 128 / sizeof(raw);
#pragma unroll 2
    for (int n = (rank * THREADS + threadIdx.x) * per_line; n < STEP;
         n += BLOCKS * THREADS * per_line)
        s.x.prefetch(s.start + NPERSEG + n);
}

extern "C" __global__ void __cluster_dims__(BLOCKS) __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x / BLOCKS, rank = blockIdx.x % BLOCKS;
    const unit u = unit::number(a, index);
    const auto give = [](int, unsigned t, unsigned j, auto& v) {
#pragma unroll
        for (int r = 0; r < transforms::first_radix; r++)
            v[r] = inbox(t)[j + r * transforms::input_step];
        __syncthreads(); // the first pass overwrites the inbox
    };
    own_bins own(twiddles_for<false>(a));
    arrive_in_cluster();
#pragma unroll 1
    for (int i = 0; i < u.count; i++) {
        const segment s(a, 0, u, i);
        const unsigned slot = slot_of(a, index, i, 0);
        send_share(a, s, slot, rank);
        if (i + 1 < u.count)
            prefetch_next(s, rank);
        await_cluster();
        own.add_residues(a, give, slot, rank * COUNT);
        arrive_in_cluster();
    }
    await_cluster();
    own.for_each([&](unsigned t, unsigned k, const bin_sums& sums) {
        sums.store(a, index, (rank * COUNT + t) * SIZE + k);
    });
}

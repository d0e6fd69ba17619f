// The designed filter below a rate of 1. Each sample and each output crosses the memory
// bus once, and the work for a sample does not grow as the rate falls.
//
// A block gathers a tile of cells in shared memory, in rounds. In each it stages some
// input, and each thread spreads the samples of a few cells, or of a part of one, over
// W sums in registers. Then each thread slides the sharp filter over RUN outputs.
//
// Sums that reach into another thread's cells are added in a fixed order, with no
// atomics, so a result is the same every time.
#pragma once

#include "ops/arb_resampler/tile.cuh"

namespace decimator {

constexpr int PAIRS = ROWS * RUN + K + W / 2;

// Two cells, which the sharp filter loads at once.
struct alignas(sizeof(sample) < 16 ? 2 * sizeof(sample) : 16) pair {
    sample cell[2];
};

// z[k] of arguments.h. It is kept one place on, so that an output starts at a pair.
inline sample& cell_at(pair* cells, unsigned k)
{
    if constexpr (SIDE == 1)
        return reinterpret_cast<sample*>(cells)[k + 1];
    return cells[(k + 1) / 2 * SIDE].cell[(k + 1) % 2];
}

// A thread's share of a round. Times and samples count from the round's first sample.
struct share {
    unsigned first_part;
    short_time edge; // of that part, plus 1
    int end;         // of its samples
};

// Stores the cells that no later sample of the share adds to, and leaves the last W.
__forceinline__ void
spread(const arguments& a, const sample* staged, share s, pair* cells, sample (&sums)[W])
{
    const short_time length(a.part);
    const unsigned into_cell = (unsigned long long)s.first_part << (32 - a.halvings);
    const real per_sample = 2 * a.real_rate(),
               offset = fma(real(into_cell), real(0x1p-32), -real(0.5));
    int i = s.edge.whole();
    real weights[W];
#pragma unroll 1
    for (int part = 0;; part++) {
        const real u =
            fma(real(~s.edge.fraction()), per_sample * short_time::unit, offset);
        s.edge += length;
        const bool is_last = part + 1 == a.parts_each;
        const int end = is_last ? s.end : int(s.edge.whole());

        // The first sample also moves the sums on by a cell. An empty cell adds 0.
        const sample first = i < end ? staged[staged_at(i, a.skew)] : sample{};
        pulse_weights(a, u, weights);
#pragma unroll
        for (int j = 0; j < W; j++)
            sums[j] = j + 1 < W ? multiply_add(weights[j], first, sums[j + 1])
                                : weights[j] * first;
        real count = real(1);
#pragma unroll 1
        for (i++; i < end; i++, count++) {
            const sample v = staged[staged_at(i, a.skew)];
            pulse_weights(a, fma(count, per_sample, u), weights);
#pragma unroll
            for (int j = 0; j < W; j++)
                sums[j] = multiply_add(weights[j], v, sums[j]);
        }
        if (is_last)
            return;
        i = end;
        cell_at(cells, s.first_part + part) = sums[0];
    }
}

// Where threads have whole cells. Those that add to the same one take turns.
__forceinline__ void add_sums(const arguments& a,
                              bool has_share,
                              unsigned last_cell,
                              const sample (&sums)[W],
                              pair* cells)
{
    int turn_ends = 0;
#pragma unroll
    for (int j = 0; j < W; j++) {
        if (j == turn_ends) {
            __syncthreads();
            turn_ends += a.parts_each;
        }
        if (has_share)
            cell_at(cells, last_cell + j) = cell_at(cells, last_cell + j) + sums[j];
    }
}

// Where threads have parts of cells. Those of one cell and warp add their sums up, and
// then trade them where the input was staged.
__forceinline__ void add_sums_of_parts(const arguments& a,
                                       int row,
                                       unsigned first_cell,
                                       sample (&sums)[W],
                                       sample* traded,
                                       pair* cells)
{
    int together = 0; // log2 of the rows that have been added up
#pragma unroll 1
    for (; together < a.halvings && SIDE << together < 32; together++)
#pragma unroll
        for (int j = 0; j < W; j++)
            sums[j] = sums[j] + from_lane_across(sums[j], SIDE << together);
    __syncthreads();
    if ((row & ((1 << together) - 1)) == 0)
#pragma unroll
        for (int j = 0; j < W; j++)
            traded[(j * ROWS + (row >> together)) * SIDE] = sums[j];
    __syncthreads();
    const int n_cells = max(ROWS >> a.halvings, 1);
    const int warps = min(1 << a.halvings, ROWS) >> together; // that share a cell
    if (row < n_cells + W - 1) {
        sample total{};
#pragma unroll 1
        for (int warp = 0; warp < warps; warp++)
#pragma unroll
            for (int j = 0; j < W; j++)
                if (unsigned(row - j) < unsigned(n_cells))
                    total = total + traded[(j * ROWS + (row - j) * warps + warp) * SIDE];
        cell_at(cells, first_cell + row) = cell_at(cells, first_cell + row) + total;
    }
    __syncthreads();
}

// RUN outputs, from the pair that the first one starts at.
__forceinline__ void sharpen(const arguments& a, const pair* cells, sample* out)
{
    sample sums[RUN] = {};
#pragma unroll
    for (int n = 0; n < RUN + K - 1; n++) {
        const pair v = cells[n * SIDE];
#pragma unroll
        for (int m = 0; m < RUN; m++)
            if (n >= m && n - m < K) {
                sums[m] = multiply_add(sharp_tap(a, 2 * (n - m)), v.cell[0], sums[m]);
                sums[m] = multiply_add(sharp_tap(a, 2 * (n - m) + 1), v.cell[1], sums[m]);
            }
    }
#pragma unroll
    for (int m = 0; m < RUN; m++)
        out[m * SIDE] = a.real_rate() * sums[m];
}

} // namespace decimator

extern "C" __global__ void __launch_bounds__(THREADS) decimate(const arguments a)
{
    await_earlier_kernels();
    using namespace decimator;
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);

    const tile t(a);
    const stream x = open_stream(a.input, t.index);
    pair* const memory = reinterpret_cast<pair*>(dynamic_shared_memory());
    pair* cells = memory + t.column;
    sample* staged = reinterpret_cast<sample*>(memory + PAIRS * SIDE) + t.column;
    for (int i = t.row; i < t.n_out + K + W; i += ROWS)
        cells[i * SIDE] = {};

    // A part has the samples after its edge, up to the next edge.
    const gd_arb_time start = place_of(a, t.first);
    const auto edge_of = [&](unsigned part) { return later(start, a.part, part); };
    const int n_shares =
        divide_up((2 * t.n_out + 2 * K + W - 3) << a.halvings, a.parts_each);

    // The last round goes first, so that sums are added to cells that have been stored.
    long long end = edge_of(n_shares * a.parts_each).whole;
#pragma unroll 1
    for (int first = (n_shares - 1) / ROWS * ROWS; first >= 0; first -= ROWS) {
        const long long before = edge_of(first * a.parts_each).whole;
        const int count = int(end - before);
        end = before;
        stage(x, before + 1, count, t.row, a.skew, staged);
        __syncthreads();

        const unsigned part = (first + t.row) * a.parts_each;
        const bool has_share = first + t.row < n_shares;
        sample sums[W] = {};
        if (has_share) {
            gd_arb_time edge = edge_of(part);
            edge.whole -= before;
            const int last = int(edge_of(part + a.parts_each).whole - before);
            spread(a, staged, { part, short_time(edge), last }, cells, sums);
        }
        if (a.halvings == 0)
            add_sums(a, has_share, part + a.parts_each - 1, sums, cells);
        else
            add_sums_of_parts(a, t.row, first >> a.halvings, sums, staged, cells);
    }
    __syncthreads();

    // The outputs go by way of shared memory, so that a warp stores neighbours.
    if (t.row * RUN < t.n_out)
        sharpen(a, cells + (t.row * RUN + W / 2) * SIDE, staged + t.row * RUN * SIDE);
    __syncthreads();
    stored* out = output_at(a, t.index, t.first + t.row);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (t.is_wanted && t.row + i * ROWS < t.n_out)
            store(out + (long long)i * ROWS * INTERLEAVE,
                  staged[(t.row + i * ROWS) * SIDE],
                  a.clipped);
}

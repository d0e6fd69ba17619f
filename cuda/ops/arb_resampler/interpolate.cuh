// The designed filter at a rate of 1 or more. Each sample and each output crosses the
// memory bus once.
//
// A block stages a tile of input. Each thread slides the sharp filter over RUN samples,
// with its sums in registers, and leaves their cells in shared memory. Then each thread
// takes outputs in turn, and weighs W cells for each.
//
// Even cells and odd ones have a plane each. Near a rate of 1, neighbouring outputs are
// two cells apart, and would else meet in the banks.
#pragma once

#include "ops/arb_resampler/tile.cuh"

namespace interpolator {

// The cells of RUN samples.
__forceinline__ void sharpen(const arguments& a, const sample* x, sample* even_cells)
{
    sample even[RUN] = {}, odd[RUN] = {};
#pragma unroll
    for (int n = 0; n < RUN + K - 1; n++) {
        const sample v = x[n * SIDE];
#pragma unroll
        for (int b = 0; b < RUN; b++)
            if (n >= b && n - b < K) {
                even[b] = multiply_add(sharp_tap(a, 2 * (n - b) + 1), v, even[b]);
                odd[b] = multiply_add(sharp_tap(a, 2 * (n - b)), v, odd[b]);
            }
    }
#pragma unroll
    for (int b = 0; b < RUN; b++) {
        even_cells[b * SIDE] = even[b];
        even_cells[(PLANE + b) * SIDE] = odd[b];
    }
}

// The output at a place among the cells.
__forceinline__ sample weigh(const arguments& a, const sample* cells, short_time place)
{
    real weights[W];
    pulse_weights(a, fma(real(place.fraction()), short_time::unit, -real(0.5)), weights);
    const unsigned k = place.whole();
    const sample* first = cells + (k / 2 + k % 2 * PLANE) * SIDE;
    const sample* second = cells + ((k + 1) / 2 + (k + 1) % 2 * PLANE) * SIDE;
    sample sum = weights[0] * first[0];
#pragma unroll
    for (int i = 1; i < W; i++)
        sum = multiply_add(weights[i], (i % 2 ? second : first)[i / 2 * SIDE], sum);
    return sum;
}

} // namespace interpolator

extern "C" __global__ void __launch_bounds__(THREADS) interpolate(const arguments a)
{
    await_earlier_kernels();
    using namespace interpolator;
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);

    const tile t(a);
    sample* cells = reinterpret_cast<sample*>(dynamic_shared_memory()) + t.column;
    sample* staged = cells + 2 * PLANE * SIDE;
    const gd_arb_time start = place_of(a, t.first), into = { 0, start.fraction };
    const int n_in = int(later(into, a.step, t.n_out - 1).whole) + W / 2 + 1;

    stage(open_stream(a.input, t.index), start.whole, n_in + K - 1, t.row, 0, staged);
    __syncthreads();
    if (t.row * RUN < n_in)
        sharpen(a, staged + t.row * RUN * SIDE, cells + t.row * RUN * SIDE);
    __syncthreads();
    if (!t.is_wanted)
        return;

    short_time place(later(into, a.step, t.row), 1);
    const short_time stride(later({}, a.step, ROWS), 1);
    stored* out = output_at(a, t.index, t.first + t.row);
#pragma unroll 3
    for (int m = t.row; m < t.n_out; m += ROWS) {
        store(out, weigh(a, cells, place), a.clipped);
        out += (long long)ROWS * INTERLEAVE;
        place += stride;
    }
}

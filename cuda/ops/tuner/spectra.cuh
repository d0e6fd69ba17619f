// Step 2: the spectrum of each window.
//
// One too long for shared memory is a table of HEIGHT rows, with sample n in row
// n / WIDTH. One kernel transforms its columns, and the next its rows, which leaves bin k
// in row k % HEIGHT. Only bins that a tuner reads are stored, so memory moves 24 to 32
// bytes a point, or 8 to 16 for a spectrum of one row, and twice that in double.
#pragma once

#include "ops/tuner/common.cuh"

using row_strip = transforms<ROWS>;
constexpr unsigned WIDTH = row_strip::size;

#ifdef COLUMNS
using column_strip = transforms<COLUMNS>;
constexpr unsigned HEIGHT = column_strip::size;
#else
constexpr unsigned HEIGHT = 1;
#endif

constexpr unsigned SPECTRUM = HEIGHT * WIDTH;

#ifdef ZOOM
#include "ops/tuner/zoom.cuh"

inline unsigned spectra_each(const arguments& a) { return a.shape.tuners; }

template <int Step, int Count>
__forceinline__ void
load_window(const arguments& a, unsigned index, unsigned first, complex (&v)[Count])
{
    const complex* from = zoomed_stream(a, index / a.n_windows) + first +
                          gd_window_start(&a, index % a.n_windows) / ZOOM_DECIMATION;
#pragma unroll
    for (int i = 0; i < Count; i++)
        v[i] = from_input(from + i * Step);
}
#else
inline unsigned spectra_each(const arguments&) { return 1; }

template <int Step, int Count>
__forceinline__ void
load_window(const arguments& a, unsigned index, unsigned first, complex (&v)[Count])
{
    load_input<Step>(
        a, index / a.n_windows, gd_window_start(&a, index % a.n_windows) + first, v);
}
#endif

#ifdef COLUMNS
extern "C" __global__ void __launch_bounds__(column_strip::threads,
                                             column_strip::resident)
    transform_columns(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    constexpr unsigned strips = WIDTH / column_strip::count;
    const unsigned index = blockIdx.x / strips,
                   first = blockIdx.x % strips * column_strip::count;
    complex* table = static_cast<complex*>(a.tables) + (long long)index * SPECTRUM;
    // Row r = k + i bin_step needs the factor exp(-j 2 pi r column / SPECTRUM). The part
    // for k is computed, and the rest comes from a table.
    const auto take = [&](unsigned t, unsigned k, const auto& bins) {
        const unsigned column = first + t;
        const complex turn = half_turns(column * k * (-real(2) / SPECTRUM));
        complex v[column_strip::last_radix];
#pragma unroll
        for (int i = 0; i < column_strip::last_radix; i++)
            v[i] = bins[i] * turn;
        column_strip::apply_twiddles<WIDTH>(
            v, static_cast<const complex*>(a.join_twiddles) + column);
#pragma unroll
        for (int i = 0; i < column_strip::last_radix; i++)
            table[(k + i * column_strip::bin_step) * WIDTH + column] = v[i];
    };
    column_strip{ dynamic_shared_memory(), a.column_twiddles }.from_into<true, true>(
        [&](unsigned t, unsigned j, auto& v) {
            load_window<column_strip::input_step * WIDTH>(
                a, index, j * WIDTH + first + t, v);
        },
        take);
}
#endif

extern "C" __global__ void __launch_bounds__(row_strip::threads, row_strip::resident)
    transform_rows(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    // The last rows come first, since those are what the kernel before has left in L2.
    const unsigned first = (gridDim.x - 1 - blockIdx.x) * row_strip::count;
    const unsigned last = a.n_streams * spectra_each(a) * a.n_windows * HEIGHT - 1;
    const auto give = [&](unsigned t, unsigned j, auto& v) {
        if constexpr (HEIGHT > 1) {
            const complex* from = static_cast<const complex*>(a.tables) +
                                  (long long)(first + t) * WIDTH + j;
#pragma unroll
            for (int i = 0; i < row_strip::first_radix; i++)
                v[i] = from_input(from + i * row_strip::input_step);
        } else {
            load_window<row_strip::input_step>(a, min(first + t, last), j, v);
        }
    };
    const auto take = [&](unsigned t, unsigned k, const auto& v) {
        const unsigned row = first + t, bin = k * HEIGHT + row % HEIGHT;
        const unsigned wanted = row > last ? 0
                                : a.wanted ? from_table(a.wanted + bin / gd_mask_bins)
                                           : ~0u;
        complex* to =
            static_cast<complex*>(a.spectra) + (long long)(row / HEIGHT) * SPECTRUM + bin;
#pragma unroll
        for (int i = 0; i < row_strip::last_radix; i++)
            if (wanted >> i & 1)
                to[(i ^ row_strip::last_radix / 2) * row_strip::bin_step * HEIGHT] = v[i];
    };
    row_strip{ dynamic_shared_memory(), a.row_twiddles }.from_into<false, (HEIGHT > 1)>(
        give, take);
}

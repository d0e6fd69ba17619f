// The F stage's filter. With g the padded taps reversed, frame m is the forward FFT of
//
//     u[c] = sum_p g[c + p M] (row[m + p][c] - mean[m])
//
// for columns c < M and p < P. That is the channelizer's frame but for a phase in each
// bin, which the products cancel. A thread filters a run of frames of one column, so the
// run's rows are loaded once.
#pragma once

#include "dsp/fold.cuh"
#include "ops/xcorr/products.cuh"

using sample = decltype(to_real(raw{}));

constexpr int P = BRANCH_TAPS, CHUNK = P < 8 ? P : 8;

inline int row_count(const arguments& a) { return a.n_frames + P - 1; }

// An input's rows from first_row on, whether they are in this call's samples or in the
// ring of earlier ones. Past the last row they read as 0.
struct any_rows {
    const arguments& a;
    int index, first_row;

    // For a sample past the end, it loads a tap and throws it away. A branch around the
    // load would make each load wait for the one before.
    __forceinline__ sample at(int row, int column) const
    {
        const gd_xcorr_input& input = a.inputs[index];
        const long long start = input.first + (long long)(first_row + row) * M;
        const bool is_there = first_row + row < row_count(a);
        const int n = clamp_to_int(start) + column,
                  wrapped = a.ring_ends[index] + min(n, 0);
        const raw* in_call = static_cast<const raw*>(input.in) + start + column;
        const raw* in_ring = static_cast<const raw*>(a.rings) +
                             (long long)index * a.ring_samples +
                             (wrapped < 0 ? wrapped + a.ring_samples : wrapped);
        const raw* from = n >= 0 ? in_call : in_ring;
        const sample v =
            to_real(from_input(is_there ? from : static_cast<const raw*>(a.taps)));
        return is_there ? v : sample{};
    }

    // The address of the first row, if n_rows exist and are contiguous in memory, as they
    // nearly always are. Otherwise null.
    __forceinline__ const raw* in_one_piece(int n_rows) const
    {
        const gd_xcorr_input& input = a.inputs[index];
        const long long n = input.first + (long long)first_row * M, count = n_rows * M;
        if (first_row + n_rows > row_count(a))
            return nullptr;
        if (n >= 0)
            return static_cast<const raw*>(input.in) + n;
        const long long place =
            a.ring_ends[index] + n + (a.ring_ends[index] + n < 0) * a.ring_samples;
        return n + count <= 0 && place + count <= a.ring_samples
                   ? static_cast<const raw*>(a.rings) +
                         (long long)index * a.ring_samples + place
                   : nullptr;
    }
};

// Rows that are contiguous in memory, and so need no checks.
struct plain_rows {
    const raw* first;

    __forceinline__ sample at(int row, int column) const
    {
        return to_real(from_input(first + column + row * M));
    }
};

// Filters Run frames, from `row` on, with the Taps taps from number p on.
template <int Taps, int Run, class Rows>
__forceinline__ void filter_chunk(const arguments& a,
                                  const Rows& rows,
                                  int row,
                                  int column,
                                  int p,
                                  const sample (&means)[Run],
                                  sample (&out)[Run])
{
    real g[Taps];
    sample window[Run + Taps - 1];
#pragma unroll
    for (int i = 0; i < Run + Taps - 1; i++)
        window[i] = rows.at(row + p + i, column);
#pragma unroll
    for (int i = 0; i < Taps; i++)
        g[i] = from_table(static_cast<const real*>(a.taps) + column + (p + i) * M);
    correlate<1>(g, window, out);
    real weight = real(0);
#pragma unroll
    for (int i = 0; REMOVE_DC && i < Taps; i++)
        weight += g[i];
#pragma unroll
    for (int f = 0; REMOVE_DC && f < Run; f++)
        out[f] = multiply_add(-weight, means[f], out[f]);
}

// The run that starts `row` rows into `rows`, and `frame` frames into the piece.
template <int Run, class Rows>
__forceinline__ void filter_run(const arguments& a,
                                const Rows& rows,
                                int input,
                                int frame,
                                int row,
                                int column,
                                sample (&out)[Run])
{
    sample means[Run];
#pragma unroll
    for (int f = 0; REMOVE_DC && f < Run; f++)
        means[f] = from_input(static_cast<const sample*>(a.means) + input * row_count(a) +
                              min(frame + f, int(a.n_frames) - 1));
    constexpr int last = (P - 1) / CHUNK * CHUNK;
    filter_chunk<P - last>(a, rows, row, column, last, means, out);
#pragma unroll 1
    for (int p = 0; p < last; p += CHUNK) {
        sample part[Run];
        filter_chunk<CHUNK>(a, rows, row, column, p, means, part);
#pragma unroll
        for (int f = 0; f < Run; f++)
            out[f] = out[f] + part[f];
    }
}

#if REMOVE_DC
// A warp sums a row.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    sum_rows(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const int index = blockIdx.x * (PLAIN_THREADS / WARP) + threadIdx.x / WARP;
    if (index >= INPUTS * row_count(a))
        return;
    const any_rows rows{ a, index / row_count(a), index % row_count(a) };
    double2 sum{};
#pragma unroll 1
    for (int first = threadIdx.x % WARP; first < M; first += 16 * WARP) {
        complex part{};
#pragma unroll
        for (int i = 0; i < 16 * WARP && i < M; i += WARP)
            if (first + i < M)
                part = part + as_complex(rows.at(0, first + i));
        sum = sum + double2{ part.x, part.y };
    }
    sum = across_warp(sum);
    if (threadIdx.x % WARP == 0)
        static_cast<double2*>(a.row_sums)[index] = sum;
}

// A thread makes one frame's mean.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    find_means(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const int index = blockIdx.x * PLAIN_THREADS + threadIdx.x,
              frame = index % row_count(a);
    if (index >= INPUTS * row_count(a) || frame >= a.n_frames)
        return;
    double2 sum{};
    for (int p = 0; p < P; p++)
        sum = sum + static_cast<const double2*>(a.row_sums)[index + p];
    const double2 mean = sum * (1.0 / M / P);
    const complex narrow = to_real(mean);
    memcpy(static_cast<sample*>(a.means) + index, &narrow, sizeof(sample));
}
#endif

// Long correlations in three kernels (stretch.cuh has the sum). A transform is a table of
// HEIGHT x WIDTH points, sample n at row n / WIDTH, and bin k at row k % HEIGHT:
//
//     begin      pads, and transforms the columns
//     multiply   twiddles and transforms the rows, multiplies, and does both again
//     end        transforms the columns, and keeps the lags that are wanted
//
// No whole spectrum is ever stored, and nothing is transposed. For two inputs and every
// lag, memory moves 64 bytes for each point of the transform.
#include "dsp/fft/block.cuh"
#include "ops/lag/stretch.cuh"

using column_layout = COLUMN_LAYOUT;
using row_layout = ROW_LAYOUT;

constexpr unsigned HEIGHT = column_layout::size, WIDTH = row_layout::size;
constexpr unsigned STRIPS = WIDTH / COLUMNS;
constexpr int SM_THREADS = 4096 / sizeof(real); // so many have registers for a butterfly

inline complex* table_of(const arguments& a, unsigned index)
{
    return static_cast<complex*>(a.spectra) + (long long)index * SIZE;
}

// Each row of a product is stored rotated by this many points, so that the kernel `end`
// writes whole 32-byte sectors of the output. The lags of 2^22 samples then take an H200
// 210 us, not 238.
inline unsigned skew_for(const stored* lags)
{
    return (reinterpret_cast<size_t>(lags) / sizeof(stored) + MAX_LAG) % 16;
}

// A block transforms COLUMNS neighbouring columns. get(row, column) supplies a point, and
// put(row, column, v) takes one.
template <class Get, class Put>
__forceinline__ void transform_strip(const arguments& a, Get get, Put put)
{
    using strip = fft::block<column_layout, COLUMNS, COLUMN_THREADS>;
    const unsigned first = blockIdx.x % STRIPS * COLUMNS;
    strip{ dynamic_shared_memory(), static_cast<const complex*>(a.column_twiddles) }
        .from_into<true, true>(
            [&](unsigned t, unsigned j, auto& v) {
#pragma unroll
                for (int i = 0; i < strip::first_radix; i++)
                    v[i] = get(j + i * strip::input_step, first + t);
            },
            [&](unsigned t, unsigned k, const auto& v) {
#pragma unroll
                for (int i = 0; i < strip::last_radix; i++)
                    put(k + i * strip::bin_step, first + t, v[i]);
            });
}

extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, SM_THREADS / COLUMN_THREADS)
    begin(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x / STRIPS;
    const raw* samples = stretch_of(a, index / INPUTS, index % INPUTS);
    complex* table = table_of(a, index);
    transform_strip(
        a,
        [&](unsigned r, unsigned c) { return padded(a, samples, r * WIDTH + c); },
        [&](unsigned r, unsigned c, complex v) { table[r * WIDTH + c] = v; });
}

extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, SM_THREADS / COLUMN_THREADS)
    end(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned row = blockIdx.x / STRIPS;
    const complex* table = table_of(a, row + row / (INPUTS - 1) + 1);
    stored* lags = lags_of(a, row);
    transform_strip(
        a,
        [&](unsigned r, unsigned c) { return from_input(table + r * WIDTH + c); },
        [&](unsigned r, unsigned c, complex v) {
            deliver(lags, r * WIDTH + (c - skew_for(lags)) % WIDTH, v);
        });
}

constexpr unsigned RADIX = 16, STEP = WIDTH / RADIX, ROWS = gd_lag_threads / STEP;

inline complex root(unsigned n) { return half_turns(n * (real(-2) / SIZE)); }

// A thread owns the points j + i STEP of one row, before and after each transform. The
// result replaces the row of its own input.
extern "C" __global__ void __launch_bounds__(gd_lag_threads,
                                             SM_THREADS / 2 / gd_lag_threads)
    multiply(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    using transforms = fft::block<row_layout, ROWS, gd_lag_threads>;
    static_assert(transforms::first_radix == RADIX && transforms::last_radix == RADIX);
    __shared__ complex coarse_roots[ROWS][RADIX];
    const unsigned own = threadIdx.x / STEP, j = threadIdx.x % STEP;
    const unsigned stretch = blockIdx.x / (HEIGHT / ROWS);
    const unsigned row = blockIdx.x % (HEIGHT / ROWS) * ROWS + own;
    complex* place = table_of(a, stretch * INPUTS) + row * WIDTH + j;
    if (j < RADIX)
        coarse_roots[own][j] = root(row * j * STEP);
    const complex fine_root = root(row * j);

    complex v[RADIX], reference[RADIX];
    const auto twiddle = [&] {
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            v[i] = v[i] * (fine_root * coarse_roots[own][i]);
    };
    const auto copy = [](const complex(&from)[RADIX], complex(&to)[RADIX]) {
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            to[i] = from[i];
    };
    const auto transform = [&] {
        transforms{ dynamic_shared_memory(), static_cast<const complex*>(a.row_twiddles) }
            .from_into<false>(
                [&](unsigned, unsigned, auto& points) { copy(v, points); },
                [&](unsigned, unsigned, const auto& bins) { copy(bins, v); });
    };
#pragma unroll 1
    for (int input = 0; input < INPUTS; input++, place += SIZE) {
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            v[i] = place[i * STEP];
        if (input + 1 < INPUTS)
            prefetch_to_l2(place + SIZE + j * (RADIX - 1));
        __syncthreads();
        twiddle();
        transform();
        if (a.whiten || a.band_low > -SIZE / 2 || a.band_high < SIZE / 2)
#pragma unroll
            for (int i = 0; i < RADIX; i++)
                v[i] = weighted(a, v[i], row + (j + i * STEP) * HEIGHT);
        if (input == 0) {
            copy(v, reference);
            continue;
        }
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            v[i] = reference[i] * conjugate(v[i]);
        __syncthreads();
        transform();
        twiddle();
        const unsigned skew = skew_for(lags_of(a, stretch * (INPUTS - 1) + input - 1));
#pragma unroll
        for (int i = 0; i < RADIX - 1; i++)
            (place + skew)[i * STEP] = v[i];
        (place - j)[(j + skew + WIDTH - STEP) % WIDTH] = v[RADIX - 1];
    }
}

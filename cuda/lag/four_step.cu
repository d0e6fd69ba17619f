// Long correlations in three kernels (stretch.cuh has the sum). A transform is a table of
// HEIGHT x WIDTH points, sample n at row n / WIDTH, and bin k at row k % HEIGHT:
//
//     begin      pads, and transforms the columns
//     multiply   twiddles and transforms the rows, multiplies, and does both again
//     end        transforms the columns, and keeps the lags that are wanted
//
// No whole spectrum is ever stored, and nothing is transposed. For two inputs and every
// lag, memory moves 64 bytes for each point of the transform.
#include "fft/block.cuh"
#include "lag/stretch.cuh"

using column_layout = COLUMN_LAYOUT;
using row_layout = ROW_LAYOUT;

constexpr unsigned HEIGHT = column_layout::size, WIDTH = row_layout::size;
constexpr unsigned STRIPS = WIDTH / COLUMNS;

inline float2* table_of(const arguments& a, unsigned index)
{
    return static_cast<float2*>(a.spectra) + (long long)index * SIZE;
}

// A block transforms COLUMNS neighbouring columns. get(n) and put(n, v) take places in
// the table.
template <class Get, class Put>
__forceinline__ void transform_strip(const arguments& a, Get get, Put put)
{
    using transforms = fft::block<column_layout, COLUMNS, COLUMN_THREADS>;
    float2* points = dynamic_shared_memory();
    const unsigned first = blockIdx.x % STRIPS * COLUMNS;
    transforms{ points, static_cast<const float2*>(a.column_twiddles) }.from_into<true>(
        [&](unsigned t, unsigned j, auto& v) {
#pragma unroll
            for (int i = 0; i < transforms::first_radix; i++)
                v[i] = get((j + i * transforms::input_step) * WIDTH + first + t);
        },
        [&](unsigned t, unsigned k, const auto& v) {
            constexpr int stride = column_layout::stride(column_layout::passes - 1);
#pragma unroll
            for (int i = 0; i < transforms::last_radix; i++)
                (points + t * column_layout::pitch +
                 column_layout::output(k))[i * stride] = v[i];
        });
    __syncthreads();
    fft::share_out<COLUMN_THREADS, HEIGHT, COLUMNS>([&](unsigned k, unsigned t) {
        put(k * WIDTH + first + t,
            points[t * column_layout::pitch + column_layout::output(k)]);
    });
}

extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, 1024 / COLUMN_THREADS)
    begin(const __grid_constant__ arguments a)
{
    const unsigned index = blockIdx.x / STRIPS;
    const raw* samples = stretch_of(a, index / INPUTS, index % INPUTS);
    float2* table = table_of(a, index);
    transform_strip(
        a,
        [&](unsigned n) { return padded(a, samples, n); },
        [&](unsigned n, float2 v) { table[n] = v; });
}

extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, 1024 / COLUMN_THREADS)
    end(const __grid_constant__ arguments a)
{
    const unsigned row = blockIdx.x / STRIPS;
    const float2* table = table_of(a, row + row / (INPUTS - 1) + 1);
    float2* lags = lags_of(a, row);
    transform_strip(
        a,
        [&](unsigned n) { return __ldg(table + n); },
        [&](unsigned n, float2 v) { deliver(lags, n, v); });
}

constexpr unsigned RADIX = 16, STEP = WIDTH / RADIX, ROWS = gd_lag_threads / STEP;

inline float2 root(unsigned n)
{
    float2 w;
    sincospif(n * (-2.0f / SIZE), &w.y, &w.x);
    return w;
}

// A thread owns the points j + i STEP of one row, before and after each transform. The
// result replaces the row of its own input.
extern "C" __global__ void __launch_bounds__(gd_lag_threads, 2)
    multiply(const __grid_constant__ arguments a)
{
    using transforms = fft::block<row_layout, ROWS, gd_lag_threads>;
    static_assert(transforms::first_radix == RADIX && transforms::last_radix == RADIX);
    __shared__ float2 coarse_roots[ROWS][RADIX];
    const unsigned own = threadIdx.x / STEP, j = threadIdx.x % STEP;
    const unsigned stretch = blockIdx.x / (HEIGHT / ROWS);
    const unsigned row = blockIdx.x % (HEIGHT / ROWS) * ROWS + own;
    float2* place = table_of(a, stretch * INPUTS) + row * WIDTH + j;
    if (j < RADIX)
        coarse_roots[own][j] = root(row * j * STEP);
    const float2 fine_root = root(row * j);

    float2 v[RADIX], reference[RADIX];
    const auto twiddle = [&] {
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            v[i] = v[i] * (fine_root * coarse_roots[own][i]);
    };
    const auto copy = [](const float2(&from)[RADIX], float2(&to)[RADIX]) {
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            to[i] = from[i];
    };
    const auto transform = [&] {
        transforms{ dynamic_shared_memory(), static_cast<const float2*>(a.row_twiddles) }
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
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            place[i * STEP] = v[i];
    }
}

// x_stage.cuh for more than 8 inputs, on tensor cores. A block owns X_BINS bins of one
// unit, and a warp owns every baseline of some of those.
//
// A bin's visibilities V are Hermitian, so one real matrix holds them all:
//
//     C[i][j] = Re V[i][j] + Im V[i][j] = sum Re((1 - j) x_i conj(x_j))
//
// Re V is its symmetric part, and Im V the rest. It is a product of two real matrices,
// with a row for each input, and a column for each part of each frame.
//
// Tensor cores keep 11 bits of a float. So each factor is split into those and the
// remainder, and three products of the four are made. They also round sums towards zero,
// which would build up. So they sum only 8 frames, small terms first, and ordinary
// additions do the rest.
#pragma once

#include "ops/xcorr/staged_frames.cuh"

// One instruction makes 16 rows and 8 columns of C, from 4 frames.
constexpr int ROW_TILES = divide_up(INPUTS, 16), COLUMN_TILES = divide_up(INPUTS, 8);
constexpr int STEP = 4, STEPS = 2, OWN_BINS = X_BINS / (X_THREADS / WARP);

// Shared memory is [step][input][frame of the step][bin], so lane n reads every 32nd row
// from row n on. Rows are padded, so that they start in different banks.
struct tensor_layout {
    static constexpr int pitch = X_BINS + 2, least_run = STEP;
    static constexpr int size = X_FRAMES * 8 * COLUMN_TILES * pitch;

    static constexpr int place(unsigned frame, unsigned input)
    {
        return ((frame / STEP * 8 * COLUMN_TILES + input) * STEP + frame % STEP) * pitch;
    }
};

// The large part has 11 bits. If v is NaN, so is the small part.
struct split {
    float2 large, small;

    split() = default;
    explicit split(float2 v) : large{ rounded(v.x), rounded(v.y) }, small(v - large) {}

    static float rounded(float v)
    {
        return __uint_as_float((__float_as_uint(v) + 0x1000) & 0xffffe000);
    }
};

struct matrix {
    float sums[ROW_TILES][COLUMN_TILES][4] = {};

    // Adds STEPS steps. `own` is this lane's first value.
    __forceinline__ void add(const complex* own)
    {
        complex x[STEPS][2 * ROW_TILES] = {};
        split columns[STEPS][COLUMN_TILES];
#pragma unroll
        for (int s = 0; s < STEPS; s++)
#pragma unroll
            for (int c = 0; c < COLUMN_TILES; c++) {
                x[s][c] = own[tensor_layout::place(s * STEP, 8 * c)];
                columns[s][c] = split(x[s][c]);
            }
#pragma unroll
        for (int r = 0; r < ROW_TILES; r++) {
            split upper[STEPS], lower[STEPS];
#pragma unroll
            for (int s = 0; s < STEPS; s++) {
                upper[s] = split(x[s][2 * r] + times_minus_j(x[s][2 * r]));
                lower[s] = split(x[s][2 * r + 1] + times_minus_j(x[s][2 * r + 1]));
            }
#pragma unroll
            for (int c = 0; c < COLUMN_TILES; c++) {
                float part[4] = {};
#pragma unroll
                for (int s = 0; s < STEPS; s++) {
                    const split& y = columns[s][c];
                    add_tf32_product(part, upper[s].small, lower[s].small, y.large);
                    add_tf32_product(part, upper[s].large, lower[s].large, y.small);
                }
#pragma unroll
                for (int s = 0; s < STEPS; s++)
                    add_tf32_product(
                        part, upper[s].large, lower[s].large, columns[s][c].large);
#pragma unroll
                for (int i = 0; i < 4; i++)
                    sums[r][c][i] += part[i];
            }
        }
    }

    // In shared memory, rows and matrices are padded against bank conflicts.
    static constexpr int row_pitch = INPUTS | 1;
    static constexpr int pitch =
        divide_up(INPUTS * row_pitch, WARP) * WARP + WARP / X_BINS;

    __forceinline__ void write(float* to) const
    {
        const unsigned lane = threadIdx.x % WARP;
#pragma unroll
        for (int r = 0; r < ROW_TILES; r++)
#pragma unroll
            for (int c = 0; c < COLUMN_TILES; c++)
#pragma unroll
                for (int n = 0; n < 4; n++) {
                    const unsigned i = 16 * r + n / 2 * 8 + lane / 4,
                                   j = 8 * c + lane % 4 * 2 + n % 2;
                    if (i < INPUTS && j < INPUTS)
                        to[i * row_pitch + j] = sums[r][c][n];
                }
    }
};

// Turns the block's matrices into baselines. Neighbouring threads take neighbouring bins.
__forceinline__ void
leave_baselines(const unit_sums& sums, const float* matrices, unsigned first_bin)
{
    constexpr int at_once = X_THREADS / X_BINS;
    const unsigned bin = threadIdx.x % X_BINS;
    const float* c = matrices + bin * matrix::pitch;
    if (first_bin + bin >= BINS)
        return;
    int i = 0, j = threadIdx.x / X_BINS;
#pragma unroll 2
    for (int n = j; n < BASELINES; n += at_once, j += at_once) {
        while (j >= INPUTS)
            j -= INPUTS - ++i;
        const float one = 0.5f * c[i * matrix::row_pitch + j],
                    other = 0.5f * c[j * matrix::row_pitch + i];
        sums.leave(n, first_bin + bin, { one + other, i == j ? 0 : one - other });
    }
}

__forceinline__ void sum_unit(const arguments& a)
{
    const staged_frames<tensor_layout> frames(a);
    const unsigned own_bin = threadIdx.x / WARP * OWN_BINS;
    matrix own[OWN_BINS];
#pragma unroll 1
    for (int stage = 0; stage * X_FRAMES < frames.count; stage++) {
        const complex* first =
            frames.receive(stage) + threadIdx.x % WARP * tensor_layout::pitch + own_bin;
#pragma unroll
        for (int f = 0; f < X_FRAMES; f += STEPS * STEP)
#pragma unroll
            for (int b = 0; b < OWN_BINS; b++)
                own[b].add(first + tensor_layout::place(f, 0) + b);
    }
    float* matrices = reinterpret_cast<float*>(dynamic_shared_memory());
    __syncthreads();
#pragma unroll
    for (int b = 0; b < OWN_BINS; b++)
        own[b].write(matrices + (own_bin + b) * matrix::pitch);
    __syncthreads();
    leave_baselines(unit_sums(a, frames.unit), matrices, frames.first_bin);
}

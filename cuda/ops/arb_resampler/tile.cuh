// What the designed filter's two kernels share.
//
// A block makes one tile of outputs, for SIDE interleaved streams. Each stream has ROWS
// threads, and in shared memory the streams' samples lie side by side.
#pragma once

#include "ops/arb_resampler/stream.cuh"

constexpr int W = WIDTH, ROWS = THREADS / SIDE;

struct tile {
    int row, column; // of this thread
    unsigned index;  // its stream. Past the last one, it repeats that and stores nothing.
    bool is_wanted;
    long long first; // output
    int n_out;

    explicit tile(const arguments& a)
        : row(threadIdx.x / SIDE), column(threadIdx.x % SIDE)
    {
        // Blocks that run together read memory that lies together.
        constexpr unsigned sets = divide_up(INTERLEAVE, SIDE);
        const unsigned block = blockIdx.x - a.input.movers;
        const unsigned set = INTERLEAVE > 1 ? block % sets : block / a.n_tiles;
        const unsigned number = INTERLEAVE > 1 ? block / sets : block % a.n_tiles;
        is_wanted = SIDE == 1 || set * SIDE + column < INTERLEAVE;
        index = is_wanted ? set * SIDE + column : INTERLEAVE - 1;
        first = (long long)number * a.tile_outputs;
        n_out = int(min((long long)a.tile_outputs, a.n_out - first));
    }
};

// Where sample i of a stream is staged.
inline int staged_at(int i, int skew) { return (i + (i >> 4) * skew) * SIDE; }

// Copies x[first] and the samples after it to shared memory. `to` is the thread's column.
inline void
stage(const stream& x, long long first, int count, int row, int skew, sample* to)
{
    static_assert(ROWS % 16 == 0);
    const int pitch = staged_at(ROWS, skew);
    to += staged_at(row, skew);
    if (is_same<raw, sample> && first >= 0 && first + count <= x.n_in) {
        auto from = reinterpret_cast<const sample*>(x.in) + (first + row) * INTERLEAVE;
#pragma unroll 4
        for (int i = row; i < count;
             i += ROWS, from += (long long)ROWS * INTERLEAVE, to += pitch)
            copy_async(to, from);
        return await_copies();
    }
    constexpr int at_once = RUN + 1;
#pragma unroll 1
    for (int i = row; i < count; i += at_once * ROWS) {
        sample loaded[at_once];
        x.load<at_once, ROWS>(first + i, loaded);
#pragma unroll
        for (int j = 0; j < at_once; j++, to += pitch)
            if (i + j * ROWS < count)
                *to = loaded[j];
    }
}

// j must be a constant, once loops are unrolled.
__forceinline__ real sharp_tap(const arguments& a, int j)
{
    return a.design.sharp[j < K ? j : 2 * K - 1 - j];
}

// Weight W - 1 - i is weight i of -u, so the two share their even and their odd powers.
__forceinline__ void pulse_weights(const arguments& a, real u, real (&weights)[W])
{
    const auto pulse = [&](int i, int power) {
#ifdef IN_DOUBLE
        return a.design.pulse[i][power];
#else
        constexpr unsigned bits[4][8] = { PULSE_0, PULSE_1, PULSE_2, PULSE_3 };
        return __uint_as_float(bits[i][power]);
#endif
    };
    const real square = u * u;
#pragma unroll
    for (int i = 0; i < W / 2; i++) {
        real even = pulse(i, W - 2), odd = pulse(i, W - 1);
#pragma unroll
        for (int power = W - 4; power >= 0; power -= 2) {
            even = fma(even, square, pulse(i, power));
            odd = fma(odd, square, pulse(i, power + 1));
        }
        weights[i] = fma(u, odd, even);
        weights[W - 1 - i] = fma(-u, odd, even);
    }
}

// A time within a tile. Its fraction counts in units of `unit`.
#ifdef IN_DOUBLE
struct short_time {
    static constexpr real unit = 0x1p-64;
    unsigned whole_part;
    unsigned long long fraction_part;

    // With a shift of 1 it is doubled.
    explicit short_time(gd_arb_time time, int shift = 0)
        : whole_part(unsigned(time.whole << shift) +
                     shift * unsigned(time.fraction >> 63)),
          fraction_part(time.fraction << shift)
    {
    }
    unsigned whole() const { return whole_part; }
    unsigned long long fraction() const { return fraction_part; }
    void operator+=(short_time more)
    {
        fraction_part += more.fraction_part;
        whole_part += more.whole_part + (fraction_part < more.fraction_part);
    }
};
#else
struct short_time {
    static constexpr real unit = 0x1p-32f;
    unsigned long long bits;

    explicit short_time(gd_arb_time time, int shift = 0)
        : bits((unsigned long long)time.whole << (32 + shift) |
               time.fraction >> (32 - shift))
    {
    }
    unsigned whole() const { return bits >> 32; }
    unsigned fraction() const { return unsigned(bits); }
    void operator+=(short_time more) { bits += more.bits; }
};
#endif

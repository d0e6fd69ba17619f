// Sums transforms in registers: a block takes COUNT at a time, each of another unit, and
// a thread keeps the sums of the bins that the FFT's last pass gives it. No spectrum is
// written.
#pragma once

#include "dsp/fft/block.cuh"
#include "ops/welch/finish.cu"
#if RESIDUES > 1
#include "ops/welch/trends.cuh"
#endif

using layout = FFT_LAYOUT;
using transforms = fft::block<layout, COUNT, THREADS>;

// A thread with one small butterfly in the first pass has the registers to load its next
// input while it transforms this one.
constexpr int FIRST_TURNS = divide_up(COUNT * transforms::input_step, THREADS);
constexpr bool CAN_READ_AHEAD = FIRST_TURNS == 1 && transforms::first_radix <= 16 &&
                                !layout::is_padded && sizeof(real) == 4;

// For a kernel that reads ahead. Twiddles from L1 would queue behind those loads. A
// barrier must follow.
template <bool Shared>
__forceinline__ const complex* twiddles_for(const arguments& a)
{
    const complex* table = static_cast<const complex*>(a.twiddles);
    if constexpr (Shared && layout::twiddle_count <= 1664) {
        __shared__ complex copy[layout::twiddle_count];
        fft::share_out<THREADS, 1, layout::twiddle_count>(
            [&](unsigned, unsigned i) { copy[i] = table[i]; });
        return copy;
    }
    return table;
}

struct nothing {
    template <class... Anything>
    void operator()(const Anything&...) const
    {
    }
};

class own_bins
{
    static constexpr int radix = transforms::last_radix;
    static constexpr int turns = divide_up(COUNT * transforms::bin_step, THREADS);
    const transforms all;
    bin_sums sums[turns][radix];

public:
    static constexpr int count = turns * radix;

    explicit own_bins(const complex* twiddles) : all{ dynamic_shared_memory(), twiddles }
    {
    }

    // give(input, transform, j, points) is as for fft::block. exists(transform) says
    // whether it has a segment this time. Every thread calls prepare(input), and then
    // waits at a barrier. see(input, transform, k, bins) is shown what the last pass
    // gives.
    template <bool Across, class Give, class Exists, class Prepare, class See = nothing>
    __forceinline__ void
    add(const arguments& a, Give give, Exists exists, Prepare prepare, See see = {})
    {
        complex first[turns][radix];
#pragma unroll
        for (int input = 0; input < INPUTS; input++) {
            int turn = 0;
            prepare(input);
            __syncthreads();
            all.from_into<Across>(
                [&](unsigned t, unsigned j, auto& points) { give(input, t, j, points); },
                [&](unsigned t, unsigned k, const auto& bins) {
                    see(input, t, k, bins);
                    const bool counts = exists(t);
#pragma unroll
                    for (int i = 0; i < radix; i++) {
                        if (input == 0)
                            first[turn][i] = bins[i];
                        if (input == INPUTS - 1 && counts)
                            sums[turn][i].add(first[turn][i], bins[i], a.decay);
                    }
                    turn++;
                });
        }
    }

    // The same, for transforms that are consecutive residues of one segment. `slot` is
    // its first input's, as in trends.cuh.
    template <class Give>
    __forceinline__ void
    add_residues(const arguments& a, Give give, unsigned slot, unsigned first_residue)
    {
        const auto see = [&](int input, unsigned t, unsigned k, const auto& bins) {
#if LOBE
            if (k == 0)
                keep_first_bin(record_of(a, slot + input), first_residue + t, bins[0]);
            if (k == (SIZE - 1) % transforms::bin_step)
                keep_last_bin(record_of(a, slot + input),
                              first_residue + t,
                              bins[(SIZE - 1) / transforms::bin_step]);
#endif
        };
        add<false>(a, give, [](unsigned) { return true; }, nothing{}, see);
    }

    // Calls keep(transform, bin, sums) for each.
    template <class Keep>
    __forceinline__ void for_each(Keep keep)
    {
        int turn = 0;
        fft::share_out<THREADS, COUNT, transforms::bin_step>([&](unsigned t, unsigned k) {
#pragma unroll
            for (int i = 0; i < radix; i++)
                if (transforms::has_bin(k, i))
                    keep(t, k + i * transforms::bin_step, sums[turn][i]);
            turn++;
        });
    }
};

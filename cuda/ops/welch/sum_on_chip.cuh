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
    bin_sums sums[turns][radix];

public:
    // give(input, transform, j, points) is as for fft::block. exists(transform) says
    // whether it has a segment this time. Every thread calls prepare(input), and then
    // waits at a barrier. see(input, transform, k, bins) is shown what the last pass
    // gives.
    template <bool Across, class Give, class Exists, class Prepare, class See = nothing>
    __forceinline__ void
    add(const arguments& a, Give give, Exists exists, Prepare prepare, See see = {})
    {
        const transforms all{ dynamic_shared_memory(),
                              static_cast<const complex*>(a.twiddles) };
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
                    const real decay =
                        MODE == averaging::exponential && exists(t) ? real(a.decay) : 1;
#pragma unroll
                    for (int i = 0; i < radix; i++) {
                        if (input == 0)
                            first[turn][i] = bins[i];
                        if (input == INPUTS - 1)
                            sums[turn][i].add(first[turn][i], bins[i], decay);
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

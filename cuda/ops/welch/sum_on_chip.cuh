// Sums transforms in registers: a block takes COUNT at a time, each of another unit, and
// a thread keeps the sums of the bins that the FFT's last pass gives it. No spectrum is
// written.
#pragma once

#include "dsp/fft/block.cuh"
#include "ops/welch/finish.cu"

using layout = FFT_LAYOUT;
using transforms = fft::block<layout, COUNT, THREADS>;

struct nothing {
    void operator()(int) const {}
};

class own_bins
{
    static constexpr int radix = transforms::last_radix;
    static constexpr int turns = divide_up(COUNT * transforms::bin_step, THREADS);
    bin_sums sums[turns][radix];

public:
    // give(input, transform, j, points) is as for fft::block. exists(transform) says
    // whether it has a segment this time. Every thread calls prepare(input), and then
    // waits at a barrier.
    template <bool Across, class Give, class Exists, class Prepare = nothing>
    __forceinline__ void
    add(const arguments& a, Give give, Exists exists, Prepare prepare = {})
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
                [&](unsigned t, unsigned, const auto& bins) {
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

    // Calls keep(transform, bin, sums) for each.
    template <class Keep>
    __forceinline__ void for_each(Keep keep) const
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

// v[r] is u_r[n] of split.cu.
template <int Residues>
__forceinline__ void make_residues(const arguments& a,
                                   const segment& s,
                                   unsigned n,
                                   const trend& line,
                                   complex (&v)[Residues])
{
    load_points<SIZE>(a, s, n, line, v);
    fft::dft(v);
    transforms::apply_twiddles<SIZE>(v,
                                     static_cast<const complex*>(a.split_twiddles) + n);
}

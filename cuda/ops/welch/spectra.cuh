// Where a bin lies in a row of partial sums and in the output, and how it is scaled.
#pragma once

#include "ops/welch/segments.cuh"

// The split and cluster plans sort a row's bins by k mod RESIDUES.
inline unsigned place_of(unsigned k)
{
    return k % RESIDUES * (NFFT / RESIDUES) + k / RESIDUES;
}

// A row may lack half of the residues of real input. Bin k is then the conjugate of bin
// NFFT - k.
inline bool is_kept(unsigned k) { return k % RESIDUES < KEPT_RESIDUES; }

inline unsigned bin_at(unsigned place)
{
    return place % (NFFT / RESIDUES) * RESIDUES + place / (NFFT / RESIDUES);
}

// A float, or a double. A stream in double may give either.
using output = OUTPUT_PART;

inline output* output_bin(const arguments& a, unsigned group, unsigned index, unsigned k)
{
    constexpr int parts = RESULT == result::cross ? 2 : 1;
    const long long spectrum = index * a.out_pitch + (long long)group * INTERLEAVE;
    return static_cast<output*>(a.out) +
           (spectrum * BINS + (SHIFT ? (k + NFFT / 2) % NFFT : k)) * parts;
}

// A sum of products of that weight, in the units of the output.
inline real scaled(const arguments& a, unsigned k, double sum, double weight)
{
    const double level =
        sum * (a.scale / weight * (ONE_SIDED && k > 0 && 2 * k != NFFT ? 2 : 1));
    if constexpr (!DB)
        return real(level);
    constexpr real least = sizeof(real) == sizeof(float) ? 1e-30 : 1e-300;
    return level < least ? real(sizeof(real) == sizeof(float) ? -300 : -3000)
                         : 10 * log10(real(level));
}

// v has the sums of bin_sums, but that a kurtosis has its plain sum of squares.
inline void write_bin(const arguments& a,
                      unsigned group,
                      unsigned index,
                      unsigned k,
                      const double* v,
                      double weight)
{
    output* out = output_bin(a, group, index, k);
    if constexpr (RESULT == result::coherence) {
        *out = (v[0] / v[2]) * (v[0] / v[3]) + (v[1] / v[2]) * (v[1] / v[3]);
    } else if constexpr (MODE == averaging::kurtosis) {
        const double m = a.independent;
        const double d = a.gamma_shapes
                             ? static_cast<const real*>(a.gamma_shapes)[min(k, NFFT - k)]
                             : 1.0;
        const double spread = weight * (v[VALUES - 1] / v[0] / v[0]) - 1;
        *out = (m * d + 1) / (m - 1) * spread;
    } else {
#pragma unroll
        for (int part = 0; part < VALUES; part++)
            out[part] = scaled(a, k, v[part], weight);
    }
}

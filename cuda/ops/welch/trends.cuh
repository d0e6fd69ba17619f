// Trends for the plans in which no one block sees a whole segment. A pass over the input
// finds them first.
//
// That pass is spared for the mean under a sum of cosines, such as Hann's window. The
// transform W of such a window is 0 beyond its main lobe of LOBE bins each way, so
//
//     FFT(w (x - mean)) = FFT(w (x - guess)) - (mean - guess) W
//
// needs the true mean only in those bins. The guess is the mean of a few samples. It
// keeps the two terms small, so that their difference loses no precision. The plan's
// kernels leave a record of each segment, and mend_lobes then sums those bins again.
#pragma once

#include "ops/welch/finish.cu"

// Segment i of an input, in the launch's unit `local`, has this place in `trends` and in
// `records`.
inline unsigned slot_of(const arguments& a, unsigned local, int i, int input)
{
    return (local * a.run + i) * INPUTS + input;
}

// A stretch of 32 samples is read in every TREND_SPACING samples.
constexpr int SAMPLES_READ =
    NPERSEG / TREND_SPACING * WARP +
    (NPERSEG % TREND_SPACING < WARP ? NPERSEG % TREND_SPACING : WARP);

// A warp sums every TREND_PARTS-th stretch of a segment.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS)
    sum_trends(const arguments a)
{
    await_earlier_kernels();
    const unsigned job = (blockIdx.x * STAGING_THREADS + threadIdx.x) / WARP;
    const unsigned slot = job / TREND_PARTS, lane = threadIdx.x % WARP;
    if (slot >= a.n_units * a.run * INPUTS)
        return;
    const unit u = unit::number(a, a.first_unit + slot / INPUTS / a.run);
    const segment s(a, slot % INPUTS, u, slot / INPUTS % a.run);
    trend sums = s.warp_sums<TREND_PARTS * TREND_SPACING>(
        job % TREND_PARTS * TREND_SPACING + lane);
    sums.terms[0] = sums.terms[0] * real(double(NPERSEG) / SAMPLES_READ);
    if (lane == 0)
        static_cast<trend*>(a.trends)[job] = sums;
}

// Every thread of a warp must call this, and gets the total.
template <int Count>
__forceinline__ trend sum_of(const trend* parts)
{
    trend sums{};
#pragma unroll 16
    for (int part = threadIdx.x % WARP; part < Count; part += WARP)
        sums.add(parts[part]);
    return sums.across_lanes();
}

// A long segment has too many parts for every warp that reads it to add them up. So one
// warp does that first, and leaves the total in place of the first part.
extern "C" __global__ void __launch_bounds__(STAGING_THREADS)
    join_trends(const arguments a)
{
    await_earlier_kernels();
    const unsigned slot = (blockIdx.x * STAGING_THREADS + threadIdx.x) / WARP;
    if (slot >= a.n_units * a.run * INPUTS)
        return;
    trend* parts = static_cast<trend*>(a.trends) + slot * TREND_PARTS;
    const trend sums = sum_of<TREND_PARTS>(parts);
    if (threadIdx.x % WARP == 0)
        parts[0] = sums;
}

// Every thread of a warp must call this, with the same slot.
__forceinline__ trend trend_of(const arguments& a, unsigned slot)
{
    const trend* parts = static_cast<const trend*>(a.trends) + slot * TREND_PARTS;
    if constexpr (!DETREND)
        return {};
    else if constexpr (JOINS_TRENDS || TREND_PARTS == 1)
        return parts[0].fitted();
    else
        return sum_of<TREND_PARTS>(parts).fitted();
}

#if LOBE
// Bins 1 - LOBE to LOBE - 1 of a segment's transform, and the sum of its samples less the
// guess, in parts. The host allows a point for each of these.
struct record {
    complex bins[2 * LOBE - 1];
    trend rests[REST_PARTS];
};

inline record& record_of(const arguments& a, unsigned slot)
{
    return static_cast<record*>(a.records)[slot];
}

// For the first and the last bin of a residue's transform.
inline void keep_first_bin(record& r, unsigned residue, complex bin)
{
    if (residue < LOBE)
        r.bins[LOBE - 1 + residue] = bin;
}

inline void keep_last_bin(record& r, unsigned residue, complex bin)
{
    if (RESIDUES - residue < LOBE)
        r.bins[LOBE - 1 - (RESIDUES - residue)] = bin;
}

// A block owns a unit. Its warps correct the segments' bins, and then a thread sums each
// bin, in place of what the row had.
extern "C" __global__ void __launch_bounds__(FINISH_THREADS) mend_lobes(const arguments a)
{
    await_earlier_kernels();
    __shared__ complex bins[MAX_RUN * INPUTS][2 * LOBE - 1];
    const int count = unit::number(a, a.first_unit + blockIdx.x).count;
    const unsigned lane = threadIdx.x % WARP, k = (NFFT + 1 - LOBE + lane) % NFFT;
    const bool has_bin = lane < 2 * LOBE - 1 && is_kept(k);
    for (int i = threadIdx.x / WARP; i < count * INPUTS; i += FINISH_THREADS / WARP) {
        const record& r = record_of(a, slot_of(a, blockIdx.x, 0, 0) + i);
        const complex rest = as_complex(sum_of<REST_PARTS>(r.rests).fitted().terms[0]);
        if (has_bin)
            bins[i][lane] =
                r.bins[lane] -
                rest * real(static_cast<const double*>(a.lobe)[min(k, NFFT - k)]);
    }
    __syncthreads();
    if (!has_bin || threadIdx.x >= WARP)
        return;
    bin_sums sums;
    for (int i = 0; i < count * INPUTS; i += INPUTS)
        sums.add(bins[i][lane], bins[i + INPUTS - 1][lane], a.decay);
    sums.store(a, a.first_unit + blockIdx.x, place_of(k));
}
#endif

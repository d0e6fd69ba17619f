// The second step of arguments.h: a scan over frames. A block has one chunk of one
// stream, and a thread a few consecutive frames. If a stream has several chunks, `total`
// first joins up each, and every block of `track` then joins the totals before its own.
#pragma once

#include "base/hardware.cuh"
#include "ops/demodulator/rules.cuh"

// What the shape has no use for is 0, so that the compiler drops it.
inline gd_legacy joined(const gd_demod_arguments& a, gd_legacy first, gd_legacy second)
{
    gd_legacy both = gd_joined(&a.settings, FRAME_SIZE, first, second);
    for (int c = 0; c < 2; c++) {
        both.treble[c] = HAS_DEEMPHASIS && c < CHANNELS ? both.treble[c] : 0;
        both.drift[c] = HAS_HIGH_PASS && c < CHANNELS ? both.drift[c] : 0;
    }
    both.level = HAS_AGC ? both.level : 0;
    return both;
}

inline gd_legacy from_lane_below(gd_legacy v, int distance)
{
    for (int c = 0; c < CHANNELS; c++) {
        if constexpr (HAS_DEEMPHASIS)
            v.treble[c] = __shfl_up_sync(~0u, v.treble[c], distance);
        if constexpr (HAS_HIGH_PASS)
            v.drift[c] = __shfl_up_sync(~0u, v.drift[c], distance);
    }
    if constexpr (HAS_AGC)
        v.level = __shfl_up_sync(~0u, v.level, distance);
    v.frames = __shfl_up_sync(~0u, v.frames, distance);
    v.is_heard = __shfl_up_sync(~0u, v.is_heard, distance);
    v.quiet = __shfl_up_sync(~0u, v.quiet, distance);
    return v;
}

// Gives the runs of all the threads before this one, joined, and those of all as `all`.
__forceinline__ gd_legacy scan_block(const gd_demod_arguments& a,
                                     gd_legacy mine,
                                     gd_legacy& all)
{
    __shared__ gd_legacy of_warps[gd_demod_threads / 32];
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const gd_legacy earlier = from_lane_below(mine, distance);
        if (lane >= distance)
            mine = joined(a, earlier, mine);
    }
    __syncthreads();
    if (lane == 31)
        of_warps[threadIdx.x / 32] = mine;
    __syncthreads();
    gd_legacy before{};
    all = {};
#pragma unroll 1
    for (unsigned warp = 0; warp < blockDim.x / 32; warp++) {
        if (warp == threadIdx.x / 32)
            before = all;
        all = joined(a, all, of_warps[warp]);
    }
    const gd_legacy in_warp = from_lane_below(mine, 1);
    return lane > 0 ? joined(a, before, in_warp) : before;
}

// A thread's frames, and the one after them.
struct own_frames {
    unsigned stream;
    int first;
    gd_legacy each[gd_demod_own_frames + 1], together;
    real powers[gd_demod_own_frames + 1];

    __forceinline__ explicit own_frames(const gd_demod_arguments& a)
        : stream(blockIdx.x / a.tiles),
          first(blockIdx.x % a.tiles * gd_demod_chunk +
                threadIdx.x * gd_demod_own_frames),
          together{}
    {
        const real threshold = from_input(a.thresholds + stream);
#pragma unroll
        for (int i = 0; i <= gd_demod_own_frames; i++) {
            const unsigned frame = stream * (a.n_frames + 1) + min(first + i, a.n_frames);
            const gd_frame_sums sums[] = { a.sums[frame * CHANNELS],
                                           a.sums[frame * CHANNELS + CHANNELS - 1] };
            each[i] = gd_legacy_of(&a.settings, sums, CHANNELS, threshold);
            powers[i] = sums[0].power;
            if (i < gd_demod_own_frames)
                together = joined(a, together, each[i]);
        }
    }
};

inline unsigned place_of_mix(const gd_demod_arguments& a, unsigned stream, int frame)
{
    return CHANNELS *
           (INTERLEAVE > 1 ? frame * INTERLEAVE + stream : stream * a.n_frames + frame);
}

extern "C" __global__ void __launch_bounds__(gd_demod_threads)
    total(const __grid_constant__ gd_demod_arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x % a.tiles == a.tiles - 1) // no chunk follows it
        return;
    gd_legacy all;
    scan_block(a, own_frames(a).together, all);
    if (threadIdx.x == 0)
        a.chunk_totals[blockIdx.x] = all;
}

extern "C" __global__ void __launch_bounds__(gd_demod_threads)
    track(const __grid_constant__ gd_demod_arguments a)
{
    await_earlier_kernels();
    const own_frames mine(a);
    gd_legacy before = a.earlier ? a.earlier[mine.stream] : gd_legacy_at_start(), all;
    if (const int chunks_before = blockIdx.x % a.tiles) {
        gd_legacy some{};
#pragma unroll
        for (int i = 0; i < gd_demod_own_frames; i++)
            if (const int chunk = threadIdx.x * gd_demod_own_frames + i;
                chunk < chunks_before)
                some = joined(a, some, a.chunk_totals[mine.stream * a.tiles + chunk]);
        scan_block(a, some, all);
        before = joined(a, before, all);
    }
    before = joined(a, before, scan_block(a, mine.together, all));

    gd_legacy now = joined(a, before, mine.each[0]);
    real gain = gd_gain_of(&a.settings, HAS_AGC, now);
#pragma unroll
    for (int i = 0; i < gd_demod_own_frames; i++) {
        const int frame = mine.first + i;
        if (frame >= a.n_frames)
            break;
        const gd_legacy next = joined(a, now, mine.each[i + 1]);
        const real next_gain = gd_gain_of(&a.settings, HAS_AGC, next);
        const real slope = (next_gain - gain) / FRAME_SIZE;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            a.mixes[place_of_mix(a, mine.stream, frame) + c] = {
                before.treble[c], before.drift[c], gain, slope
            };
        if (a.records)
            a.records[frame * a.input.n_streams + mine.stream] = {
                float(mine.powers[i]), gain > 0 || slope > 0
            };
        if (frame == a.n_frames - 1) {
            now.frames = 0;
            a.later[mine.stream] = now;
        }
        before = now;
        now = next;
        gain = next_gain;
    }
}

// The last step of every plan. It adds up each group's rows of partial sums, in double
// and in a fixed order, and writes the scaled spectrum, in dB or shifted if asked. An
// unfinished average is kept in `state` for the next call. row_lanes threads share a bin,
// so that few bins with many rows still keep the memory busy. This launch also saves the
// next call's history.
#pragma once

#include "ops/welch/median.cuh"

// The lag plan sums short spectra in double, and widens them afterwards.
using partial = PARTIAL_FORMAT;
constexpr long long ROW_BINS = WIDENS ? SIZE : NFFT, SUMMED_BINS = WIDENS ? SIZE : BINS;

inline double combined(double a, double b)
{
    return MODE == averaging::max ? fmax(a, b) : a + b;
}

// decay^segments, as a few products. A card with slow doubles would be long over a pow().
inline double fade_over(const arguments& a, long long segments)
{
    double fade = 1.0;
    if constexpr (MODE == averaging::exponential) {
        const double* power = static_cast<const double*>(a.fades);
#pragma unroll 1
        for (; segments > 0; segments /= 2, power++)
            if (segments % 2)
                fade *= from_table(power);
    }
    return fade;
}

// The bin of a stream's column. Where rows are sorted by residue, a warp takes 8
// neighbours in each of 4 residues, so that it uses the sectors that it reads and writes.
inline unsigned bin_of_column(unsigned c)
{
    constexpr unsigned tile = 8 * RESIDUES;
    return c < SUMMED_BINS / tile * tile
               ? c / tile * tile + c % 8 * RESIDUES + c % tile / 8
               : c;
}

// This lane's share of a group's rows, for one bin. An exponential average fades them by
// Horner's rule.
__forceinline__ void add_rows(const arguments& a,
                              unsigned group,
                              unsigned index,
                              unsigned k,
                              unsigned lane,
                              double* sums)
{
    const long long length = group_start(a, group + 1) - group_start(a, group);
    const unsigned place = place_of(is_kept(k) ? k : NFFT - k);
    const long long stride = (long long)a.row_lanes * a.run;
    const double usual_fade = fade_over(a, stride);
    long long reached = 0; // the end of the last row taken, in segments
#pragma unroll 8
    for (unsigned r = lane; r < a.rows_per_group; r += a.row_lanes) {
        const long long u = (group * a.rows_per_group + r) * a.x.n_streams + index;
        const partial* row =
            static_cast<const partial*>(a.partials) + u * VALUES * ROW_BINS;
        const long long end = min((r + 1LL) * a.run, length);
        const double fade = r == lane || end - reached == stride
                                ? usual_fade
                                : fade_over(a, end - reached);
        reached = end;
#pragma unroll
        for (int v = 0; v < VALUES; v++) {
            // Two real segments in one transform share their power between k and -k.
            double term = PAIRED ? 0.5 * (double(row[k]) + row[k ? NFFT - k : 0])
                                 : row[v * ROW_BINS + place];
            if (MODE == averaging::kurtosis && v == 1)
                term *= double(row[place]) * row[place];
            sums[v] = combined(sums[v] * fade, term);
        }
    }
    const double fade = fade_over(a, length - reached);
#pragma unroll
    for (int v = 0; v < VALUES; v++)
        sums[v] *= INPUTS == 2 && v == 1 && !is_kept(k) ? -fade : fade;
}

// Leaves the total with lane 0.
inline double add_lanes(double share, unsigned lanes)
{
    __shared__ double shares[FINISH_THREADS];
    for (unsigned half = lanes / 2; half > 0; half /= 2) {
        shares[threadIdx.x] = share;
        __syncthreads();
        const unsigned distance = half * (FINISH_THREADS / lanes);
        if (threadIdx.x < distance)
            share = combined(share, shares[threadIdx.x + distance]);
        __syncthreads();
    }
    return share;
}

// Without HasLanes, row_lanes must be 1, and this takes no shared memory.
template <int Threads, bool HasLanes>
__forceinline__ void add_up_groups(const arguments& a, unsigned block)
{
    // Means are independent, so each group has its own blocks. Max hold and the
    // exponential average carry on from group to group, so one thread takes them in turn.
    constexpr bool holds = MODE == averaging::max || MODE == averaging::exponential;
    const unsigned abreast = Threads / a.row_lanes, lane = threadIdx.x / abreast;
    const unsigned spread = holds ? 1 : a.n_groups;
    const long long column =
        (long long)(block / spread) * abreast + threadIdx.x % abreast;
    const unsigned index = column / SUMMED_BINS, k = bin_of_column(column % SUMMED_BINS);
    const bool has_bin = index < a.x.n_streams, leads = has_bin && lane == 0;
    const unsigned first = block % spread, end = holds ? a.n_groups : first + 1;

    // The weight is last. That of a mean is its count of segments, so it is not stored.
    constexpr int stored = VALUES + holds;
    const long long own_state =
        (long long)index * stored * SUMMED_BINS + column % SUMMED_BINS;
    double state[VALUES + 1] = {};
    state[VALUES] = !holds && first == 0 ? a.pending : 0;
#pragma unroll
    for (int v = 0; v < stored; v++)
        if (leads && first == 0 && a.has_state)
            state[v] = static_cast<const double*>(a.state)[own_state + v * SUMMED_BINS];

    for (unsigned group = first; group < end; group++) {
        double sums[VALUES + 1] = {};
        if (has_bin)
            add_rows(a, group, index, k, lane, sums);
        const long long length = group_start(a, group + 1) - group_start(a, group);
        const double fade = fade_over(a, length);
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            state[v] = combined(state[v] * fade,
                                HasLanes ? add_lanes(sums[v], a.row_lanes) : sums[v]);
        const bool fades = MODE == averaging::exponential && a.decay < 1.0;
        state[VALUES] =
            state[VALUES] * fade + (fades ? (1.0 - fade) / (1.0 - a.decay) : length);
        if (!leads || group >= a.n_closed)
            continue;

        if constexpr (WIDENS)
            static_cast<double*>(
                a.scratch)[((long long)group * a.x.n_streams + index) * SIZE + k] =
                state[0] / state[VALUES];
        else
            write_bin(
                a, group, index, k, state, MODE == averaging::max ? 1.0 : state[VALUES]);
        // A mean starts again from 0. The other modes carry on, unless the bin has become
        // infinite or NaN.
        const bool goes_on = holds && isfinite(state[0]);
#pragma unroll
        for (int v = 0; v <= VALUES; v++)
            state[v] = goes_on ? state[v] : 0.0;
    }
#pragma unroll
    for (int v = 0; v < stored; v++)
        if (leads && end == a.n_groups && (holds || a.n_closed < end) && a.next_state)
            static_cast<double*>(a.next_state)[own_state + v * SUMMED_BINS] = state[v];
}

inline void move_histories(const arguments& a)
{
    move_history(a.x);
    if constexpr (INPUTS == 2)
        move_history(a.y);
}

// A short call has so little to add up that a launch would cost more. The last block to
// store its rows then takes the place of finish_blocks blocks of its own size.
template <int Threads>
__forceinline__ void finish_if_last(const arguments& a)
{
    if (MODE == averaging::median || a.finish_blocks == 0)
        return;
    __threadfence();
    __syncthreads();
    const unsigned last = gridDim.x - a.x.movers - 1;
    // The count wraps to 0 by itself, ready for the next call.
    if (!__syncthreads_or(threadIdx.x == 0 &&
                          atomicInc(static_cast<unsigned*>(a.blocks_done), last) == last))
        return;
    __threadfence();
#pragma unroll 1
    for (unsigned block = 0; block < a.finish_blocks; block++)
        add_up_groups<Threads, false>(a, block);
}

extern "C" __global__ void __launch_bounds__(FINISH_THREADS) finish(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.x.movers) {
        move_histories(a);
    } else if constexpr (MODE == averaging::median) {
        find_medians(a, blockIdx.x - a.x.movers);
    } else {
        add_up_groups<FINISH_THREADS, true>(a, blockIdx.x - a.x.movers);
    }
}

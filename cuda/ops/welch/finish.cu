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

// This lane's share of a group's rows, for one bin.
__forceinline__ void add_rows(const arguments& a,
                              unsigned group,
                              unsigned index,
                              unsigned k,
                              unsigned lane,
                              double* sums)
{
    const long long length = group_start(a, group + 1) - group_start(a, group);
#pragma unroll 8
    for (unsigned r = lane; r < a.rows_per_group; r += a.row_lanes) {
        const long long u = (group * a.rows_per_group + r) * a.x.n_streams + index;
        const partial* row =
            static_cast<const partial*>(a.partials) + u * VALUES * ROW_BINS;
        const double later = max(length - (r + 1LL) * a.run, 0LL);
        const double weight = MODE == averaging::exponential ? pow(a.decay, later) : 1.0;
#pragma unroll
        for (int v = 0; v < VALUES; v++) {
            // Two real segments in one transform share their power between k and -k.
            double term = PAIRED ? 0.5 * (double(row[k]) + row[k ? NFFT - k : 0])
                                 : row[v * ROW_BINS + place_of(k)];
            if (MODE == averaging::kurtosis && v == 1)
                term *= double(row[place_of(k)]) * row[place_of(k)];
            sums[v] = combined(sums[v], term * weight);
        }
    }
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

__forceinline__ void add_up_groups(const arguments& a, unsigned block)
{
    // Means are independent, so each group has its own blocks. Max hold and the
    // exponential average carry on from group to group, so one thread takes them in turn.
    constexpr bool holds = MODE == averaging::max || MODE == averaging::exponential;
    const unsigned abreast = FINISH_THREADS / a.row_lanes, lane = threadIdx.x / abreast;
    const unsigned spread = holds ? 1 : a.n_groups;
    const long long column =
        (long long)(block / spread) * abreast + threadIdx.x % abreast;
    const unsigned index = column / SUMMED_BINS, k = column % SUMMED_BINS;
    const bool has_bin = index < a.x.n_streams, leads = has_bin && lane == 0;
    const unsigned first = block % spread, end = holds ? a.n_groups : first + 1;
    const long long own_state = (long long)index * (VALUES + 1) * SUMMED_BINS + k;

    double state[VALUES + 1] = {}; // the weight is last
#pragma unroll
    for (int v = 0; v <= VALUES; v++)
        if (leads && first == 0 && a.has_state)
            state[v] = static_cast<const double*>(a.state)[own_state + v * SUMMED_BINS];

    for (unsigned group = first; group < end; group++) {
        double sums[VALUES + 1] = {};
        if (has_bin)
            add_rows(a, group, index, k, lane, sums);
        const double length = group_start(a, group + 1) - group_start(a, group);
        const double fade = MODE == averaging::exponential ? pow(a.decay, length) : 1.0;
#pragma unroll
        for (int v = 0; v < VALUES; v++)
            state[v] = combined(state[v] * fade, add_lanes(sums[v], a.row_lanes));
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
    for (int v = 0; v <= VALUES; v++)
        if (leads && end == a.n_groups && a.next_state)
            static_cast<double*>(a.next_state)[own_state + v * SUMMED_BINS] = state[v];
}

extern "C" __global__ void __launch_bounds__(FINISH_THREADS) finish(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.x.movers) {
        move_history(a.x);
        if constexpr (INPUTS == 2)
            move_history(a.y);
    } else if constexpr (MODE == averaging::median) {
        find_medians(a, blockIdx.x - a.x.movers);
    } else {
        add_up_groups(a, blockIdx.x - a.x.movers);
    }
}

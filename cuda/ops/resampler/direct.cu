// Computes the sum of arguments.h term by term. It is for calls so short that latency
// matters more than throughput. Every plan's program includes it.
//
// DIRECT_LANES neighbouring threads share an output, so that each has only a few
// products, and asks for all their samples and taps at once. Nothing is staged. Every
// product loads a sample and a tap, mostly from cache, which is what makes this slow on
// long calls.
#pragma once

#include "ops/resampler/stream.cuh"

namespace direct {

constexpr int LANES = DIRECT_LANES, CHUNK = DIRECT_CHUNK, WARP = 32;
constexpr int CHUNKS = divide_up(K, LANES* CHUNK);

inline output share_of_sum(const arguments& a, const stream& x, long long n, int lane)
{
    const long long start = a.origin + window_start(n);
    const tap* branch = branch_of(a, n);
    const int padding = padding_of(n);
    // Skip the taps that lie before the history or after the input, over zeros.
    constexpr int stretch = LANES * CHUNK;
    const int begin = CHUNKS > 1 ? max(clamp_to_int(-x.n_history - start), 0) : 0;
    const int end = CHUNKS > 1 ? min(clamp_to_int(x.n_in - start), K) : K;
    long_sum<output, CHUNKS> sum;
#pragma unroll 1
    for (int at = begin; at < end; at += stretch) {
        const int k = at + lane;
        tap g[CHUNK];
        sample window[CHUNK];
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            g[i] = k + i * LANES < K ? from_table(branch + k + i * LANES) : tap{};
        x.load<CHUNK, LANES>(start + k, window);
        output chunk{};
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            if (k + i * LANES < K && (i > 0 || k >= padding))
                chunk = multiply_add(g[i], window[i], chunk);
        sum.add(chunk);
    }
    return sum.total;
}

// Adds up the threads that share an output. The first of them gets the total.
inline output add_shares(output share)
{
#pragma unroll
    for (int distance = 1; distance < LANES && distance < WARP; distance *= 2)
        share = share + from_lane_across(share, distance);
    if constexpr (LANES > WARP) {
        __shared__ output of_warp[DIRECT_THREADS / WARP];
        if (threadIdx.x % WARP == 0)
            of_warp[threadIdx.x / WARP] = share;
        __syncthreads();
#pragma unroll
        for (int i = 1; i < LANES / WARP; i++)
            if (threadIdx.x % LANES == 0)
                share = share + of_warp[threadIdx.x / WARP + i];
    }
    return share;
}

} // namespace direct

extern "C" __global__ void __launch_bounds__(DIRECT_THREADS)
    resample_directly(const arguments a)
{
    await_earlier_kernels();
    using namespace direct;
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);

    // Outputs are taken in the order in which they lie in memory.
    const unsigned long long place =
        (blockIdx.x - a.input.movers) * (unsigned long long)(DIRECT_THREADS / LANES) +
        threadIdx.x / LANES;
    const unsigned index = INTERLEAVE > 1          ? place % INTERLEAVE
                           : a.input.n_streams > 1 ? place / a.n_out
                                                   : 0;
    const long long m = INTERLEAVE > 1 ? place / INTERLEAVE : place - index * a.n_out;
    const bool wanted = index < a.input.n_streams && m < a.n_out;

    const int lane = threadIdx.x % LANES;
    output sum{};
    if (wanted)
        sum = share_of_sum(a, open_stream(a.input, index), a.first + m, lane);
    sum = add_shares(sum);
    if (wanted && lane == 0)
        store(output_at(a, index, m), sum, a.clipped);
}

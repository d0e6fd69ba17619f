// The direct kernel again, with the ratio, the filter's length and the batch as
// arguments. It is slower, but only the sample types are compiled in. So small arrays of
// many shapes share one program, where each would else wait for its own.
//
// Up to a warp of neighbouring threads share an output, and read straight from memory.
#include "base/store.cuh"
#include "ops/resampler/arguments.h"

using raw = INPUT_FORMAT;
using tap = TAP_FORMAT;
using sample = decltype(to_real(raw{}));
using output = decltype(tap{} * sample{});
using arguments = gd_resampler_general_arguments;

constexpr int CHUNK = 64; // products that are summed apart, to keep rounding errors small

inline real from_lane_above(real v, int distance)
{
    return __shfl_down_sync(~0u, v, distance);
}

inline complex from_lane_above(complex v, int distance)
{
    return { from_lane_above(v.x, distance), from_lane_above(v.y, distance) };
}

// Sample i of a stream. It must lie in the history or in this call's input.
inline sample sample_at(const arguments& a, unsigned stream, long long i)
{
    const gd_input& x = a.call.input;
    if (i < 0)
        return from_input(static_cast<const sample*>(x.history) +
                          (stream + 1LL) * x.history_pitch + i);
    const long long place =
        a.is_interleaved ? i * x.n_streams + stream : stream * x.n_in + i;
    return to_real(from_input(static_cast<const raw*>(x.in) + place));
}

inline void move_history(const arguments& a)
{
    const gd_input& x = a.call.input;
    const long long count = x.next_n_history;
    for (long long n = (long long)blockIdx.x * blockDim.x + threadIdx.x;
         n < count * x.n_streams;
         n += (long long)x.movers * blockDim.x) {
        const long long stream = n / count, age = count - n % count;
        static_cast<sample*>(x.next_history)[(stream + 1) * x.history_pitch - age] =
            sample_at(a, stream, x.n_in - age);
    }
}

inline output share_of_sum(const arguments& a, unsigned stream, long long m, int lane)
{
    const gd_input& x = a.call.input;
    const long long n = a.call.first + m, whole = n * a.down / a.up;
    const long long start = a.call.origin + whole;
    const tap* branch =
        static_cast<const tap*>(a.call.branches) + n % a.up * a.branch_taps;
    const int padding = n * a.down - whole * a.up >= a.long_branches;
    const int begin = max(clamp_to_int(-x.n_history - start), padding);
    const int end = min(clamp_to_int(x.n_in - start), a.branch_taps);
    // A lane has the same taps wherever the samples end, so padding changes no rounding.
    output sum{};
    for (int at = begin - begin % (CHUNK * a.lanes); at < end; at += CHUNK * a.lanes) {
        output chunk{};
#pragma unroll 4
        for (int k = at + lane; k < min(at + CHUNK * a.lanes, end); k += a.lanes)
            if (k >= begin)
                chunk = multiply_add(
                    from_table(branch + k), sample_at(a, stream, start + k), chunk);
        sum = sum + chunk;
    }
    return sum;
}

extern "C" __global__ void resample_generally(const arguments a)
{
    await_earlier_kernels();
    const gd_input& x = a.call.input;
    if (blockIdx.x < x.movers)
        return move_history(a);

    // Outputs are taken in the order in which they lie in memory.
    const long long place = (long long)(blockIdx.x - x.movers) * (blockDim.x / a.lanes) +
                            threadIdx.x / a.lanes;
    const long long width = a.is_interleaved ? x.n_streams : a.call.n_out;
    const long long row = place / width, column = place - row * width;
    const long long stream = a.is_interleaved ? column : row;
    const long long m = a.is_interleaved ? row : column;
    const bool wanted = stream < x.n_streams && m < a.call.n_out;

    const int lane = threadIdx.x % a.lanes;
    output sum = wanted ? share_of_sum(a, stream, m, lane) : output{};
    for (int distance = a.lanes / 2; distance > 0; distance /= 2)
        sum = sum + from_lane_above(sum, distance);
    if (wanted && lane == 0)
        store(static_cast<stored*>(a.call.out) +
                  (a.is_interleaved ? place : stream * a.call.out_pitch + m),
              sum,
              a.call.clipped);
}

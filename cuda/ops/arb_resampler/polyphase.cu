// Given taps, term by term.
//
// LANES neighbouring threads share an output. Nothing is staged, since the taps may be
// of any length. Every product loads a sample, a tap and a slope, mostly from L1, and
// that bounds its speed.
#include "dsp/long_sum.cuh"
#include "ops/arb_resampler/stream.cuh"

constexpr int TERMS = divide_up(K, LANES); // of each thread
constexpr int CHUNKS = divide_up(TERMS, 16), CHUNK = divide_up(TERMS, CHUNKS);

inline sample
share_of_sum(const arguments& a, const stream& x, gd_arb_time place, int lane)
{
    const unsigned branch = __umul64hi(place.fraction, BRANCHES);
    const unsigned long long into = place.fraction * BRANCHES;
    const real u =
        sizeof(real) == 8 ? into * real(0x1p-64) : unsigned(into >> 32) * real(0x1p-32);
    const complex* taps = static_cast<const complex*>(a.branches) + branch * LANES + lane;
    long_sum<sample, CHUNKS> sum;
#pragma unroll 1
    for (int k = lane; k < K; k += CHUNK * LANES, taps += CHUNK * BRANCHES * LANES) {
        sample window[CHUNK], chunk{};
        x.load<CHUNK, LANES>(place.whole + k, window);
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            if (k + i * LANES < K) {
                const complex tap = from_table(taps + i * BRANCHES * LANES);
                const real weight = fma(u, tap.y, tap.x);
                // Padding is known by its 0. Going by the branch takes more registers.
                if (i > 0 || LONG_BRANCHES == BRANCHES || weight != 0)
                    chunk = multiply_add(weight, window[i], chunk);
            }
        sum.add(chunk);
    }
    return sum.total;
}

extern "C" __global__ void __launch_bounds__(THREADS) polyphase(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);

    // Outputs are taken in the order in which they lie in memory.
    const unsigned long long at =
        (blockIdx.x - a.input.movers) * (unsigned long long)(THREADS / LANES) +
        threadIdx.x / LANES;
    const unsigned index = INTERLEAVE > 1          ? at % INTERLEAVE
                           : a.input.n_streams > 1 ? at / a.n_out
                                                   : 0;
    const long long m = INTERLEAVE > 1 ? at / INTERLEAVE : at - index * a.n_out;
    const bool is_wanted = index < a.input.n_streams && m < a.n_out;

    const int lane = threadIdx.x % LANES;
    sample sum{};
    if (is_wanted)
        sum = share_of_sum(a, open_stream(a.input, index), place_of(a, m), lane);
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2)
        sum = sum + from_lane_across(sum, distance);
    if (is_wanted && lane == 0)
        store(output_at(a, index, m), sum, a.clipped);
}

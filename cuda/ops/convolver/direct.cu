// The sum of internal/convolver.h, term by term. No size is a constant here, so there is
// one program for each type of sample.
#include "ops/convolver/samples.cuh"

constexpr int THREADS = gd_convolver_threads, RUN = GD_RUN_OF(sizeof(sample));
constexpr int MOST_TAPS = THREADS * RUN, MOST_SAMPLES = (THREADS + gd_most_runs) * RUN;
// On an H200, 2^24 floats and 31 taps took 67 us with registers for 9 blocks, and 88
// for 7.
constexpr int TILE_BLOCKS = sizeof(sample) == 4   ? (__CUDA_ARCH__ == 750 ? 8 : 9)
                            : sizeof(sample) == 8 ? 6
                                                  : 4;

inline long long all_outputs(const gd_convolution& g)
{
    return (long long)g.rows * g.out.size;
}

// Gives number % base, and leaves number / base. Most bases are 1, and dividing is slow.
inline unsigned take_digit(unsigned& number, unsigned base)
{
    if (base == 1)
        return 0;
    const unsigned digit = number % base;
    number /= base;
    return digit;
}

// The block starts to copy `count` samples, of which those from `low` to `end` are there,
// and the others 0. They are not conjugated.
template <int Step>
__forceinline__ void
start_copies(sample* to, const sample* from, int count, int low, int end)
{
    const int own = threadIdx.x;
    to += own, from += own * Step, count -= own, low -= own, end -= own;
#pragma unroll
    for (int i = 0; i < MOST_SAMPLES; i += THREADS)
        if (i < count)
            copy_async_if(i >= low && i < end, to + i, from + i * Step);
}

// The block copies taps, last first. Says whether this thread met NaN or infinity.
__forceinline__ bool copy_taps(sample* to, reader from, int count, bool conjugates)
{
    constexpr int at_once = 3;
    bool is_wild = false;
#pragma unroll 1
    for (int first = threadIdx.x; first < count; first += at_once * THREADS) {
        sample taps[at_once];
#pragma unroll
        for (int i = 0; i < at_once; i++)
            taps[i] = from.at(-first - i * THREADS, first + i * THREADS < count);
#pragma unroll
        for (int i = 0; i < at_once; i++) {
            is_wild |= !is_finite(taps[i]);
            if (first + i * THREADS < count)
                to[first + i * THREADS] = conjugate_if(conjugates, taps[i]);
        }
    }
    return is_wild;
}

// sums[r] += x[r + u] taps[u], for each u below count. The samples slide through
// registers, so two loads serve RUN products.
__forceinline__ void slide(const sample* x, const sample* taps, int count, sample* sums)
{
    sample window[RUN];
    const auto step = [&](int s) {
        window[(s + RUN - 1) % RUN] = x[s + RUN - 1];
#pragma unroll
        for (int r = 0; r < RUN; r++)
            sums[r] = multiply_add(taps[s], window[(s + r) % RUN], sums[r]);
    };
#pragma unroll
    for (int r = 0; r < RUN - 1; r++)
        window[r] = x[r];
#pragma unroll 1
    for (; count >= RUN; count -= RUN, x += RUN, taps += RUN)
#pragma unroll
        for (int s = 0; s < RUN; s++)
            step(s);
#pragma unroll
    for (int s = 0; s < RUN - 1; s++) {
        if (s >= count)
            break;
        step(s);
    }
}

// The same, where only x[low] to x[end - 1] are in the signal. The zeros beyond it would
// make NaN of a tap that is not finite, in sums that do not hold that tap.
__forceinline__ void slide_within(
    const sample* x, const sample* taps, int count, int low, int end, sample* sums)
{
#pragma unroll 1
    for (int u = 0; u < count; u++)
#pragma unroll
        for (int r = 0; r < RUN; r++)
            if (r + u >= low && r + u < end)
                sums[r] = multiply_add(taps[u], x[r + u], sums[r]);
}

// Adds up column i of a table that has `size` values, in rows of `width`.
inline sample column_sum(const sample* table, int i, int width, int size)
{
    sample sum = table[i];
    for (int at = i + width; at < size; at += width)
        sum = sum + table[at];
    return sum;
}

// A block owns a tile of one line of the output, and a thread RUN outputs in a row. For
// each pair of lines and each stage of their taps, the block copies those taps and their
// samples to shared memory. If the tile is narrow, groups of threads share the stage.
// Where the signal is to be conjugated, the taps and the results are instead.
extern "C" __global__ void __launch_bounds__(THREADS, TILE_BLOCKS)
    sum_tiles(const __grid_constant__ gd_direct_arguments a)
{
    await_earlier_kernels();
    __shared__ sample samples[MOST_SAMPLES], taps[MOST_TAPS];
    const gd_convolution& g = a.g;
    const int last = g.n_axes - 1, n_out = g.out.length[last],
              n_in = g.signal.length[last];
    const int tile = a.width * RUN, own_taps = min(a.width, int(gd_most_runs)) * RUN;
    const int own_output = (threadIdx.x & a.width - 1) * RUN;
    const int own_tap = (threadIdx.x >> __ffs(a.width) - 1) * own_taps;

    unsigned index = blockIdx.x;
    const unsigned share = take_digit(index, a.shares);
    const int begin = take_digit(index, a.tiles) * tile, count = min(tile, n_out - begin);
    const long long first_output =
        share * all_outputs(g) + (long long)index * n_out + begin;
    const unsigned line = take_digit(index, a.lines);
    const gd_rows rows = gd_rows_of(&g, index);
    const gd_reach reach = gd_reach_of(&g, last, begin, count);
    const unsigned stages =
        reach.count <= a.stage ? 1 : (reach.count + a.stage - 1) / a.stage;
    const unsigned jobs = gd_pair_of(&g, line, 0).count * stages;

    sample totals[RUN] = {};
#pragma unroll 1
    for (unsigned job = share; job < jobs; job += a.shares) {
        index = job;
        const int done = take_digit(index, stages) * a.stage,
                  n_taps = min(a.stage, reach.count - done);
        const gd_pair pair = gd_pair_of(&g, line, index);
        const int last_tap = reach.low + done + n_taps - 1;
        const int oldest = g.first[last] + begin - last_tap,
                  n_samples = tile + n_taps - 1;
        const reader x(g.signal, rows.signal, pair.signal + oldest);
        if (g.signal.is_flipped)
            start_copies<-1>(samples, x.start, n_samples, -oldest, n_in - oldest);
        else
            start_copies<1>(samples, x.start, n_samples, -oldest, n_in - oldest);
        const reader h(g.filter, rows.filter, pair.filter + last_tap);
        const bool is_own_wild = copy_taps(taps, h, n_taps, g.signal.is_flipped);
        await_copies();
        const bool is_wild = __syncthreads_or(is_own_wild);

        // Each stage is summed by itself, which keeps a long sum's rounding small.
        const int at = own_output + own_tap, own_count = min(own_taps, n_taps - own_tap);
        if (own_count > 0 && own_output < count) {
            sample sums[RUN] = {};
            if (is_wild)
                slide_within(samples + at,
                             taps + own_tap,
                             own_count,
                             -oldest - at,
                             n_in - oldest - at,
                             sums);
            else
                slide(samples + at, taps + own_tap, own_count, sums);
#pragma unroll
            for (int r = 0; r < RUN; r++)
                totals[r] = totals[r] + sums[r];
        }
        __syncthreads();
    }

#pragma unroll
    for (int r = 0; r < RUN; r++)
        samples[threadIdx.x * RUN + r] = conjugate_if(g.signal.is_flipped, totals[r]);
    __syncthreads();
    sample* out = static_cast<sample*>(a.sums) + first_output;
    if (a.width == THREADS) {
#pragma unroll
        for (int r = 0; r < RUN; r++)
            if (const int i = threadIdx.x + r * THREADS; i < count)
                out[i] = samples[i];
        return;
    }
    for (int i = threadIdx.x; i < count; i += THREADS)
        out[i] = column_sum(samples, i, tile, THREADS * RUN);
}

// For lines too short to fill a tile. A thread owns one output, and reads from cache.
extern "C" __global__ void __launch_bounds__(THREADS)
    sum_each(const __grid_constant__ gd_direct_arguments a)
{
    await_earlier_kernels();
    const gd_convolution& g = a.g;
    const long long index = (long long)blockIdx.x * THREADS + threadIdx.x;
    const unsigned share = a.shares > 1 ? index / all_outputs(g) : 0;
    if (index >= a.shares * all_outputs(g))
        return;
    const long long output = index - share * all_outputs(g);
    const unsigned row = output / g.out.size,
                   within = output - (long long)row * g.out.size;
    const int last = g.n_axes - 1, i = within % g.out.length[last];
    const unsigned line = within / g.out.length[last];
    const gd_rows rows = gd_rows_of(&g, row);
    const gd_reach reach = gd_reach_of(&g, last, i, 1);
    const unsigned pairs = gd_pair_of(&g, line, 0).count;

    sample total{};
    for (unsigned job = share; job < pairs; job += a.shares) {
        const gd_pair pair = gd_pair_of(&g, line, job);
        const reader x(
            g.signal, rows.signal, pair.signal + g.first[last] + i - reach.low);
        const reader h(g.filter, rows.filter, pair.filter + reach.low);
        sample sum{};
        for (int k = 0; k < reach.count; k++)
            sum = multiply_add(h.at(k), x.at(-k), sum);
        total = total + sum;
    }
    static_cast<sample*>(a.sums)[index] = total;
}

// A block owns `width` outputs, and adds up their shares in a fixed order.
extern "C" __global__ void __launch_bounds__(THREADS)
    add_shares(const __grid_constant__ gd_direct_arguments a)
{
    await_earlier_kernels();
    __shared__ sample sums[THREADS];
    const long long output = (long long)blockIdx.x * a.width + threadIdx.x % a.width;
    const bool is_there = output < all_outputs(a.g);
    sample sum{};
    for (int share = threadIdx.x / a.width; is_there && share < a.shares;
         share += THREADS / a.width)
        sum = sum + from_input(static_cast<const sample*>(a.sums) +
                               share * all_outputs(a.g) + output);
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (is_there && threadIdx.x < a.width)
        static_cast<sample*>(a.g.out.data)[output] =
            column_sum(sums, threadIdx.x, a.width, THREADS);
}

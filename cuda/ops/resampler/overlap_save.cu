// The sum of arguments.h through FFTs in shared memory (spectra.h has the method).
//
// A block owns one segment of STREAMS interleaved streams, and BRANCH_LANES of its
// branches. It transforms TERM_LANES neighbouring columns of the input side by side, so
// that a load reads whole sectors of memory. A thread then holds the same BINS bins of
// each column, and adds their products with the terms' spectra to its sums. After the
// last group of terms, the branches are transformed back side by side, so that a store
// fills sectors too. A sample thus costs one transform, however long the filter is.
//
// A decimator has few segments and many terms, so its groups are dealt out to several
// blocks in turn. These shares also run at the same time, and so read each line of memory
// while it is in L2. Each leaves its sums in a scratch, and the last to finish adds them
// up in a fixed order.
//
// A block that finds outliers among its samples goes through its terms again without
// them.
#include "dsp/fft/block.cuh"
#include "ops/resampler/direct.cu"
#include "ops/resampler/outliers.cuh"
#include "ops/resampler/points.cuh"

using forward_layout = FORWARD_LAYOUT;
using inverse_layout = INVERSE_LAYOUT;
using forward = fft::block<forward_layout, STREAMS * TERM_LANES, THREADS>;
using inverse = fft::block<inverse_layout, STREAMS * BRANCH_LANES, THREADS>;

constexpr int SIZE = forward_layout::size;
constexpr int TERMS = PARTS * COLUMNS, GROUPS = divide_up(TERMS, TERM_LANES);
constexpr int SLABS = divide_up(I, BRANCH_LANES);

// Between the transforms, a thread has the bins k + i BIN_STEP of one stream.
constexpr int BINS = forward::last_radix, BIN_STEP = forward::bin_step;
static_assert(THREADS == STREAMS * BIN_STEP && inverse::first_radix == BINS);

// With one term there is nothing to add up, so its bins wait in place of the products.
constexpr int SUMS = TERMS > 1 ? BRANCH_LANES : 1;
using sums = complex[SUMS][BINS];

// The peak of each thread's samples, by their streams. Streams may differ greatly in
// strength, so each is judged by itself. Storing a peak at once also keeps the compiler
// from finding it later, from samples that it would have to spill.
__shared__ real peaks[THREADS];

struct work {
    const arguments& a;
    unsigned share, place; // its place in this launch
    unsigned first_branch, first_stream;
    long long period; // the first

    __forceinline__ explicit work(const arguments& given) : a(given)
    {
        const unsigned block = blockIdx.x - a.input.movers;
        share = block % shares();
        place = block / shares();
        const unsigned in_call = a.first_tile + place, tile = in_call / SLABS;
        first_branch = in_call % SLABS * BRANCH_LANES;
        first_stream = tile % a.n_sets * STREAMS;
        period = (long long)(tile / a.n_sets) * (SEGMENTS * PERIODS);
    }

    __forceinline__ unsigned shares() const { return GROUPS > 1 ? a.shares : 1; }

    __forceinline__ bool has_stream(unsigned lane) const
    {
        return INTERLEAVE % STREAMS == 0 || first_stream + lane < INTERLEAVE;
    }

    __forceinline__ bool has_branch(unsigned lane) const
    {
        return I % BRANCH_LANES == 0 || first_branch + lane < I;
    }

    // The sample in a term's first row.
    __forceinline__ long long start_of(unsigned term) const
    {
        const unsigned part = PARTS > 1 ? term / COLUMNS : 0;
        return a.origin + (period + part * PART_ROWS) * D + (term - part * COLUMNS);
    }

    __forceinline__ bool lies_in_input() const
    {
        constexpr long long last_row = (SEGMENTS - 1) * PERIODS + SIZE - 1;
        return start_of(0) >= 0 && start_of(TERMS - 1) + last_row * D < a.input.n_in;
    }

    // The spectrum of real taps is symmetric, so only half of it is kept. These are plain
    // loads, since the compiler would move others before a barrier, and then spill them.
    __forceinline__ complex gain(unsigned branch_lane,
                                 unsigned group,
                                 int term_lane,
                                 int i) const
    {
        const unsigned branch = min(first_branch + branch_lane, I - 1u);
        const complex* spectrum = static_cast<const complex*>(a.table) +
                                  (branch * GROUPS + group) * (TERM_LANES * KEPT_BINS) +
                                  term_lane * KEPT_BINS;
        const int k = threadIdx.x % BIN_STEP;
        if (KEPT_BINS < SIZE && 2 * i >= BINS)
            return conjugate((spectrum - k)[SIZE - i * BIN_STEP]);
        return (spectrum + k)[i * BIN_STEP];
    }

    // Loads the points of one butterfly of the first pass. A lane with nothing to do
    // repeats another, since loads under a condition would cost registers. Its gains are
    // 0.
    template <bool IsInside, int Count>
    __forceinline__ void load(unsigned stream_lane,
                              unsigned term,
                              unsigned row,
                              complex (&points)[Count]) const
    {
        constexpr int step = SIZE / Count * D;
        const stream x = open_stream(
            a.input, first_stream + (has_stream(stream_lane) ? stream_lane : 0));
        term = min(term, TERMS - 1u);
        sample values[2][Count] = {};
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const long long first = start_of(term) + (segment * PERIODS + row) * D;
            if constexpr (IsInside) {
                const raw* from = x.in + opaque(first * INTERLEAVE);
#pragma unroll
                for (int i = 0; i < Count; i++)
                    values[segment][i] =
                        to_real(from_input(from + (long long)i * step * INTERLEAVE));
            } else {
                x.load<Count, step>(opaque(first), values[segment]);
            }
        }
#pragma unroll
        for (int i = 0; i < Count; i++)
            points[i] = as_point(values[0][i], values[1][i]);
    }

    // Adds up this share's terms, and sets the peaks. The samples that a thread loads are
    // of stream threadIdx.x % STREAMS. Only the slower form can leave out those beyond a
    // limit.
    template <bool IsInside>
    __forceinline__ void add_terms(sums& total, real limit) const
    {
        const forward there{ dynamic_shared_memory(),
                             static_cast<const complex*>(a.twiddles[0]) };
        real& own_peak = peaks[threadIdx.x % STREAMS * BIN_STEP + threadIdx.x / STREAMS];
        real peak = own_peak = 0;
#pragma unroll
        for (int i = 0; i < SUMS * BINS; i++)
            total[i / BINS][i % BINS] = {};
#pragma unroll 1
        for (unsigned group = share; group < GROUPS; group += shares()) {
            if (group != share)
                __syncthreads();
            int term_lane = 0;
            there.from_into<true>(
                [&](unsigned t, unsigned row, auto& points) {
                    load<IsInside>(
                        t % STREAMS, group * TERM_LANES + t / STREAMS, row, points);
#pragma unroll
                    for (complex& point : points) {
                        peak = outliers::peak_with(peak, point);
                        if (!IsInside && limit > 0)
                            point = outliers::without(point, limit);
                    }
                    own_peak = peak;
                },
                [&](unsigned, unsigned, const auto& bins) {
#pragma unroll
                    for (int lane = 0; lane < SUMS; lane++)
#pragma unroll
                        for (int i = 0; i < BINS; i++)
                            total[lane][i] =
                                TERMS == 1 ? bins[i]
                                           : multiply_add(gain(lane, group, term_lane, i),
                                                          bins[i],
                                                          total[lane][i]);
                    term_lane++;
                });
        }
    }

    // Tells whether it has left outliers out, and if so, sets each stream's limit. A NaN
    // is in no peak, but it is in every bin. It ends with a barrier.
    __forceinline__ bool add_usual_terms(sums& total, real (&limits)[STREAMS]) const
    {
        const real& peak = peaks[threadIdx.x];
        real limit = 0;
        const auto are_likely = [&](complex sum) {
            return __syncthreads_or(outliers::are_likely(peak) || is_nan(sum));
        };
        const bool is_inside = lies_in_input();
        if (is_inside) {
            add_terms<true>(total, 0);
            if (!are_likely(total[0][0]))
                return false;
        }
#pragma unroll 1
        for (bool screens = is_inside;; screens = true) {
#pragma unroll 1
            for (int s = 0; screens && s < STREAMS; s++) {
                const real found =
                    outliers::limit_from(threadIdx.x / BIN_STEP == s ? peak : 0);
                limit = threadIdx.x % STREAMS == s ? found : limit;
            }
            if (threadIdx.x < STREAMS)
                limits[threadIdx.x] = limit;
            add_terms<false>(total, limit);
            // Were only one sum needed here, the compiler would put the others off, and
            // spill what they are made from.
            complex all{};
#pragma unroll
            for (int i = 0; i < SUMS * BINS; i++)
                all = all + total[i / BINS][i % BINS];
            if (!are_likely(all) || screens)
                return screens;
        }
    }

    __forceinline__ real* limits_of(unsigned share) const
    {
        return static_cast<real*>(a.limits) + (place * shares() + share) * STREAMS;
    }

    // Leaves this share's sums in the scratch. If it is the last to do so, it takes the
    // sum of them all, learns whether any left outliers out, and returns true.
    __forceinline__ bool
    join_shares(sums& total, const real (&limits)[STREAMS], bool& has_outliers) const
    {
        constexpr int count = SUMS * BINS;
        complex* all = static_cast<complex*>(a.scratch) +
                       (long long)place * shares() * count * THREADS + threadIdx.x;
#pragma unroll
        for (int i = 0; i < count; i++)
            all[(share * count + i) * THREADS] = total[i / BINS][i % BINS];
        if (threadIdx.x < STREAMS)
            limits_of(share)[threadIdx.x] = has_outliers ? limits[threadIdx.x] : 0;
        // The barrier puts the whole block's stores before one thread's fence. The count
        // wraps round to 0, for the next launch.
        __syncthreads();
        bool is_last = false;
        if (threadIdx.x == 0) {
            __threadfence();
            is_last = atomicInc(a.arrivals + place, shares() - 1) == shares() - 1;
            if (is_last)
                __threadfence();
        }
        if (!__syncthreads_or(is_last))
            return false;

        bool has_limit = false;
        for (unsigned i = threadIdx.x; i < shares() * STREAMS; i += THREADS)
            has_limit |= limits_of(0)[i] > 0;
        constexpr bool is_long = TERMS > 1024 && sizeof(real) == 4;
#pragma unroll
        for (int lane = 0; lane < SUMS; lane++) {
            long_sum<complex, is_long ? TERMS : 1> sum[BINS];
#pragma unroll(BINS > 8 ? 1 : 4)
            for (unsigned other = 0; other < shares(); other++)
#pragma unroll
                for (int i = 0; i < BINS; i++)
                    sum[i].add(all[(other * count + lane * BINS + i) * THREADS]);
#pragma unroll
            for (int i = 0; i < BINS; i++)
                total[lane][i] = sum[i].total;
        }
        has_outliers = __syncthreads_or(has_limit);
        return true;
    }

    // Stores the outputs of rows first + i Step of inverse transform t.
    template <int Step, int Count>
    __forceinline__ void deliver(unsigned t, int first, complex (&points)[Count]) const
    {
        const long long m = period * I + (first_branch + t / STREAMS) - a.first;
        const bool exists = has_stream(t % STREAMS) && has_branch(t / STREAMS);
        const int end = exists ? clamp_to_int((a.n_out - m + I - 1) / I) : 0;
        stored* out = output_at(a, first_stream + t % STREAMS, m + (long long)first * I);
#pragma unroll
        for (int segment = 0; segment < SEGMENTS; segment++) {
            const int rows = min(end - segment * PERIODS, PERIODS) - first;
#pragma unroll
            for (int i = 0; i < Count && i * Step < PERIODS; i++) {
                const long long row = segment * PERIODS + i * Step;
                if (i * Step < rows && (row > 0 || first > 0 || m >= 0))
                    store(out + row * I * INTERLEAVE,
                          output_in(points[i], segment),
                          a.clipped);
            }
        }
    }

    static __forceinline__ complex& result(unsigned t, unsigned row)
    {
        return dynamic_shared_memory()[t * inverse_layout::pitch +
                                       inverse_layout::output(row)];
    }

    // Adds the products of one share's outliers to a stream's results in shared memory.
    __forceinline__ void
    add_outliers(unsigned share, int stream_lane, int segment, real limit) const
    {
        const stream x = open_stream(a.input, first_stream + stream_lane);
        const long long first_period = period + segment * PERIODS;
        const auto add_term = [&](unsigned term) {
            const long long first = start_of(term) + (long long)segment * PERIODS * D;
            const auto each_output = [&](auto visit) {
#pragma unroll 1
                for (int lane = 0; lane < BRANCH_LANES && has_branch(lane); lane++) {
                    const unsigned branch = first_branch + lane;
                    const int begin =
                        term / COLUMNS * PART_ROWS * D - window_start(branch);
#pragma unroll 1
                    for (int row = threadIdx.x; row < PERIODS; row += THREADS)
                        visit(
                            output_in(result(lane * STREAMS + stream_lane, row), segment),
                            (first_period + row) * I + branch,
                            outliers::reach{ begin, begin + PART_ROWS * D });
                }
            };
            return outliers::add_products(
                a, x, limit, SIZE, [&](int row) { return first + row * D; }, each_output);
        };
#pragma unroll 1
        for (unsigned group = share; group < GROUPS; group += shares())
#pragma unroll 1
            for (unsigned term = group * TERM_LANES;
                 term < min((group + 1) * TERM_LANES, unsigned(TERMS));
                 term++)
                if (!add_term(term))
                    return;
    }

    __forceinline__ void deliver_with_outliers(const real (&limits)[STREAMS]) const
    {
        __syncthreads();
#pragma unroll 1
        for (unsigned i = 0; i < shares() * STREAMS * SEGMENTS; i++) {
            const unsigned hand = i / SEGMENTS, stream_lane = hand % STREAMS;
            const real limit = shares() > 1 ? limits_of(0)[hand] : limits[stream_lane];
            if (limit > 0 && has_stream(stream_lane))
                add_outliers(hand / STREAMS, stream_lane, i % SEGMENTS, limit);
        }
#pragma unroll 1
        for (unsigned t = 0; t < STREAMS * BRANCH_LANES; t++) {
#pragma unroll 1
            for (int row = threadIdx.x; row < PERIODS; row += THREADS) {
                complex point[] = { result(t, row) };
                deliver<1>(t, row, point);
            }
        }
    }

    // The forward transform of the conjugate is the conjugate of the inverse transform.
    __forceinline__ void transform_back(const sums& total, bool has_outliers) const
    {
        const inverse back{ dynamic_shared_memory(),
                            static_cast<const complex*>(a.twiddles[1]) };
        int lane = 0;
        back.from_into<false, true>(
            [&](unsigned, unsigned, auto& points) {
#pragma unroll
                for (int i = 0; i < BINS; i++)
                    points[i] = conjugate(TERMS == 1 ? gain(lane, 0, 0, i) * total[0][i]
                                                     : total[lane % SUMS][i]);
                lane++;
            },
            [&](unsigned t, unsigned row, const auto& bins) {
                constexpr int count = inverse::last_radix;
                constexpr int stride = inverse_layout::stride(inverse_layout::passes - 1);
                complex points[count];
#pragma unroll
                for (int i = 0; i < count; i++)
                    points[i] = conjugate(bins[i]);
                if (!has_outliers)
                    return deliver<inverse::bin_step>(t, row, points);
#pragma unroll
                for (int i = 0; i < count; i++)
                    (&result(t, row))[i * stride] = points[i];
            });
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    resample(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);
    __shared__ real limits[STREAMS];
    const work own(a);
    sums total;
    bool has_outliers = own.add_usual_terms(total, limits);
    if (own.shares() > 1 && !own.join_shares(total, limits, has_outliers))
        return;
    own.transform_back(total, has_outliers);
    if (has_outliers)
        own.deliver_with_outliers(limits);
}

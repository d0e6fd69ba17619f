// The sum of arguments.h for long calls, with the taps held still in registers.
//
// Lay the input out in rows a period (D samples) apart. A group of OUTPUTS neighbouring
// outputs draws on a band of that table, and the same band a row lower gives the same
// group a period later. A thread owns a patch of the band, ROWS by COLUMNS, and keeps the
// group's taps for it. It slides the patch down a run of RUN periods, so a sample that it
// loads from shared memory enters up to ROWS * OUTPUTS products, with no load of a tap.
//
// The patches of a band meet as partial sums in shared memory, and are added as the block
// writes its outputs in order. Each byte crosses the memory bus once. Groups that do not
// fit in a block go to other blocks, in slabs. A band too large is taken in passes.
//
// A block has one tile, and waits for it while the SM's other blocks compute. A second
// tile in flight gained nothing on an H100.
#include "ops/resampler/direct.cu"
#include "ops/resampler/tile.cuh"

constexpr int SPLITS = ROW_LANES * COLUMN_LANES; // patches of a band in one pass
constexpr int LANES = SPLITS * GROUPS;           // threads whose taps differ
constexpr int PASSES = ROW_PASSES * COLUMN_PASSES;
constexpr int PERIODS = RUN * RUNS * SLOTS; // in a tile
constexpr int SLAB_OUTPUTS = SLABS > 1 ? GROUPS* OUTPUTS : I;

// A block's place in the call.
struct cursor {
    unsigned set, tile;
    int pass;

    bool in_call(const arguments& a) const { return tile < a.n_tiles; }
    unsigned stream_index() const { return set * STREAMS + threadIdx.x % STREAMS; }
    bool has_stream(const arguments& a) const
    {
        return STREAMS == 1 || stream_index() < a.input.n_streams;
    }

    // From the slab's first band to this pass's samples.
    long long offset() const
    {
        const long long row =
            (long long)tile * PERIODS + pass / COLUMN_PASSES * (ROW_LANES * ROWS);
        return row * D + pass % COLUMN_PASSES * (COLUMN_LANES * COLUMNS);
    }

    __forceinline__ void advance(const arguments& a, const cursor& stride)
    {
        if (PASSES > 1 && ++pass < PASSES)
            return;
        pass = 0;
        set += stride.set;
        tile += stride.tile + (set >= a.n_sets);
        set -= set >= a.n_sets ? a.n_sets : 0;
    }
};

// Where a group's band starts, rounded down so that a patch can load aligned vectors. If
// the tile's skew is not a whole number of vectors, the taps must move by the rest. The
// table has a "variant" of every patch for each such remainder.
inline long long band_start(unsigned group, int variant)
{
    return (window_start(group * OUTPUTS) + variant) / VECTOR * VECTOR;
}

// A thread's taps. Those that lie outside an output's window are 0.
struct patch {
    static constexpr int per_pack = 16 / sizeof(tap);
    static constexpr int packs = divide_up(ROWS * COLUMNS * OUTPUTS, per_pack);
    pack<tap, per_pack> taps[packs];

    __forceinline__ void
    load(const arguments& a, int variant, unsigned slab, int pass, int lane)
    {
        const auto* from =
            static_cast<const pack<tap, per_pack>*>(a.table) +
            ((variant * (long long)SLABS + slab) * PASSES + pass) * packs * LANES + lane;
#pragma unroll
        for (int i = 0; i < packs; i++)
            taps[i] = from[i * LANES];
    }

    // Rows are unrolled by recursion: past some size a pragma is ignored, the taps go to
    // local memory, and the kernel takes a hundred times as long.
    template <int Row = 0>
    __forceinline__ void slide(const sample* corner, output (&sums)[RUN][OUTPUTS]) const
    {
#pragma unroll
        for (int column = 0; column < COLUMNS; column += VECTOR) {
            const auto x = *reinterpret_cast<const pack<sample, VECTOR>*>(
                corner + (Row * PITCH + column) * STREAMS);
#pragma unroll
            for (int v = 0; v < VECTOR; v++)
                use<Row>(x.at[v], column + v, sums);
        }
        if constexpr (Row + 1 < RUN + ROWS - 1)
            slide<Row + 1>(corner, sums);
    }

    template <int Row>
    __forceinline__ void use(sample x, int column, output (&sums)[RUN][OUTPUTS]) const
    {
        constexpr int first = Row < ROWS ? 0 : Row - ROWS + 1,
                      end = Row < RUN ? Row + 1 : RUN;
#pragma unroll
        for (int period = first; period < end; period++) {
#pragma unroll
            for (int j = 0; j < OUTPUTS; j++) {
                const int i = ((Row - period) * COLUMNS + column) * OUTPUTS + j;
                sums[period][j] =
                    multiply_add(taps[i / per_pack].at[i % per_pack], x, sums[period][j]);
            }
        }
    }
};

// Partial sums are [split][period][output of the slab][stream].
__forceinline__ void
keep(const output (&sums)[RUN][OUTPUTS], int group, bool adds, output* partials)
{
    using packed = pack<output, SUM_VECTOR>;
#pragma unroll
    for (int period = 0; period < RUN; period++) {
#pragma unroll
        for (int j = 0; j < OUTPUTS; j += SUM_VECTOR) {
            if (SLAB_OUTPUTS % OUTPUTS != 0 && group * OUTPUTS + j >= SLAB_OUTPUTS)
                continue;
            auto* to = reinterpret_cast<packed*>(partials +
                                                 (period * SLAB_OUTPUTS + j) * STREAMS);
            packed value = adds ? *to : packed{};
#pragma unroll
            for (int v = 0; v < SUM_VECTOR; v++)
                value.at[v] =
                    adds ? value.at[v] + sums[period][j + v] : sums[period][j + v];
            *to = value;
        }
    }
}

// A patch is padded with zero taps, and 0 x NaN is NaN, so a NaN in the input can spread
// to outputs that should not see it. This computes such an output again from its true
// window.
inline output exact_output(const arguments& a, unsigned index, long long m)
{
    const stream x = open_stream(a.input, index);
    const long long start = a.origin + window_start(a.first + m);
    const tap* branch = branch_of(a, a.first + m);
    long_sum<output, K> sum;
    output others{}; // Kahan's method would turn an infinity into NaN
#pragma unroll 1
    for (int k = padding_of(a.first + m); k < K && !is_nan(others); k++) {
        const output product = branch[k] * x[start + k];
        if (is_finite(product))
            sum.add(product);
        else
            others = others + product;
    }
    return wholly_nan_if_any(sum.total + others);
}

__forceinline__ void
deliver(const arguments& a, const cursor& at, unsigned slab, const output* partials)
{
    constexpr int count = PERIODS * SLAB_OUTPUTS, abreast = THREADS / STREAMS;
    constexpr int turns = divide_up(count, abreast);
    const unsigned thread =
        SLABS > 1 ? unsigned(opaque(threadIdx.x)) % THREADS : threadIdx.x;
    const int lane = thread / STREAMS, slab_first = slab * SLAB_OUTPUTS;
    const long long first = (long long)at.tile * PERIODS * I + slab_first - a.first;
    const int begin = clamp_to_int(-first), end = clamp_to_int(a.n_out - first);
    stored* out = output_at(a, at.stream_index(), first);

    // Calls take(sum, offset) for one of this thread's outputs, if it is in the call.
    const auto visit = [&](int turn, auto take) {
        const int i = turn * abreast + lane, j = i % SLAB_OUTPUTS;
        const int offset = SLABS > 1 ? i / SLAB_OUTPUTS * I + j : i;
        if ((turn + 1) * abreast > count && i >= count)
            return;
        const output* parts = partials + threadIdx.x + turn * THREADS;
        output sum = parts[0];
#pragma unroll
        for (int split = 1; split < SPLITS; split++)
            sum = sum + parts[split * SPLIT_PITCH];
        const bool past_first_period = I == 1 || turn * abreast >= SLAB_OUTPUTS;
        if ((I % SLAB_OUTPUTS == 0 || slab_first + j < I) && offset < end &&
            (past_first_period || offset >= begin))
            take(sum, offset);
    };
    const auto write = [&](output sum, int offset) {
        store(out + (long long)offset * INTERLEAVE, sum, a.clipped);
    };

    output all{};
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
        visit(turn, [&](output sum, int offset) {
            all = all + sum;
            // As an integer, a NaN would count as clipped before it is known to be one.
            if (sizeof(stored) >= sizeof(output) || !is_nan(sum))
                write(sum, offset);
        });
#pragma unroll 1
    for (int turn = 0; turn < turns && is_nan(all); turn++)
        visit(turn, [&](output sum, int offset) {
            if (is_nan(sum))
                write(exact_output(a, at.stream_index(), first + offset), offset);
        });
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    resample(const arguments a)
{
    await_earlier_kernels();
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);
    const unsigned slab = (blockIdx.x - a.input.movers) % SLABS;
    const unsigned place = (blockIdx.x - a.input.movers) / SLABS;
    const unsigned places = (gridDim.x - a.input.movers) / SLABS;
    const cursor stride{ places % a.n_sets, places / a.n_sets, 0 };
    cursor now{ place % a.n_sets, place / a.n_sets, 0 };

    const int s = threadIdx.x % STREAMS, lane = threadIdx.x / STREAMS % LANES;
    const int slot = threadIdx.x / STREAMS / LANES;
    const int split = lane % SPLITS, group = lane / SPLITS;
    const bool has_patch = THREADS == STREAMS * LANES * SLOTS || slot < SLOTS;
    sample* tile = reinterpret_cast<sample*>(dynamic_shared_memory());
    output* partials = reinterpret_cast<output*>(tile + TILE_SAMPLES);
    output* own_partials = partials + split * SPLIT_PITCH +
                           (slot * RUN * SLAB_OUTPUTS + group * OUTPUTS) * STREAMS + s;
    const long long slab_start = band_start(slab * GROUPS, 0);

    patch own;
    int variant = -1, corner = 0;
    cursor done{ 0, 0, -1 };
#pragma unroll 1
    while (true) {
        const stream x = open_stream(a.input, now.stream_index());
        const long long first = a.origin + slab_start + now.offset();
        const int skew = tile_copier::skew_of(x, first);
        if (now.in_call(a) && (PASSES > 1 || variant != skew % VECTOR)) {
            variant = skew % VECTOR;
            own.load(a, variant, slab, now.pass, lane);
            corner = (slot * RUN + split / COLUMN_LANES * ROWS) * PITCH +
                     int(band_start(slab * GROUPS + group, variant) - slab_start) +
                     split % COLUMN_LANES * COLUMNS;
        }
        if (now.in_call(a) && now.has_stream(a))
            tile_copier(tile).start(x, first - skew);
        // Write the previous tile's outputs while this tile's input is being copied.
        if (done.pass == PASSES - 1 && done.has_stream(a))
            deliver(a, done, slab, partials);
        if (!now.in_call(a))
            return;

        await_copies();
        __syncthreads();
        const sample* samples = tile + (corner + skew / VECTOR * VECTOR) * STREAMS + s;
#pragma unroll 1
        for (int period = 0; has_patch && period < PERIODS; period += SLOTS * RUN) {
            output sums[RUN][OUTPUTS] = {};
            own.slide(samples + period * PITCH * STREAMS, sums);
            keep(sums,
                 group,
                 PASSES > 1 && now.pass > 0,
                 own_partials + period * SLAB_OUTPUTS * STREAMS);
        }
        __syncthreads();
        done = now;
        now.advance(a, stride);
    }
}

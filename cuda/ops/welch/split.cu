// Transforms too long for shared memory, as RESIDUES short ones. The bins k = r modulo
// RESIDUES are the transform, of SIZE points, of
//
//     u_r[n] = exp(-j 2 pi r n / NFFT) sum_i x[n + i SIZE] exp(-j 2 pi r i / RESIDUES)
//
// One kernel windows a segment and writes each u_r to a scratch. The other transforms
// and sums them on chip. So memory sees each sample once, and each point twice. Of real
// input only the first KEPT_RESIDUES are made, since the others are their mirror images.
//
// The scratch is [unit][segment of the slice][input][residue][ROW_PITCH].
#include "ops/welch/sum_on_chip.cuh"

static_assert(COUNT == 1 && COLUMN_THREADS % COLUMNS == 0);

constexpr bool READS_AHEAD = CAN_READ_AHEAD && THREADS * MIN_BLOCKS <= 512;
constexpr long long STAGED_POINTS = (long long)KEPT_RESIDUES * ROW_PITCH;

inline complex* staged(const arguments& a, unsigned local, int i, int input)
{
    const unsigned slot = (local * a.slice + i - a.first_segment) * INPUTS + input;
    return static_cast<complex*>(a.scratch) + slot * STAGED_POINTS;
}

// exp(-j 2 pi m / NFFT), for m up to NFFT.
inline complex turn_by(int m)
{
    return half_turns((m > NFFT / 2 ? m - NFFT : m) * real(-2.0 / NFFT));
}

// Think of a segment as a table, with a row for each i. A strip is COLUMNS neighbouring
// n, and a thread keeps to one of them. Its values of the window and its twiddles are the
// same for every segment, so they stay in registers.
class column
{
    using strip = fft::block<COLUMN_LAYOUT, COLUMNS, COLUMN_THREADS>;
    static constexpr int radix = strip::first_radix, step = strip::input_step * SIZE;
    static constexpr int last_radix = strip::last_radix, depth = COLUMN_THREADS / COLUMNS;
    static constexpr int turns = divide_up(strip::input_step, depth);

    unsigned n;
    bool exists; // the last strip may be narrower, and then its last column is repeated
    window_value window[turns][radix];
    complex twiddles[divide_up(strip::bin_step, depth)][last_radix];

    // Calls visit(turn, row) for this thread's share of so many rows.
    template <int Rows, class Visit>
    static __forceinline__ void each_row(Visit visit)
    {
        int turn = 0;
        fft::share_out<COLUMN_THREADS, Rows, COLUMNS>(
            [&](unsigned row, unsigned) { visit(turn++, row); });
    }

public:
    using samples = sample[turns][radix];

    __forceinline__ column(const arguments& a, unsigned wanted)
        : n(min(wanted, SIZE - 1u)), exists(SIZE % COLUMNS == 0 || wanted < SIZE)
    {
        each_row<strip::input_step>([&](int turn, unsigned row) {
#pragma unroll
            for (int i = 0; i < radix; i++)
                if (is_inside<step>(row * SIZE + n, i))
                    window[turn][i] = window_at(a, row * SIZE + n + i * step);
        });
        // Residue r = k + i bin_step needs the factor exp(-j 2 pi r n / NFFT).
        complex powers[3 + last_radix / 4];
#pragma unroll
        for (int i = 1; i < last_radix; i += i < 4 ? 1 : 4)
            powers[i < 4 ? i - 1 : 2 + i / 4] = turn_by(n * i * strip::bin_step);
        each_row<strip::bin_step>([&](int turn, unsigned k) {
#pragma unroll
            for (int i = 0; i < last_radix; i++)
                twiddles[turn][i] = turn_by(n * k);
            strip::apply_twiddles<1>(twiddles[turn], powers);
        });
    }

    __forceinline__ void read(const segment& s, samples& values) const
    {
        each_row<strip::input_step>([&](int turn, unsigned row) {
            s.read<radix, step>(row * SIZE + n, values[turn]);
        });
    }

    // Detrends and windows. Returns the sum of what the trend left.
    __forceinline__ trend weigh(const trend& line, samples& values) const
    {
        trend rest{};
        each_row<strip::input_step>([&](int turn, unsigned row) {
            const int first = row * SIZE + n;
#pragma unroll
            for (int i = 0; i < radix; i++) {
                const sample v = detrended(line, values[turn][i], first, i * step);
                if (is_inside<step>(first, i))
                    rest.add(v, 0);
                values[turn][i] =
                    is_inside<step>(first, i) ? v * window[turn][i] : sample{};
            }
        });
        return exists ? rest : trend{};
    }

    __forceinline__ void
    transform(const arguments& a, const samples& values, complex* to) const
    {
        int given = 0, taken = 0;
        const auto give = [&](unsigned, unsigned, auto& points) {
#pragma unroll
            for (int i = 0; i < radix; i++)
                points[i] = as_complex(values[turns > 1 ? given : 0][i]);
            given++;
        };
        const auto take = [&](unsigned, unsigned k, const auto& bins) {
            complex* top = to + (k * ROW_PITCH + n);
#pragma unroll
            for (int i = 0; i < last_radix; i++)
                if (exists && ((i + 1) * strip::bin_step <= KEPT_RESIDUES ||
                               k + i * strip::bin_step < KEPT_RESIDUES))
                    top[i * strip::bin_step * ROW_PITCH] = bins[i] * twiddles[taken][i];
            taken++;
        };
#if COLUMN_PASSES == 1
        complex points[radix];
        give(0, 0, points);
        fft::dft(points);
        take(0, 0, points);
#else
        strip{ dynamic_shared_memory(), static_cast<const complex*>(a.column_twiddles) }
            .from_into<true, true>(give, take);
#endif
    }
};

// Prefetches a strip's share of the segment before, but for what this one has too.
__forceinline__ void prefetch_previous(const segment& s, unsigned first_column)
{
    constexpr int per_line = 128 / sizeof(raw), lines = divide_up(COLUMNS, per_line);
    fft::share_out<COLUMN_THREADS, divide_up(STEP, SIZE), lines>(
        [&](unsigned row, unsigned line) {
            s.x.prefetch(s.start - STEP + row * SIZE + first_column + line * per_line);
        });
}

// A block owns one strip of stage_run consecutive segments, so what they share of the
// input comes from cache. They are taken backwards, which leaves in L2 those that
// sum_units takes first.
extern "C" __global__ void __launch_bounds__(COLUMN_THREADS, COLUMN_BLOCKS)
    stage(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    constexpr int strips = divide_up(SIZE, COLUMNS), warps = COLUMN_THREADS / WARP;
    const unsigned strip = blockIdx.x % strips,
                   job = (gridDim.x - 1 - blockIdx.x) / strips;
    const unsigned input = job % INPUTS, local = job / INPUTS % a.n_units;
    const unit u = unit::number(a, a.first_unit + local);
    const int first = a.first_segment + job / INPUTS / a.n_units * a.stage_run;
    const int end = min(min(first + a.stage_run, a.first_segment + a.slice), u.count);
    if (first >= end)
        return;
    const column own(a, strip * COLUMNS + threadIdx.x % COLUMNS);
#pragma unroll 1
    for (int i = end - 1; i >= first; i--) {
        const segment s(a, input, u, i);
        const unsigned slot = slot_of(a, local, i, input);
        column::samples values;
        own.read(s, values);
        if (INTERLEAVE == 1 && i > first)
            prefetch_previous(s, strip * COLUMNS);
        const trend rest = own.weigh(trend_of(a, slot), values);
#if LOBE
        __shared__ trend rests[2][warps];
        const trend warp_rest = rest.across_lanes();
        if (threadIdx.x % WARP == 0)
            rests[i % 2][threadIdx.x / WARP] = warp_rest;
#endif
        if constexpr (LOBE || COLUMN_PASSES > 1)
            __syncthreads();
        own.transform(a, values, staged(a, local, i, input));
#if LOBE
        if (threadIdx.x == 0) {
            trend total = rests[i % 2][0];
#pragma unroll
            for (int warp = 1; warp < warps; warp++)
                total.add(rests[i % 2][warp]);
            record_of(a, slot).rests[strip] = total;
        }
#endif
    }
}

// A block owns one residue of one unit. After the first slice, it goes on from the sums
// in the unit's row.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_units(const arguments a)
{
    await_earlier_kernels();
    const unsigned local = blockIdx.x / KEPT_RESIDUES,
                   residue = blockIdx.x % KEPT_RESIDUES;
    const unsigned u = a.first_unit + local;
    const int end = min(unit::number(a, u).count, a.first_segment + a.slice);
    const complex* points = staged(a, local, a.first_segment, 0) + residue * ROW_PITCH;
    own_bins own(twiddles_for<READS_AHEAD>(a));
    if (a.first_segment > 0)
        own.for_each([&](unsigned, unsigned k, bin_sums& sums) {
            sums.load(a, u, residue * SIZE + k);
        });

    // Rows are taken in the order of the scratch, so each is STAGED_POINTS after the
    // last.
    constexpr int radix = transforms::first_radix, per_line = 128 / sizeof(complex);
    const int rows = (end - a.first_segment) * INPUTS;
    const auto load = [&](int row, unsigned j, complex(&v)[radix]) {
        const complex* from = points + row * STAGED_POINTS;
#pragma unroll
        for (int r = 0; r < radix; r++)
            if (transforms::has_input(j, r))
                v[r] = (from + j)[r * transforms::input_step];
#pragma unroll
        for (int r = 0; r < radix; r += per_line)
            if (row + 1 < rows)
                prefetch_to_l2(from + STAGED_POINTS + j * radix + r);
    };
    complex next[radix];
    if (READS_AHEAD && rows > 0 && threadIdx.x < transforms::input_step)
        load(0, threadIdx.x, next);
#pragma unroll 1
    for (int row = 0; row < rows; row += INPUTS) {
        const auto give = [&](int input, unsigned, unsigned j, auto& v) {
            if constexpr (READS_AHEAD) {
#pragma unroll
                for (int r = 0; r < radix; r++)
                    v[r] = next[r];
                load(min(row + input + 1, rows - 1), j, next);
            } else {
                load(row + input, j, v);
            }
        };
        own.add_residues(a, give, slot_of(a, local, a.first_segment, 0) + row, residue);
    }
    own.for_each([&](unsigned, unsigned k, const bin_sums& sums) {
        sums.store(a, u, residue * SIZE + k);
    });
}

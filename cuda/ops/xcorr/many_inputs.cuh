// x_stage.cuh for more than 8 inputs, where arithmetic is the limit. A block owns X_BINS
// bins of one unit, and frames come through shared memory, X_FRAMES to a stage.
//
// Inputs are in teams of 8. A thread owns one bin of two teams, and 128 sums: every
// product between the teams, or else every product within each. Either is 256
// multiply-adds for 16 values read, and none is wasted on the lower triangle. In double,
// so many sums would not fit in registers, and a team has 4.
#pragma once

constexpr int TEAM = 32 / sizeof(real), TEAMS = divide_up(INPUTS, TEAM), STAGES = 3;

// Shared memory is [stage][frame][input][bin]. With few bins, a warp reads neighbouring
// teams at once, so those lie in different banks.
constexpr int TEAM_PITCH = TEAM * X_BINS + TEAM, SHARED_FRAME = TEAMS * TEAM_PITCH;

// Products between teams and within teams go to separate warps, so none diverges.
constexpr int PAIRS = TEAMS * (TEAMS - 1) / 2;
constexpr int BETWEEN_THREADS = divide_up(PAIRS * X_BINS, WARP) * WARP;

// A thread brings two neighbouring bins of some inputs, 16 bytes at a time if it can.
struct block_frames {
    static constexpr int across = X_BINS / 2, inputs_at_once = X_THREADS / across;

    const arguments& a;
    int first, count; // frames
    unsigned first_bin;

    __forceinline__ complex* stage_of(int stage) const
    {
        return dynamic_shared_memory() + stage % STAGES * X_FRAMES * SHARED_FRAME;
    }

    // Calls visit(input, bin, place in the stage's first frame).
    template <class Visit>
    __forceinline__ void for_own(int stage, Visit visit) const
    {
        const unsigned bin = threadIdx.x % across * 2;
#pragma unroll
        for (unsigned base = 0; base < INPUTS; base += inputs_at_once) {
            const unsigned input = base + threadIdx.x / across;
            if ((base + inputs_at_once <= INPUTS || input < INPUTS) &&
                (BINS % X_BINS == 0 || first_bin + bin < BINS))
                visit(input,
                      first_bin + bin,
                      stage_of(stage) + input / TEAM * TEAM_PITCH +
                          input % TEAM * X_BINS + bin);
        }
    }

    __forceinline__ void request(int stage) const
    {
        const int left = count - stage * X_FRAMES;
        const long long step = a.units * FRAME_PITCH;
        const long long offset = first * FRAME_PITCH + stage * X_FRAMES * step;
        for_own(stage, [&](int input, unsigned k, complex* to) {
            const spectral* from = spectra_of(a, input) + offset + k;
            constexpr bool is_ready = is_same<spectral, complex>; // needs no converting
            if (is_ready && sizeof(complex) == 8 && ROW_PITCH % 2 == 0 &&
                left >= X_FRAMES &&
                reinterpret_cast<size_t>(from) % sizeof(float4) == 0) {
#pragma unroll
                for (int f = 0; f < X_FRAMES; f++, from += step)
                    copy_async(reinterpret_cast<float4*>(to + f * SHARED_FRAME),
                               reinterpret_cast<const float4*>(from));
                return;
            }
            constexpr int unroll = is_ready ? 1 : X_FRAMES;
#pragma unroll unroll
            for (int f = 0; f < X_FRAMES; f++, from += step, to += SHARED_FRAME) {
                for (int i = 0; i < 2; i++) {
                    const bool is_there = f < left && k + i < BINS;
                    if constexpr (is_ready)
                        copy_async_if(
                            is_there, to + i, reinterpret_cast<const complex*>(from + i));
                    else
                        to[i] = is_there ? value_at(from + i) : complex{};
                }
            }
        });
        end_batch_of_copies();
    }

    __forceinline__ const complex* receive(int stage) const
    {
        await_batches_but<STAGES - 2>();
        if (!CHANNELIZED && a.is_corrected)
            for_own(stage, [&](int input, unsigned k, complex* place) {
#pragma unroll 4
                for (int i = 0; i < 2 * X_FRAMES; i++) {
                    complex& v = place[i / 2 * SHARED_FRAME + i % 2];
                    const int frame = first + (stage * X_FRAMES + i / 2) * a.units;
                    v = corrected(v, a.inputs[input], frame, k + i % 2);
                }
            });
        __syncthreads();
        request(stage + STAGES - 1);
        return stage_of(stage) + threadIdx.x % X_BINS;
    }
};

__forceinline__ void read_team(const complex* frame, int first, complex (&v)[TEAM])
{
#pragma unroll
    for (int i = 0; i < TEAM; i++)
        v[i] = frame[first / TEAM * TEAM_PITCH + i * X_BINS];
}

// A thread's sums. For products between two teams, `one` has the real parts and `two` the
// imaginary. For those within teams, each has one team's, as add_triangle lays them.
struct team_sums {
    int first, second; // inputs
    real one[TEAM][TEAM] = {}, two[TEAM][TEAM] = {};

    template <bool Between>
    __forceinline__ void add(const complex* frames, int count)
    {
#pragma unroll 2
        for (int f = 0; f < count; f++) {
            complex x[TEAM], y[TEAM];
            read_team(frames + f * SHARED_FRAME, first, x);
            read_team(frames + f * SHARED_FRAME, second, y);
            if constexpr (Between) {
#pragma unroll
                for (int i = 0; i < TEAM; i++)
#pragma unroll
                    for (int j = 0; j < TEAM; j++)
                        add_product(one[i][j], two[i][j], x[i], y[j]);
            } else {
                add_triangle(one, x);
                add_triangle(two, y);
            }
        }
    }

    __forceinline__ void leave(bool between, const unit_sums& out, unsigned k) const
    {
        const auto put = [&](int i, int j, complex sum) {
            if (INPUTS % TEAM == 0 || j < INPUTS)
                out.leave(baseline(i, j), k, sum);
        };
        if (between) {
#pragma unroll
            for (int i = 0; i < TEAM; i++)
#pragma unroll
                for (int j = 0; j < TEAM; j++)
                    put(first + i, second + j, { one[i][j], two[i][j] });
            return;
        }
        visit_triangle(one,
                       [&](int i, int j, complex v) { put(first + i, first + j, v); });
        if (second != first)
            visit_triangle(
                two, [&](int i, int j, complex v) { put(second + i, second + j, v); });
    }
};

extern "C" __global__ void __launch_bounds__(X_THREADS, 1)
    sum_units(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    constexpr unsigned blocks_per_unit = divide_up(BINS, X_BINS);
    const unsigned unit = blockIdx.x / blocks_per_unit;
    const unsigned first_bin = blockIdx.x % blocks_per_unit * X_BINS,
                   k = first_bin + threadIdx.x % X_BINS;
    const group g(a, unit / a.units);
    const int first = g.first + unit % a.units;
    const block_frames frames{
        a, first, divide_up(max(g.end - first, 0), a.units), first_bin
    };
#pragma unroll 1
    for (int stage = 0; stage < STAGES - 1; stage++)
        frames.request(stage);

    const bool between = threadIdx.x < BETWEEN_THREADS;
    int job = (threadIdx.x - (between ? 0 : BETWEEN_THREADS)) / X_BINS, team = 0;
    const bool has_job = k < BINS && job < (between ? PAIRS : divide_up(TEAMS, 2));
    for (; between && team < TEAMS - 2 && job >= TEAMS - 1 - team; team++)
        job -= TEAMS - 1 - team;
    team_sums sums{ TEAM * min(between ? team : 2 * job, TEAMS - 1),
                    TEAM * min(between ? team + 1 + job : 2 * job + 1, TEAMS - 1) };

#pragma unroll 1
    for (int stage = 0; stage * X_FRAMES < frames.count; stage++) {
        const complex* shared = frames.receive(stage);
        const int count = min(frames.count - stage * X_FRAMES, X_FRAMES);
        if (between)
            sums.add<true>(shared, count);
        else
            sums.add<false>(shared, count);
    }
    if (has_job)
        sums.leave(between, unit_sums(a, unit), k);
}

// x_stage.cuh for more than 8 inputs, where tensor cores would not help. Arithmetic is
// the limit. A block owns X_BINS bins of one unit.
//
// Inputs are in teams of 8. A thread owns one bin of two teams, and 128 sums: every
// product between the teams, or else every product within each. Either is 256
// multiply-adds for 16 values read, and none is wasted on the lower triangle. In double,
// so many sums would not fit in registers, and a team has 4.
#pragma once

#include "ops/xcorr/staged_frames.cuh"

constexpr int TEAM = 32 / sizeof(real), TEAMS = divide_up(INPUTS, TEAM);

// Shared memory is [stage][frame][input][bin]. With few bins, a warp reads neighbouring
// teams at once, so those lie in different banks.
constexpr int TEAM_PITCH = TEAM * X_BINS + TEAM, SHARED_FRAME = TEAMS * TEAM_PITCH;

struct team_layout {
    static constexpr int size = X_FRAMES * SHARED_FRAME, least_run = X_FRAMES;

    static constexpr int place(unsigned frame, unsigned input)
    {
        return frame * SHARED_FRAME + input / TEAM * TEAM_PITCH + input % TEAM * X_BINS;
    }
};

// Products between teams and within teams go to separate warps, so none diverges.
constexpr int PAIRS = TEAMS * (TEAMS - 1) / 2;
constexpr int BETWEEN_THREADS = divide_up(PAIRS * X_BINS, WARP) * WARP;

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

__forceinline__ void sum_unit(const arguments& a)
{
    const staged_frames<team_layout> frames(a);
    const unsigned k = frames.first_bin + threadIdx.x % X_BINS;

    const bool between = threadIdx.x < BETWEEN_THREADS;
    int job = (threadIdx.x - (between ? 0 : BETWEEN_THREADS)) / X_BINS, team = 0;
    const bool has_job = k < BINS && job < (between ? PAIRS : divide_up(TEAMS, 2));
    for (; between && team < TEAMS - 2 && job >= TEAMS - 1 - team; team++)
        job -= TEAMS - 1 - team;
    team_sums sums{ TEAM * min(between ? team : 2 * job, TEAMS - 1),
                    TEAM * min(between ? team + 1 + job : 2 * job + 1, TEAMS - 1) };

#pragma unroll 1
    for (int stage = 0; stage * X_FRAMES < frames.count; stage++) {
        const complex* shared = frames.receive(stage) + threadIdx.x % X_BINS;
        const int count = min(frames.count - stage * X_FRAMES, X_FRAMES);
        if (between)
            sums.add<true>(shared, count);
        else
            sums.add<false>(shared, count);
    }
    if (has_job)
        sums.leave(between, unit_sums(a, frames.unit), k);
}

// x_stage.cuh for more than 8 inputs, where arithmetic is the limit. A block owns X_BINS
// bins of one unit, and frames come through shared memory, X_FRAMES to a stage.
//
// Inputs are in teams of 8. A thread owns one bin of two teams, and 128 sums: every
// product between the teams, or else every product within each. Either is 256
// multiply-adds for 16 values read, and none is wasted on the lower triangle.
#pragma once

constexpr int X_UNROLL_COUNT = X_UNROLL;
constexpr int TEAM = 8, TEAMS = divide_up(INPUTS, TEAM), STAGES = 3;

// Shared memory is [stage][frame][bin][input]. This pitch lets 8 bins be read at once.
constexpr int BIN_PITCH = TEAMS * TEAM + 2, SHARED_FRAME = X_BINS * BIN_PITCH;

// Whole warps do one kind of work.
constexpr int PAIRS = TEAMS * (TEAMS - 1) / 2;
constexpr int BETWEEN_THREADS = divide_up(PAIRS * X_BINS, WARP) * WARP;

struct block_frames {
    const arguments& a;
    int first, count; // frames
    unsigned k;       // this thread's bin

    // Calls visit(input, frame, place) for the values of a stage that this thread brings.
    template <class Visit>
    __forceinline__ void for_own(int stage, Visit visit) const
    {
        float2* shared = dynamic_shared_memory() + stage % STAGES * X_FRAMES * SHARED_FRAME +
                         threadIdx.x % X_BINS * BIN_PITCH;
#pragma unroll
        for (int base = 0; base < INPUTS; base += X_THREADS / X_BINS) {
            const int input = base + threadIdx.x / X_BINS;
#pragma unroll
            for (int f = 0; f < X_FRAMES; f++)
                if (input < INPUTS && stage * X_FRAMES + f < count)
                    visit(input,
                          first + (stage * X_FRAMES + f) * a.units,
                          shared + f * SHARED_FRAME + input);
        }
    }

    __forceinline__ void request(int stage) const
    {
        for_own(stage, [&](int input, int frame, float2* place) {
            const stored* from = spectra_of(a, input) + k + frame * FRAME_PITCH;
            if constexpr (sizeof(stored) == sizeof(float2))
                copy_async(place, reinterpret_cast<const float2*>(from));
            else
                *place = value_at(from);
        });
        end_batch_of_copies();
    }

    // Returns this thread's bin of the stage's first frame.
    __forceinline__ const float2* receive(int stage) const
    {
        await_batches_but<STAGES - 2>();
        if (!CHANNELIZED && a.is_corrected)
            for_own(stage, [&](int input, int frame, float2* place) {
                *place = corrected(*place, a.inputs[input], frame, k);
            });
        __syncthreads();
        request(stage + STAGES - 1);
        return dynamic_shared_memory() + stage % STAGES * X_FRAMES * SHARED_FRAME +
               threadIdx.x % X_BINS * BIN_PITCH;
    }
};

__forceinline__ void read_team(const float2* from, float2 (&v)[TEAM])
{
#pragma unroll
    for (int i = 0; i < TEAM; i += 2) {
        const float4 two = *reinterpret_cast<const float4*>(from + i);
        v[i] = { two.x, two.y };
        v[i + 1] = { two.z, two.w };
    }
}

// Between two teams, the two squares hold real and imaginary parts. Within teams, each
// holds a triangle.
struct team_sums {
    int first, second; // inputs
    float one[TEAM][TEAM] = {}, two[TEAM][TEAM] = {};

    template <bool Between>
    __forceinline__ void add(const float2* frames, int count)
    {
#pragma unroll X_UNROLL_COUNT
        for (int f = 0; f < count; f++) {
            float2 x[TEAM], y[TEAM];
            read_team(frames + f * SHARED_FRAME + first, x);
            read_team(frames + f * SHARED_FRAME + second, y);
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

    __forceinline__ void store(bool between, float2* out) const
    {
        const auto put = [&](int i, int j, float2 sum) {
            if (INPUTS % TEAM == 0 || j < INPUTS)
                out[baseline(i, j) * BINS] = sum;
        };
        if (between) {
#pragma unroll
            for (int i = 0; i < TEAM; i++)
#pragma unroll
                for (int j = 0; j < TEAM; j++)
                    put(first + i, second + j, { one[i][j], two[i][j] });
            return;
        }
        visit_triangle(one, [&](int i, int j, float2 v) { put(first + i, first + j, v); });
        visit_triangle(two, [&](int i, int j, float2 v) { put(second + i, second + j, v); });
    }
};

extern "C" __global__ void __launch_bounds__(X_THREADS, 1)
    sum_units(const __grid_constant__ arguments a)
{
    constexpr unsigned blocks_per_unit = divide_up(BINS, X_BINS);
    const unsigned unit = blockIdx.x / blocks_per_unit;
    const unsigned k = blockIdx.x % blocks_per_unit * X_BINS + threadIdx.x % X_BINS;
    const group g(a, unit / a.units);
    const int first = g.first + unit % a.units;
    const block_frames frames{ a, first, divide_up(max(g.end - first, 0), a.units), min(k, BINS - 1) };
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
        const float2* shared = frames.receive(stage);
        const int count = min(frames.count - stage * X_FRAMES, X_FRAMES);
        if (between)
            sums.add<true>(shared, count);
        else
            sums.add<false>(shared, count);
    }
    if (has_job)
        sums.store(between, partial_sums(a, unit) + k);
}

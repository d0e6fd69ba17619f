// The first step of arguments.h, which reads each input sample from memory once.
//
// A thread owns eight consecutive outputs, so a frame is a few neighbouring lanes. There
// are two ways to sum them:
//
//     unrolled  The step is whole. A thread slides over its samples once, and gives each
//     to
//               all eight sums, with taps that are operands in constant memory.
//     general   Any step. A team of lanes shares the taps of each output, and the tile
//               goes through shared memory in rounds, if it is too long to fit at once.
#pragma once

#include "ops/demodulator/detect.cuh"

constexpr int own = gd_demod_own, tile_outputs = own * TILE_THREADS;
constexpr int frame_lanes = FRAME_SIZE / own;

// A block's part of a piece.
struct tile {
    unsigned first_stream;
    int first, count; // outputs, in whole frames, with the frame that is looked ahead to

    // Of the tile's output m, in the call's input.
    long long sample_at(const gd_demod_arguments& a, int m) const
    {
        const unsigned long long index = first + m;
        if constexpr (DECIMATION > 0)
            return a.first + index * DECIMATION;
        return a.first + index * a.step + __umul64hi(index, a.step_fraction) +
               (fraction_at(a, m) < a.first_fraction);
    }
    unsigned long long fraction_at(const gd_demod_arguments& a, int m) const
    {
        return a.first_fraction + (unsigned long long)(first + m) * a.step_fraction;
    }
};

// The sum of |x|^2 over the samples that this thread's outputs stand for, over their
// frame's count. The filter will find these samples in the cache.
inline float share_of_power(const gd_demod_arguments& a, const stream& x, const tile& t)
{
    const seat me = seat::for_arithmetic();
    const int mine = me.thread * own, frame = mine / FRAME_SIZE * FRAME_SIZE;
    float* row = seat::for_memory().shared();
    float sum = 0;
#pragma unroll 1
    for (int m = 0; m < t.count; m += ROUND) {
        const long long first = t.sample_at(a, m);
        const int count = t.sample_at(a, min(m + ROUND, t.count)) - first;
        for_samples<false, ROUND * DECIMATION>(
            x, first, 0, count, [=](int place, float2, float2 now) {
                row[place] = power_of(now);
            });
        __syncthreads();
        if (mine >= m && mine < min(m + ROUND, t.count)) {
            const float* from = me.shared() + place_in_row(t.sample_at(a, mine) - first);
            if constexpr (period > 0) {
#pragma unroll
                for (int i = 0; i < period; i += 4) {
                    const float4 four = *reinterpret_cast<const float4*>(from + i);
                    sum += (four.x + four.y) + (four.z + four.w);
                }
            } else {
                const int n = t.sample_at(a, mine + own) - t.sample_at(a, mine);
                for (int i = 0; i < n; i++)
                    sum += from[i];
            }
        }
        __syncthreads();
    }
    return sum / int(t.sample_at(a, frame + FRAME_SIZE) - t.sample_at(a, frame));
}

#if DECIMATION > 0

__forceinline__ void sum_taps(const gd_demod_filter_arguments& given,
                              const stream& x,
                              const tile& t,
                              float (&u)[ROWS][own])
{
    detect(given.a,
           x,
           t.sample_at(given.a, 0) - BEFORE,
           (t.count - 1) * DECIMATION + N_TAPS);
    __syncthreads();
    const seat me = seat::for_arithmetic();
    if (me.thread * own >= t.count)
        return;
    const float* from = me.shared() + place_in_row(0) + me.thread * (period + 4);
#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll
        for (int n = 0; n < (own - 1) * DECIMATION + N_TAPS; n += 4) {
            const float4 four = *reinterpret_cast<const float4*>(from + row * ROW_PITCH +
                                                                 n + n / period * 4);
            const float samples[] = { four.x, four.y, four.z, four.w };
            const int taps = detector == gd_detect_sideband ? row * TAP_PITCH : 0;
#pragma unroll
            for (int i = 0; i < 4; i++)
#pragma unroll
                for (int m = 0; m < own; m++)
                    if (const int k = n + i - m * DECIMATION; k >= 0 && k < N_TAPS)
                        u[row][m] = fmaf(given.taps[taps + k], samples[i], u[row][m]);
        }
}

#else

// Outputs m, m + Teams and so on, of the round that starts at sample `first`. Those from
// `end` on repeat the last one.
template <int Count, int Teams>
__forceinline__ void sum_in_team(const gd_demod_arguments& a,
                                 const tile& t,
                                 long long first,
                                 int m,
                                 int end,
                                 float* audio)
{
    const seat me = seat::for_arithmetic();
    const int lane = me.thread % TEAM;
    int starts[Count];
    float fractions[Count];
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const int output = min(m + i * Teams, end - 1);
        starts[i] = place_in_row(t.sample_at(a, output) - first);
        fractions[i] = int(t.fraction_at(a, output) >> 40) * 0x1p-24f - 0.5f;
    }
#pragma unroll 1
    for (int row = 0; row < ROWS; row++) {
        const float* samples = me.shared() + row * ROW_PITCH + lane;
        const float* taps = a.taps + row * TERMS * TAP_PITCH + lane;
        float sums[Count] = {};
#pragma unroll 4
        for (int k = 0; k < N_TAPS; k += TEAM) {
            if (TAP_PITCH % TEAM != 0 && k + lane >= TAP_PITCH)
                break;
            float terms[TERMS];
#pragma unroll
            for (int j = 0; j < TERMS; j++)
                terms[j] = from_table(taps + j * TAP_PITCH + k);
#pragma unroll
            for (int i = 0; i < Count; i++) {
                float tap = terms[TERMS - 1];
#pragma unroll
                for (int j = TERMS - 2; j >= 0; j--)
                    tap = fmaf(tap, fractions[i], terms[j]);
                sums[i] = fmaf(tap, samples[starts[i] + k], sums[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < Count; i++) {
#pragma unroll
            for (int distance = TEAM / 2; distance > 0; distance /= 2)
                sums[i] += from_lane_across(sums[i], distance);
            if (lane == 0)
                audio[row * tile_outputs + m + i * Teams] = sums[i];
        }
    }
}

__forceinline__ void sum_taps(const gd_demod_filter_arguments& given,
                              const stream& x,
                              const tile& t,
                              float (&u)[ROWS][own])
{
    constexpr int teams = TILE_THREADS / TEAM,
                  at_once = ROUND < own * teams ? ROUND / teams : own;
    const gd_demod_arguments& a = given.a;
    const seat me = seat::for_arithmetic();
    float* audio = me.shared() + AUDIO_AT;
#pragma unroll 1
    for (int round = 0; round < t.count; round += ROUND) {
        const int end = min(round + ROUND, t.count);
        const long long first = t.sample_at(a, round);
        detect(a, x, first - BEFORE, int(t.sample_at(a, end - 1) - first) + TAP_PITCH);
        __syncthreads();
#pragma unroll 1
        for (int m = round; m < end; m += at_once * teams)
            sum_in_team<at_once, teams>(a, t, first, m + me.thread / TEAM, end, audio);
        __syncthreads();
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll
        for (int m = 0; m < own; m++)
            u[row][m] = audio[row * tile_outputs + me.thread * own + m];
}

#endif

// Makes one channel of I and Q.
__forceinline__ void
join_rows(const gd_demod_arguments& a, int first, float (&u)[ROWS][own])
{
#pragma unroll
    for (int m = 0; m < own; m++) {
        if constexpr (detector == gd_detect_sideband)
            u[0][m] += u[ROWS - 1][m];
        if constexpr (detector == gd_detect_tone) {
            float sine, cosine;
            const int turn = (a.turn + (first + m) * a.turn_step) >> 32;
            sincospif(turn * 0x1p-31f, &sine, &cosine);
            u[0][m] = u[0][m] * cosine - u[ROWS - 1][m] * sine;
        }
    }
}

inline float sum_over_frame(float v)
{
#pragma unroll
    for (int distance = frame_lanes / 2; distance > 0; distance /= 2)
        v += from_lane_across(v, distance);
    return v;
}

__forceinline__ float level_of_frame(const gd_demod_arguments& a, const float (&u)[own])
{
    const float4* hann =
        reinterpret_cast<const float4*>(a.hann + threadIdx.x % frame_lanes * own);
    const float4 low = from_table(hann), high = from_table(hann + 1);
    const float weights[own] = { low.x,  low.y,  low.z,  low.w,
                                 high.x, high.y, high.z, high.w };
    float peak = 0, mean = 0;
#pragma unroll
    for (int m = 0; m < own; m++) {
        mean =
            fmaf(weights[m], detector == gd_detect_envelope ? u[m] : u[m] * u[m], mean);
        peak = fmaxf(peak, fabsf(u[m]));
    }
#pragma unroll
    for (int distance = frame_lanes / 2; distance > 0; distance /= 2)
        peak = fmaxf(peak, from_lane_across(peak, distance));
    return gd_level_of(detector, peak, sum_over_frame(mean));
}

// Runs a pole over each frame, from rest.
__forceinline__ void
run_pole(float pole, float decay, const float (&u)[own], float (&v)[own])
{
    const int lane = threadIdx.x % frame_lanes;
    float end = 0;
#pragma unroll
    for (int m = 0; m < own; m++)
        end = fmaf(pole, end, u[m]);
    float left = exp2f(decay * own);
#pragma unroll
    for (int distance = 1; distance < frame_lanes; distance *= 2, left *= left) {
        const float earlier = __shfl_up_sync(~0u, end, distance);
        end = lane >= distance ? fmaf(left, earlier, end) : end;
    }
    end = __shfl_up_sync(~0u, end, 1);
    end = lane > 0 ? end : 0;
#pragma unroll
    for (int m = 0; m < own; m++) {
        end = fmaf(pole, end, u[m]);
        v[m] = (1 - pole) * end;
    }
}

// Runs the poles in place. The sums are right in the frame's last lane.
__forceinline__ gd_frame_sums sum_frame(const gd_demod_arguments& a, float (&u)[own])
{
    const gd_demod_settings& s = a.settings;
    gd_frame_sums sums{};
    float drift[own] = {};
    if constexpr (HAS_AGC)
        sums.level = level_of_frame(a, u);
    if constexpr (HAS_HIGH_PASS)
        run_pole(s.drift_pole, s.drift_decay, u, drift);
    if constexpr (HAS_DEEMPHASIS) {
        run_pole(s.treble_pole, s.treble_decay, u, u);
        sums.treble = u[own - 1];
    }
    sums.drift = drift[own - 1];
#pragma unroll
    for (int m = 0; m < own; m++)
        u[m] -= drift[m];
    return sums;
}

// Through shared memory, so that neighbouring threads write neighbouring floats.
__forceinline__ void
store_audio(const gd_demod_arguments& a, const tile& t, const float (&u)[ROWS][own])
{
    const seat me = seat::for_arithmetic(), writer = seat::for_memory();
    __syncthreads();
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
#pragma unroll
        for (int m = 0; m < own; m += 4)
            *reinterpret_cast<float4*>(
                me.shared() + c * tile_outputs + me.thread * own +
                m) = { u[c][m], u[c][m + 1], u[c][m + 2], u[c][m + 3] };
    __syncthreads();
    const unsigned index = t.first_stream + writer.stream;
    const int first = t.first + writer.thread;
    const int count = index < a.input.n_streams ? a.n_out - first : 0;
    const long long stride = CHANNELS > 1 ? a.time_stride : INTERLEAVE;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        float* to = a.out[c] + index * a.stream_stride + first * stride;
        const float* from = writer.shared() + c * tile_outputs + writer.thread;
#pragma unroll
        for (int m = 0; m < tile_outputs; m += TILE_THREADS)
            if (m < count)
                to[m * stride] = from[m];
    }
}

extern "C" __global__ void __launch_bounds__(TILE_STREAMS* TILE_THREADS, LEAST_BLOCKS)
    filter(const __grid_constant__ gd_demod_filter_arguments given)
{
    await_earlier_kernels();
    const gd_demod_arguments& a = given.a;
    if (blockIdx.x < a.input.movers)
        return move_history(a.input);

    // Blocks that run together read memory that lies together.
    constexpr unsigned groups = divide_up(INTERLEAVE, TILE_STREAMS);
    const unsigned block = blockIdx.x - a.input.movers;
    const unsigned group = INTERLEAVE > 1 ? block % groups : block / a.tiles;
    const int first = (INTERLEAVE > 1 ? block / groups : block % a.tiles) * tile_outputs;
    const tile t{ group * TILE_STREAMS,
                  first,
                  min((a.n_frames + a.tracks) * FRAME_SIZE - first, tile_outputs) };
    const stream x = open_stream(
        a.input, min(t.first_stream + seat::for_memory().stream, a.input.n_streams - 1));

    const seat me = seat::for_arithmetic();
    const float power = a.measures_power ? sum_over_frame(share_of_power(a, x, t)) : 0;
    float u[ROWS][own] = {};
    sum_taps(given, x, t, u);
    join_rows(a, t.first + me.thread * own, u);

    const unsigned index = t.first_stream + me.stream;
    const bool ends_frame = me.thread % frame_lanes == frame_lanes - 1 &&
                            me.thread * own < t.count && index < a.input.n_streams;
    const unsigned frame =
        index * (a.n_frames + 1) + (t.first + me.thread * own) / FRAME_SIZE;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        gd_frame_sums sums = sum_frame(a, u[c]);
        sums.power = power;
        if (a.tracks && ends_frame)
            a.sums[frame * CHANNELS + c] = sums;
    }
    store_audio(a, t, u);
}

// The first step of arguments.h, which reads each input sample from memory once.
//
// A thread owns eight consecutive outputs, so a frame is a few neighbouring lanes. There
// are two ways to sum them:
//
//     unrolled  The step is whole. A thread slides over its samples once, and gives
//               each to all eight sums, with taps that are operands in constant memory.
//     general   Any step. A team of lanes shares the taps of each output, and the tile
//               goes through shared memory in rounds, if it is too long to fit at once.
#pragma once

#include "base/store.cuh"
#include "ops/demodulator/detect.cuh"

constexpr int own = gd_demod_own, tile_outputs = own * TILE_THREADS;
constexpr int frame_lanes = FRAME_SIZE / own;

template <class Stored>
constexpr bool is_real = false;
template <>
constexpr bool is_real<real> = true;

constexpr bool has_scratch = !is_real<stored>;

// One channel of one stream, from its output `first` on. In a scratch it lies alone.
template <class Sample, bool IsScratch = false>
struct audio_view {
    long long stride;
    Sample* start;

    audio_view(const gd_audio& audio, int channel, unsigned stream, long long first)
        : stride(CHANNELS > 1 && !IsScratch ? audio.time_stride : INTERLEAVE),
          start(static_cast<Sample*>(audio.first[channel]) +
                stream * audio.stream_stride + first * stride)
    {
    }
    Sample* at(int m) const { return start + m * stride; }
};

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
inline real share_of_power(const gd_demod_arguments& a, const stream& x, const tile& t)
{
    const seat me = seat::for_arithmetic();
    const int mine = me.thread * own, frame = mine / FRAME_SIZE * FRAME_SIZE;
    real* row = seat::for_memory().shared();
    real sum = 0;
#pragma unroll 1
    for (int m = 0; m < t.count; m += ROUND) {
        const long long first = t.sample_at(a, m);
        const int count = t.sample_at(a, min(m + ROUND, t.count)) - first;
        for_samples<false, ROUND * DECIMATION>(
            x, first, 0, count, [=](int place, complex, complex now) {
                row[place] = power_of(now);
            });
        __syncthreads();
        if (mine >= m && mine < min(m + ROUND, t.count)) {
            const real* from = me.shared() + place_in_row(t.sample_at(a, mine) - first);
            if constexpr (period > 0) {
#pragma unroll
                for (int i = 0; i < period; i += packet::size) {
                    const packet p = *reinterpret_cast<const packet*>(from + i);
                    real part = p.at[0] + p.at[1];
                    if constexpr (packet::size > 2)
                        part += p.at[packet::size - 2] + p.at[packet::size - 1];
                    sum += part;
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
                              real (&u)[ROWS][own])
{
    detect(given.a,
           x,
           t.sample_at(given.a, 0) - BEFORE,
           (t.count - 1) * DECIMATION + N_TAPS,
           0);
    __syncthreads();
    const seat me = seat::for_arithmetic();
    if (me.thread * own >= t.count)
        return;
    const real* from =
        me.shared() + place_in_row(0) + me.thread * (period + packet::size);
#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll
        for (int n = 0; n < (own - 1) * DECIMATION + N_TAPS; n += packet::size) {
            const packet samples = *reinterpret_cast<const packet*>(
                from + row * ROW_PITCH + n + n / period * packet::size);
            const int taps = detector == gd_detect_sideband ? row * TAP_PITCH : 0;
#pragma unroll
            for (int i = 0; i < packet::size; i++)
#pragma unroll
                for (int m = 0; m < own; m++)
                    if (const int k = n + i - m * DECIMATION; k >= 0 && k < N_TAPS)
                        u[row][m] = fma(given.taps[taps + k], samples.at[i], u[row][m]);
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
                                 int first_row,
                                 real* audio)
{
    const seat me = seat::for_arithmetic();
    const int lane = me.thread % TEAM;
    int starts[Count];
    real fractions[Count];
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const int output = min(m + i * Teams, end - 1);
        starts[i] = place_in_row(t.sample_at(a, output) - first);
        fractions[i] = gd_from_halfway(t.fraction_at(a, output));
    }
#pragma unroll 1
    for (int row = first_row; row < first_row + HELD_ROWS; row++) {
        const real* samples = me.shared() + (row - first_row) * ROW_PITCH + lane;
        const real* taps = a.taps + row * TERMS * TAP_PITCH + lane;
        real sums[Count] = {};
        constexpr int unroll = TERMS > 8 ? 1 : 4;
#pragma unroll unroll
        for (int k = 0; k < N_TAPS; k += TEAM) {
            if (TAP_PITCH % TEAM != 0 && k + lane >= TAP_PITCH)
                break;
            real terms[TERMS];
#pragma unroll
            for (int j = 0; j < TERMS; j++)
                terms[j] = from_table(taps + j * TAP_PITCH + k);
#pragma unroll
            for (int i = 0; i < Count; i++) {
                real tap = terms[TERMS - 1];
#pragma unroll
                for (int j = TERMS - 2; j >= 0; j--)
                    tap = fma(tap, fractions[i], terms[j]);
                sums[i] = fma(tap, samples[starts[i] + k], sums[i]);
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
                              real (&u)[ROWS][own])
{
    constexpr int teams = TILE_THREADS / TEAM,
                  at_once = ROUND < own * teams ? ROUND / teams : own;
    const gd_demod_arguments& a = given.a;
    const seat me = seat::for_arithmetic();
    real* audio = me.shared() + AUDIO_AT;
#pragma unroll 1
    for (int round = 0; round < t.count; round += ROUND) {
        const int end = min(round + ROUND, t.count);
        const long long first = t.sample_at(a, round);
#pragma unroll
        for (int row = 0; row < ROWS; row += HELD_ROWS) {
            detect(a,
                   x,
                   first - BEFORE,
                   int(t.sample_at(a, end - 1) - first) + TAP_PITCH,
                   row);
            __syncthreads();
#pragma unroll 1
            for (int m = round; m < end; m += at_once * teams)
                sum_in_team<at_once, teams>(
                    a, t, first, m + me.thread / TEAM, end, row, audio);
            __syncthreads();
        }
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
join_rows(const gd_demod_arguments& a, int first, real (&u)[ROWS][own])
{
#pragma unroll
    for (int m = 0; m < own; m++) {
        if constexpr (detector == gd_detect_sideband)
            u[0][m] += u[ROWS - 1][m];
        if constexpr (detector == gd_detect_tone) {
            const complex tone = fixed_turns(a.turn + (first + m) * a.turn_step);
            u[0][m] = u[0][m] * tone.x - u[ROWS - 1][m] * tone.y;
        }
    }
}

inline real sum_over_frame(real v)
{
#pragma unroll
    for (int distance = frame_lanes / 2; distance > 0; distance /= 2)
        v += from_lane_across(v, distance);
    return v;
}

__forceinline__ real level_of_frame(const gd_demod_arguments& a, const real (&u)[own])
{
    packet hann[own / packet::size];
#pragma unroll
    for (int i = 0; i < own / packet::size; i++)
        hann[i] = packet::from_table(a.hann + threadIdx.x % frame_lanes * own +
                                     i * packet::size);
    real peak = 0, mean = 0;
#pragma unroll
    for (int m = 0; m < own; m++) {
        mean = fma(hann[m / packet::size].at[m % packet::size],
                   detector == gd_detect_envelope ? u[m] : u[m] * u[m],
                   mean);
        peak = fmax(peak, fabs(u[m]));
    }
#pragma unroll
    for (int distance = frame_lanes / 2; distance > 0; distance /= 2)
        peak = fmax(peak, from_lane_across(peak, distance));
    return gd_level_of(detector, peak, sum_over_frame(mean));
}

// Runs a pole over each frame, from rest.
__forceinline__ void run_pole(real pole, real decay, const real (&u)[own], real (&v)[own])
{
    const int lane = threadIdx.x % frame_lanes;
    real end = 0;
#pragma unroll
    for (int m = 0; m < own; m++)
        end = fma(pole, end, u[m]);
    real left = exp2(decay * own);
#pragma unroll
    for (int distance = 1; distance < frame_lanes; distance *= 2, left *= left) {
        const real earlier = __shfl_up_sync(~0u, end, distance);
        end = lane >= distance ? fma(left, earlier, end) : end;
    }
    end = __shfl_up_sync(~0u, end, 1);
    end = lane > 0 ? end : 0;
#pragma unroll
    for (int m = 0; m < own; m++) {
        end = fma(pole, end, u[m]);
        v[m] = (1 - pole) * end;
    }
}

// Runs the poles in place. The sums are right in the frame's last lane.
__forceinline__ gd_frame_sums sum_frame(const gd_demod_arguments& a, real (&u)[own])
{
    const gd_demod_settings& s = a.settings;
    gd_frame_sums sums{};
    real drift[own] = {};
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

// Through shared memory, so that neighbouring threads write neighbouring samples.
__forceinline__ void
store_audio(const gd_demod_arguments& a, const tile& t, const real (&u)[ROWS][own])
{
    const seat me = seat::for_arithmetic(), writer = seat::for_memory();
    __syncthreads();
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
#pragma unroll
        for (int m = 0; m < own; m += packet::size) {
            packet p;
#pragma unroll
            for (int i = 0; i < packet::size; i++)
                p.at[i] = u[c][m + i];
            *reinterpret_cast<packet*>(me.shared() + c * tile_outputs + me.thread * own +
                                       m) = p;
        }
    __syncthreads();
    const unsigned index = t.first_stream + writer.stream;
    const int first = t.first + writer.thread;
    const int count = index < a.input.n_streams ? a.n_out - first : 0;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        const audio_view<stored> out(a.out, c, index, first);
        const audio_view<real, true> scratch(a.unfinished, c, index, first);
        const real* from = writer.shared() + c * tile_outputs + writer.thread;
#pragma unroll
        for (int m = 0; m < tile_outputs; m += TILE_THREADS)
            if (m < count && has_scratch && a.tracks)
                *scratch.at(m) = from[m];
            else if (m < count)
                store(out.at(m), from[m], a.clipped);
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
    const real power = a.measures_power ? sum_over_frame(share_of_power(a, x, t)) : 0;
    real u[ROWS][own] = {};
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

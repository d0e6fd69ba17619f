// The filter as a parallel scan, in cascade.h's delta form.
//
// A thread owns a run of one stream. The state after a run is what the run leaves from
// rest, plus a power of one matrix times the state before it. So `sum_up` filters each
// run from rest and combines each tile's runs. `filter` combines the tiles and runs
// before each thread's own, and filters that run again from its true state. The powers
// were worked out exactly and rounded once, so errors do not grow with the length of a
// stream. A pass reads its input twice, and writes its output once.
//
// LANES neighbouring threads have neighbouring streams, which is 1 unless those are
// interleaved. A warp moves a stretch of each of its runs through shared memory, so that
// its loads and stores are of neighbouring addresses.
#include "ops/iir/pass.cuh"

using term = TERM_FORMAT;

constexpr int N = 2 * SECTIONS, WARP = 32;
constexpr int STRETCH = 128 / sizeof(value), PITCH = STRETCH + 1;

struct arguments : gd_iir_scan {
    // Among the arguments, these take no registers.
    __align__(16) term sections[SECTIONS][gd_iir_section_terms];
};

using state = value[N];

// Which of a stretch's values are to be moved, and where the first of them is in memory.
struct __align__(16) errand
{
    long long place;
    int first, end;
};

struct shared_memory {
    errand errands[THREADS];
    // The stretches of all runs, or between those uses, the states of all threads.
    value values[THREADS * (PITCH > N ? PITCH : N)];
};

// The stretch of a thread. Its values lie LANES apart.
inline value* stretch_of(shared_memory& shared, int thread)
{
    return shared.values + thread / LANES * PITCH * LANES + thread % LANES;
}

// Calls move(the errand, its stretch, i) for this thread's share of its warp's values.
template <class Move>
__forceinline__ void share_out(shared_memory& shared, errand own, Move move)
{
    shared.errands[threadIdx.x] = own;
    __syncwarp();
    const int lane = threadIdx.x % WARP;
#pragma unroll
    for (int k = 0; k < STRETCH; k++) {
        const int n = k * WARP + lane;
        const int thread = threadIdx.x - lane + n / (LANES * STRETCH) * LANES + n % LANES;
        move(shared.errands[thread], stretch_of(shared, thread), n / LANES % STRETCH, k);
    }
    __syncwarp();
}

// A thread's part of the work.
struct post {
    long long stream, first; // the first step of its run
    long long length;        // of its run, which is 0 if it has none
    int run;                 // in its tile
    unsigned tile;

    explicit post(const arguments& a)
    {
        const int row = threadIdx.x / LANES, sets = THREADS / LANES >> a.log_tile;
        const long long group = blockIdx.x % a.n_groups;
        stream = (group * sets + (row >> a.log_tile)) * LANES + threadIdx.x % LANES;
        run = row & ((1 << a.log_tile) - 1);
        tile = blockIdx.x / a.n_groups;
        first = (((long long)tile << a.log_tile) + run) << a.log_run;
        const long long left = a.pass.n_in + 2 * a.pass.pad - first;
        length = stream < a.pass.n_streams ? min(max(left, 0LL), 1LL << a.log_run) : 0;
    }
};

inline int within_stretch(long long i) { return min(max(i, 0LL), (long long)STRETCH); }

template <class Raw>
__forceinline__ void load_as(const gd_iir_pass& p, shared_memory& shared, errand own)
{
    // All the loads are asked for before any is waited for.
    const long long stride = stride_of(p);
    value loaded[STRETCH];
    share_out(shared, own, [&](errand e, value*, int i, int k) {
        const bool is_there = i >= e.first && i < e.end;
        loaded[k] = is_there ? read_as<Raw>(p.in, e.place + i * stride) : value{};
    });
    share_out(
        shared, own, [&](errand, value* to, int i, int k) { to[i * LANES] = loaded[k]; });
}

// Brings the samples of `count` steps into the thread's stretch.
__forceinline__ void load(const gd_iir_pass& p,
                          shared_memory& shared,
                          long long stream,
                          long long step,
                          int count)
{
    const long long i = step - p.pad;
    const errand own = { place_of(p, stream, i, p.n_in, p.n_in),
                         within_stretch(-i),
                         min(within_stretch(p.n_in - i), count) };
    if (!is_value<raw> && p.reads_scratch)
        load_as<value>(p, shared, own);
    else
        load_as<raw>(p, shared, own);
    if (own.first > 0 || own.end < count) {
#pragma unroll 1
        for (int k = 0; k < count; k++)
            if (k < own.first || k >= own.end)
                stretch_of(shared, threadIdx.x)[k * LANES] =
                    sample_at(p, stream, step + k);
    }
}

__forceinline__ value take_step(const arguments& a, state& s, value x)
{
#pragma unroll
    for (int i = 0; i < SECTIONS; i++) {
        const term* t = a.sections[i];
        const value u = s[2 * i], v = s[2 * i + 1];
        s[2 * i] = u + multiply_add(t[3], u, multiply_add(t[4], v, x));
        s[2 * i + 1] = v + multiply_add(t[5], v, u);
        x = multiply_add(t[0], x, multiply_add(t[1], u, t[2] * v));
    }
    return x;
}

// Takes s through the thread's run.
template <bool Writes>
__forceinline__ void
filter_run(const arguments& a, shared_memory& shared, const post& own, state& s)
{
    const gd_iir_pass& p = a.pass;
    const long long longest = min(1LL << a.log_run, p.n_in + 2 * p.pad);
    long long output = // the next to be made
        Writes ? (max(own.first - p.first_kept, 0LL) + p.decimation - 1) / p.decimation
               : 0;
    value* stretch = stretch_of(shared, threadIdx.x);
#pragma unroll 1
    for (long long done = 0; done < longest; done += STRETCH) {
        const long long step = own.first + done;
        const int count = within_stretch(own.length - done);
        load(p, shared, own.stream, step, count);
#pragma unroll(SECTIONS <= 8 ? 4 : 1)
        for (int i = 0; i < count; i++) {
            const value y = take_step(a, s, stretch[i * LANES]);
            if (Writes)
                stretch[i * LANES] = y;
        }
        if (!Writes)
            continue;
        const int first = within_stretch(p.first_kept + output * p.decimation - step);
        const int due = first < count ? (count - 1 - first) / p.decimation + 1 : 0;
        const errand kept = { place_of(p, own.stream, output, p.n_out, p.out_pitch),
                              first,
                              min(due, within_stretch(p.n_out - output)) };
        const long long stride = stride_of(p);
        share_out(shared, kept, [&](errand e, value* from, int j, int) {
            if (j < e.end)
                write(
                    p, e.place + j * stride, from[(e.first + j * p.decimation) * LANES]);
        });
        output += due;
    }
}

// Lets the block's other threads read this one's state.
__forceinline__ void publish(shared_memory& shared, const state& s)
{
    __syncthreads();
#pragma unroll
    for (int i = 0; i < N; i++)
        shared.values[i * THREADS + threadIdx.x] = s[i];
    __syncthreads();
}

// Adds what a thread's published state becomes after 2^power steps with no input.
__forceinline__ void
add_after(const arguments& a, shared_memory& shared, int thread, int power, state& s)
{
    const term* matrix = static_cast<const term*>(a.powers) + power * N * N;
#pragma unroll 2
    for (int j = 0; j < N; j++) {
        const value v = shared.values[j * THREADS + thread];
#pragma unroll
        for (int i = 0; i < N; i++)
            s[i] = multiply_add(from_table(matrix + j * N + i), v, s[i]);
    }
}

// To each run's state, adds those of the tile's earlier runs, which are 2^power steps
// apart.
__forceinline__ void
scan(const arguments& a, shared_memory& shared, int run, int power, state& s)
{
#pragma unroll 1
    for (int level = 0; level < a.log_tile; level++) {
        publish(shared, s);
        if (run >> level)
            add_after(a, shared, threadIdx.x - (LANES << level), power + level, s);
    }
}

// Reads values that lie so far apart, or with no address, zeros.
__forceinline__ void read_state(const value* from, int apart, state& s)
{
#pragma unroll
    for (int i = 0; i < N; i++)
        s[i] = from ? from_input(from + i * apart) : value{};
}

__forceinline__ void write_state(const state& s, int apart, value* to)
{
#pragma unroll
    for (int i = 0; i < N; i++)
        to[i * apart] = s[i];
}

inline value* run_end(const arguments& a, int thread)
{
    return static_cast<value*>(a.run_ends) + blockIdx.x * N * THREADS + thread;
}

inline value* tile_end(const arguments& a, unsigned tile)
{
    const unsigned block = tile * a.n_groups + blockIdx.x % a.n_groups;
    return static_cast<value*>(a.tile_ends) + block * N * LANES + threadIdx.x % LANES;
}

__forceinline__ void read_first_state(const gd_iir_pass& p, long long stream, state& s)
{
    if (!p.settles)
        return read_state(
            p.state ? static_cast<const value*>(p.state) + stream * N : nullptr, 1, s);
    const value x = sample_at(p, stream, 0);
#pragma unroll
    for (int i = 0; i < N; i++)
        s[i] = from_table(static_cast<const term*>(p.settled) + i) * x;
}

// The state before the thread's tile, for its first run. The stream's first state counts
// as the end of a tile -1. The runs' threads take those ends in turn, so that the last
// thread has the latest.
__forceinline__ void
find_tile_start(const arguments& a, shared_memory& shared, const post& own, state& s)
{
    const int runs = 1 << a.log_tile, power = a.log_run + a.log_tile;
    const int rounds = own.tile / runs + 1;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        const int tile =
            own.tile == 0 ? -1 : int(own.tile) - (rounds - round) * runs + own.run;
        if (round > 0)
            publish(shared, s);
        read_state(tile >= 0 ? tile_end(a, tile) : nullptr, LANES, s);
        if (tile == -1 && own.stream < a.pass.n_streams)
            read_first_state(a.pass, own.stream, s);
        if (round > 0)
            add_after(a, shared, threadIdx.x, power + a.log_tile, s);
    }
    if (own.tile == 0)
        return;
    scan(a, shared, own.run, power, s);
    publish(shared, s);
#pragma unroll
    for (int i = 0; i < N; i++)
        s[i] = shared.values[i * THREADS + THREADS - LANES + threadIdx.x % LANES];
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sum_up(const arguments a)
{
    await_earlier_kernels();
    __shared__ shared_memory shared;
    const post own(a);
    state s = {};
    filter_run<false>(a, shared, own, s);
    write_state(s, THREADS, run_end(a, threadIdx.x));
    if (own.tile + 1 == a.n_tiles)
        return;
    scan(a, shared, own.run, a.log_run, s);
    if (threadIdx.x >= THREADS - LANES)
        write_state(s, LANES, tile_end(a, own.tile));
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    filter(const arguments a)
{
    await_earlier_kernels();
    __shared__ shared_memory shared;
    const post own(a);
    const gd_iir_pass& p = a.pass;
    state s;
    find_tile_start(a, shared, own, s);
    if (own.run > 0)
        read_state(run_end(a, threadIdx.x - LANES), THREADS, s);
    scan(a, shared, own.run, a.log_run, s);
    __syncthreads();
    filter_run<true>(a, shared, own, s);
    if (p.next_state && own.length > 0 && own.first + own.length == p.n_in + 2 * p.pad)
        write_state(s, 1, static_cast<value*>(p.next_state) + own.stream * N);
}

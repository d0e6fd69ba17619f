// A circular convolution on chip (arguments.h has the method). With IS_WHOLE it is all of
// a transform, and memory sees each point once. Else it is one row of a table, in place.
//
// A row is SQUARES squares of SIDE x SIDE points. In the first pass a thread owns the
// same point of every square. From there each square is a convolution of its own, by SIDE
// lanes of one warp: down its columns, along its lines, the product, and back. So a block
// has only two barriers, and between them its warps drift apart and hide each other's
// waits. The way back takes the passes in the opposite order, with the twiddles first.
#include "base/hardware.cuh"
#include "dsp/fft/block.cuh"
#include "dsp/fft/chirp/arguments.h"

using arguments = gd_chirp_arguments;
using layout = ROW_LAYOUT;
using row_fft = fft::block<layout, 1, THREADS>;

constexpr int SQUARES = layout::radix(0), SIDE = layout::radix(1), AREA = SIDE * SIDE;
constexpr int LENGTH = layout::size;
// A point of padding after each line keeps both directions free of bank conflicts.
constexpr int LINE = SIDE + 1, SQUARE = SIDE * LINE;
// The second half of a whole transform's input is 0, and that of its output is dropped.
constexpr int USED = IS_WHOLE ? SQUARES / 2 : SQUARES;

// Shared memory may be a few squares short. Those wait in L2 for the teams' second turn.
// Each takes the place of its team's first square, whose result then waits in L2.
constexpr int TEAMS = THREADS / SIDE, KEPT = SQUARES - SPILLED;
static_assert(!SPILLED || (KEPT >= TEAMS && SQUARES <= 2 * TEAMS));

inline complex* on_chip(unsigned s)
{
    return dynamic_shared_memory() + (SPILLED && s >= KEPT ? s - TEAMS : s) * SQUARE;
}

inline complex* in_l2(const arguments& a, unsigned slot)
{
    return static_cast<complex*>(a.spill) + (blockIdx.x * 2 * SPILLED + slot) * SQUARE;
}

// Where square s lies before its convolution, and after it.
inline complex* source(const arguments& a, unsigned s)
{
    return SPILLED && s >= KEPT ? in_l2(a, s - KEPT) : on_chip(s);
}

inline complex* result(const arguments& a, unsigned s)
{
    const unsigned slot = s + TEAMS - KEPT;
    return SPILLED && slot < SPILLED ? in_l2(a, SPILLED + slot) : on_chip(s);
}

template <int Step, int Count>
__forceinline__ void load(const complex* from, complex (&v)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++)
        v[i] = from[i * Step];
}

template <int Step, int Count>
__forceinline__ void store(complex* to, const complex (&v)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++)
        to[i * Step] = v[i];
}

// Calls visit(j, where point j lies in a square, its twiddles).
template <class Visit>
__forceinline__ void each_point(const arguments& a, Visit visit)
{
#pragma unroll 1
    for (unsigned j = threadIdx.x; j < AREA; j += THREADS) {
        visit(j, j + j / SIDE, static_cast<const complex*>(a.twiddles) + (j + opaque(0)));
        if (THREADS == AREA)
            break;
    }
}

// give(j, points) sets points[i] to the row's point j + i AREA, for i up to Count.
// The others are 0.
template <int Count, class Give>
__forceinline__ void first_pass(const arguments& a, Give give)
{
    each_point(a, [&](unsigned j, unsigned own, const complex* twiddles) {
        complex bins[SQUARES];
        if constexpr (Count == SQUARES) {
            give(j, bins);
            fft::dft(bins);
        } else {
            complex half[Count];
            give(j, half);
            fft::padded_dft(half, bins);
        }
        row_fft::apply_twiddles<AREA>(bins, twiddles);
#pragma unroll
        for (int s = 0; s < SQUARES; s++)
            source(a, s)[own] = bins[s];
    });
}

// The same for take(j, points).
template <class Take>
__forceinline__ void last_pass(const arguments& a, Take take)
{
    each_point(a, [&](unsigned j, unsigned own, const complex* twiddles) {
        complex v[SQUARES];
#pragma unroll
        for (int s = 0; s < SQUARES; s++)
            v[s] = result(a, s)[own];
        row_fft::apply_twiddles<AREA>(v, twiddles);
        fft::dft(v);
        take(j, v);
    });
}

// A lane's view of one square.
struct square {
    complex *from, *column, *line, *to;
    const complex* twiddles;
    unsigned first_bin; // its place in the row's spectrum. The others follow SIDE apart.

    __forceinline__ void forward(complex (&v)[SIDE]) const
    {
        load<LINE>(from, v);
        fft::dft(v);
        row_fft::apply_twiddles<SIDE>(v, twiddles);
        store<LINE>(column, v);
        __syncwarp();
        load<1>(line, v);
        fft::dft(v);
    }

    __forceinline__ void back(complex (&v)[SIDE]) const
    {
        fft::dft(v);
        store<1>(line, v);
        __syncwarp();
        load<LINE>(column, v);
        row_fft::apply_twiddles<SIDE>(v, twiddles);
        fft::dft(v);
        store<LINE>(to, v);
    }
};

template <class Visit>
__forceinline__ void each_square(const arguments& a, Visit visit)
{
    const unsigned lane = threadIdx.x % SIDE;
    const complex* twiddles =
        static_cast<const complex*>(a.twiddles) + layout::twiddles_before(1);
#pragma unroll 1
    for (unsigned s = threadIdx.x / SIDE; s < SQUARES; s += TEAMS) {
        visit(square{ source(a, s) + lane,
                      on_chip(s) + lane,
                      on_chip(s) + lane * LINE,
                      result(a, s) + lane,
                      twiddles + (lane + opaque(0)),
                      s * AREA + lane });
        if (TEAMS >= SQUARES)
            break;
    }
}

// Turns a row of the filter into its spectrum, once, when the plan is made.
extern "C" __global__ void __launch_bounds__(THREADS)
    keep(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    complex* row = static_cast<complex*>(a.spectrum) + (long long)blockIdx.x * LENGTH;
    first_pass<SQUARES>(a, [&](unsigned j, auto& v) { load<AREA>(row + j, v); });
    __syncthreads();
    each_square(a, [&](const square& s) {
        complex v[SIDE];
        s.forward(v);
        store<SIDE>(row + s.first_bin, v);
        __syncwarp(); // the team's next square may take this one's place
    });
}

__forceinline__ void multiply(const arguments& a, unsigned row)
{
    const complex* spectrum =
        static_cast<const complex*>(a.spectrum) + (long long)row * LENGTH;
    __syncthreads();
    each_square(a, [&](const square& s) {
        complex v[SIDE];
        s.forward(v);
        const complex* factors = spectrum + (s.first_bin + opaque(0));
#pragma unroll
        for (int i = 0; i < SIDE; i++)
            v[i] = conjugate(v[i] * from_input(factors + i * SIDE));
        s.back(v);
    });
    __syncthreads();
}

// A long row has its SM to itself, so the block asks for its next one during the last
// pass. Any sooner, and L2 could not hold every block's until it is wanted.
__forceinline__ void prefetch(const complex* points, unsigned count)
{
    constexpr unsigned step = 128 / sizeof(complex);
#pragma unroll 1
    for (unsigned m = threadIdx.x * step; m < count; m += THREADS * step)
        prefetch_to_l2(points + m);
}

__forceinline__ void transform_whole(const arguments& a, unsigned transform)
{
    const long long start = (long long)transform * a.size;
    const complex* in = static_cast<const complex*>(a.in) + start;
    first_pass<USED>(a, [&](unsigned j, auto& v) {
        const complex* chirp = static_cast<const complex*>(a.chirp) + (j + opaque(0));
        const int left = a.size - j + opaque(0);
#pragma unroll
        for (int i = 0; i < USED; i++) {
            const bool is_inside = i * AREA < left;
            v[i] = (is_inside ? from_input(in + j + i * AREA) : complex{}) *
                   from_input(chirp + i * AREA);
        }
    });
    multiply(a, 0);
    if (transform + gridDim.x < a.count)
        prefetch(in + (long long)gridDim.x * a.size, a.size);
    last_pass(a, [&](unsigned j, const auto& v) {
        const complex* chirp = static_cast<const complex*>(a.chirp) + (j + opaque(0));
        const int left = a.size - j + opaque(0);
        complex* out = static_cast<complex*>(a.out) + start + j;
        complex factors[USED];
        load<AREA>(chirp, factors);
#pragma unroll
        for (int i = 0; i < USED; i++)
            if (i * AREA < left)
                out[i * AREA] = conjugate(v[i]) * factors[i];
    });
}

inline complex* row_of(const arguments& a, gd_chirp_job job)
{
    return static_cast<complex*>(a.work) +
           (long long)(job.transform * a.parts + job.part) * LENGTH;
}

__forceinline__ void convolve_row(const arguments& a, unsigned index)
{
    const gd_chirp_job job = gd_chirp_job_of(&a, index);
    complex* row = row_of(a, job);
    first_pass<SQUARES>(a, [&](unsigned j, auto& v) { load<AREA>(row + j, v); });
    multiply(a, job.part);
    if (index + gridDim.x < a.count * a.parts)
        prefetch(row_of(a, gd_chirp_job_of(&a, index + gridDim.x)), LENGTH);
    last_pass(a, [&](unsigned j, const auto& v) { store<AREA>(row + j, v); });
}

// A thread's first pass writes only what its own last pass has read, so a block needs no
// barrier between one row and the next.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    convolve(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
#pragma unroll 1
    for (unsigned index = blockIdx.x; index < a.count * a.parts; index += gridDim.x) {
        if constexpr (IS_WHOLE)
            transform_whole(a, index);
        else
            convolve_row(a, index);
    }
}

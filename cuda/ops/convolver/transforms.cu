// The sum of internal/convolver.h through the FFT (arguments.h has the method).
//
// A transform of SIZE points has one to three levels, as in dsp/fft/level.cuh.
//
//     begin      reads an array, pads and folds it, and transforms the first level
//     descend    transforms the middle level
//     keep       transforms the filter's last level, and keeps the spectrum
//     multiply   transforms the signal's last level, multiplies, and transforms back
//     ascend     the middle level again
//     end        the first level again, and writes the outputs that are wanted
//
// With one level, `keep` and `multiply` read and write the arrays themselves, so memory
// sees each sample once. Each further level moves every point four times more.
#include "dsp/fft/level.cuh"
#include "ops/convolver/samples.cuh"

using arguments = gd_transform_arguments;

constexpr bool IS_FOLDED = !IS_COMPLEX;
// The threads that are to share a multiprocessor's registers. Where `multiply` also reads
// the arrays, more of them hide that better: 2^24 samples took an H200 78 us with 1024,
// and 85 with 768. Between other kernels it was the other way round, at 259 and 246.
constexpr int RESIDENT = sizeof(real) == 8 ? 512 : 1024;
constexpr int RESIDENT_IN_MULTIPLY = LEVELS > 1 && sizeof(real) == 4 ? 768 : RESIDENT;

// The smallest cards run 16 blocks at once.
constexpr int blocks_of(int threads, int resident)
{
    return threads > resident ? 1 : threads * 16 < resident ? 16 : resident / threads;
}

// What turns the samples of an array into numbers for the FFT, and back.
inline real number_of(integer v, gd_digit digit)
{
    return real((long long)v >> digit.shift & digit.mask);
}
template <class Number>
inline Number number_of(Number v, gd_digit)
{
    return v;
}

inline void deliver(const arguments& a, integer* to, real v)
{
    const int shift = a.signal_digit.shift + a.filter_digit.shift;
    *to = (a.adds ? *to : 0) + (integer(llrint(v)) << shift);
}
template <class Number>
inline void deliver(const arguments&, Number* to, Number v)
{
    *to = v;
}

// A point holds one complex sample, or two real ones that lie SIZE apart.
#if IS_COMPLEX
constexpr int HALVES = 1;
inline complex& half_of(complex& point, int) { return point; }
#else
constexpr int HALVES = 2;
inline real& half_of(complex& point, int half) { return half ? point.y : point.x; }
#endif

template <int Index, class Layout, unsigned Columns, unsigned Span>
struct level : fft::level<Layout, Columns, Span> {
    using strip = fft::level<Layout, Columns, Span>;
    using strip::first, strip::sequence, strip::v;
    using strip::LENGTH, strip::POINTS, strip::STRIDE;
    static constexpr int MIN_BLOCKS = blocks_of(strip::THREADS, RESIDENT);

    const arguments& a;

    __forceinline__ explicit level(const arguments& given) : strip(blockIdx.x), a(given)
    {
    }

    __forceinline__ unsigned segment() const { return sequence / (SIZE / LENGTH); }

    // The thread's first point, in a scratch that holds whole transforms.
    __forceinline__ complex* in(void* points, unsigned segment) const
    {
        return static_cast<complex*>(points) + (long long)segment * SIZE +
               (sequence % (SIZE / LENGTH) * LENGTH + first);
    }

    // Folding turns the first level by a quarter of a turn over its length.
    __forceinline__ void turn()
    {
        if constexpr (Index > 0)
            strip::template turn_below<Index == 1 ? HEIGHT_0 : HEIGHT_1>(a.turns[Index]);
        else if constexpr (IS_FOLDED)
            strip::turn_by(half_turns(real(first) * real(0.5 / LENGTH)),
                           static_cast<const complex*>(a.turns[0]));
    }

    __forceinline__ void transform() { strip::transform(a.twiddles[Index]); }

    // Calls visit(part of a point, its place in the segment less `first`).
    template <class Visit>
    __forceinline__ void each_sample(Visit visit)
    {
#pragma unroll
        for (int half = 0; half < HALVES; half++)
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                visit(half_of(v[i], half), half * SIZE + i * STRIDE);
    }

    // With one axis, each address is a constant away from the thread's first.
    template <int Step>
    __forceinline__ void read_line(const sample* from, int low, int end, gd_digit digit)
    {
        each_sample([&](auto& number, int place) {
            const sample x =
                place >= low && place < end ? from_input(from + place * Step) : sample{};
            number = number_of(conjugate_if(Step < 0, x), digit);
        });
    }

    __forceinline__ void read(bool is_filter)
    {
        const gd_operand& x = is_filter ? a.g.filter : a.g.signal;
        const gd_digit digit = is_filter ? a.filter_digit : a.signal_digit;
        const unsigned row =
            is_filter ? segment() : gd_rows_of(&a.g, segment() / a.segments).signal;
        const int start =
            first + (is_filter ? 0 : a.origin + segment() % a.segments * a.hop);
        if constexpr (AXES > 1) {
            const reader from(x, row);
            each_sample([&](auto& number, unsigned place) {
                const int at = gd_sample_at(&a.g, &x, AXES, start + place);
                number = number_of(from.at(at, at >= 0), digit);
            });
        } else if (x.is_flipped) {
            read_line<-1>(reader(x, row, start).start, -start, x.places - start, digit);
        } else {
            read_line<1>(reader(x, row, start).start, -start, x.places - start, digit);
        }
        if (a.has_spoiled && !is_filter)
            leave_out_wild();
        // The filter is always read in a launch before the signal's.
        if (a.has_spoiled && is_filter && blockIdx.x == 0 && threadIdx.x == 0)
            *a.has_spoiled = 0;
    }

    __forceinline__ void leave_out_wild()
    {
        complex all{}; // a product with 0 keeps only NaN and infinity, as NaN
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            all = multiply_add(real(0), v[i], all);
        if (is_finite(all))
            return;
        *a.has_spoiled = 1;
        each_sample([&](auto& number, int) {
            if (!is_finite(number))
                number = {};
        });
    }

    __forceinline__ void write_outputs()
    {
        sample* out = static_cast<sample*>(a.g.out.data) +
                      (long long)(segment() / a.segments) * a.g.out.size;
        const int done = segment() % a.segments * a.hop;
        const int low = a.lead - first, end = low + min(a.hop, a.g.out.places - done);
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            v[i] = conjugate(v[i]);
        out += AXES == 1 ? done - low : 0;
        each_sample([&](auto number, int place) {
            const int at =
                AXES == 1
                    ? place
                    : gd_sample_at(&a.g, &a.g.out, AXES, unsigned(done - low) + place);
            if (place >= low && place < end && at >= 0)
                deliver(a, out + at, number);
        });
    }
};

using last_level = level<LEVELS - 1, ROW_LAYOUT, 1, 1>;

__forceinline__ void keep_spectrum(last_level& own, unsigned row)
{
#pragma unroll
    for (int i = 0; i < last_level::POINTS; i++)
        own.v[i] = own.v[i] * real(1.0 / SIZE);
    own.store(own.in(own.a.spectra, row));
}

extern "C" __global__ void __launch_bounds__(last_level::THREADS, last_level::MIN_BLOCKS)
    keep(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    last_level own(a);
    if constexpr (LEVELS == 1)
        own.read(true);
    else
        own.load(own.in(a.spectra, own.segment()));
    own.turn();
    own.transform();
    keep_spectrum(own, own.segment());
}

// A spectrum that only this block needs is made here, in place of `keep`. It waits in L2,
// which leaves the registers free.
extern "C" __global__ void __launch_bounds__(last_level::THREADS,
                                             blocks_of(last_level::THREADS,
                                                       RESIDENT_IN_MULTIPLY))
    multiply(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    last_level own(a);
    const unsigned filter_row = gd_rows_of(&a.g, own.segment() / a.segments).filter;
    if constexpr (LEVELS == 1) {
        own.read(false);
    } else {
        if (a.takes_filter) {
            own.load(own.in(a.spectra, filter_row));
            own.turn();
            own.transform();
            keep_spectrum(own, filter_row);
            __syncthreads();
        }
        own.load(own.in(a.work, own.segment()));
    }
    own.turn();
    own.transform();
    const complex* spectrum = own.in(a.spectra, filter_row) + opaque(0);
#pragma unroll
    for (int i = 0; i < last_level::POINTS; i++)
        own.v[i] = conjugate(own.v[i] * spectrum[i * last_level::STRIDE]);
    __syncthreads();
    own.transform();
    own.turn();
    if constexpr (LEVELS == 1)
        own.write_outputs();
    else
        own.store(own.in(a.work, own.segment()));
}

#if LEVELS > 1
using first_level = level<0, LAYOUT_0, COLUMNS_0, SIZE / HEIGHT_0>;

extern "C" __global__ void __launch_bounds__(first_level::THREADS,
                                             first_level::MIN_BLOCKS)
    begin(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    first_level own(a);
    own.read(a.takes_filter);
    own.turn();
    own.transform();
    own.store(own.in(a.takes_filter ? a.spectra : a.work, own.segment()));
}

extern "C" __global__ void __launch_bounds__(first_level::THREADS,
                                             first_level::MIN_BLOCKS)
    end(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    first_level own(a);
    own.load(own.in(a.work, own.segment()));
    own.transform();
    own.turn();
    own.write_outputs();
}
#endif

#if LEVELS > 2
using middle_level = level<1, LAYOUT_1, COLUMNS_1, SIZE / HEIGHT_0 / HEIGHT_1>;

extern "C" __global__ void __launch_bounds__(middle_level::THREADS,
                                             middle_level::MIN_BLOCKS)
    descend(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    middle_level own(a);
    complex* points = own.in(a.takes_filter ? a.spectra : a.work, own.segment());
    own.load(points);
    own.turn();
    own.transform();
    own.store(points);
}

extern "C" __global__ void __launch_bounds__(middle_level::THREADS,
                                             middle_level::MIN_BLOCKS)
    ascend(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    middle_level own(a);
    complex* points = own.in(a.work, own.segment());
    own.load(points);
    own.transform();
    own.turn();
    own.store(points);
}
#endif

constexpr int LANES = 32;

inline bool is_wild(const gd_convolution* g, unsigned row, int at)
{
    return !is_finite(reader(g->signal, row).at(at));
}

inline int first_lane_with(bool condition)
{
    const unsigned lanes = __ballot_sync(~0u, condition);
    return lanes ? __ffs(lanes) - 1 : LANES;
}

inline void set_to_nan(const gd_convolution* g, long long output)
{
    for (int part = 0; part <= IS_COMPLEX; part++)
        static_cast<real*>(g->out.data)[(output << IS_COMPLEX) + part] =
            __int_as_float(0x7fc00000);
}

#include "ops/convolver/spoil.cuh"

// Nearly always this has nothing to do. Else a warp looks at 32 samples at a time.
extern "C" __global__ void __launch_bounds__(gd_convolver_threads)
    spoil(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    if (!from_input(a.has_spoiled))
        return;
    const int lane = threadIdx.x % LANES, size = a.g.signal.size;
    const long long runs = (size + LANES - 1) / LANES,
                    warps = gd_convolver_threads / LANES;
    for (long long run = blockIdx.x * warps + threadIdx.x / LANES; run < runs * a.g.rows;
         run += gridDim.x * warps) {
        const unsigned row = run / runs;
        const int first = run % runs * LANES;
        const bool is_own_wild =
            first + lane < size &&
            is_wild(&a.g, gd_rows_of(&a.g, row).signal, first + lane);
        for (unsigned left = __ballot_sync(~0u, is_own_wild); left; left &= left - 1)
            spoil_from(&a.g, row, first + __ffs(left) - 1, lane);
    }
}

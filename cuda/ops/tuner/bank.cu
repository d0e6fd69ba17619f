// A bank of tuners with the designed filter. This file has steps 3 and 4 of arguments.h.
//
// A block owns one window of a few neighbouring tuners. Their grids stay in shared
// memory, so memory moves about 12 bytes of bins and 8 of output for each tuner's frame,
// in float.
#include "base/store.cuh"
#include "ops/tuner/spectra.cuh"

using grids = transforms<GRIDS>;
static_assert(grids::first_radix % 2 == 0);

extern "C" __global__ void __launch_bounds__(gd_tuner_threads)
    keep_history(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    move_history(a.input);
}

// The first threads take one aim each. After them, each warp makes one tuner's weights.
extern "C" __global__ void __launch_bounds__(gd_tuner_threads)
    take_aim(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned i = blockIdx.x * gd_tuner_threads + threadIdx.x,
                   tuners = a.shape.tuners;
    const unsigned aimers = a.n_windows * tuners;
    if (i < aimers)
        a.aims[i] = gd_take_aim(&a, i / tuners, i % tuners);
    const unsigned warp = i / 32 - divide_up(aimers, 32), window = warp / tuners,
                   member = warp % tuners;
    if (i / 32 < divide_up(aimers, 32) || window >= a.n_weighed)
        return;
    const gd_aim aim = gd_take_aim(&a, window, member);
    for (unsigned point = i % 32; point < grids::size; point += 32)
        gd_weights_of(&a, window, member)[point] = gd_weight(&a, &aim, member, point);
}

// Points j + i input_step of a grid. Most tuners' bins lie in one piece, and then their
// addresses need no arithmetic.
template <bool Wraps>
__forceinline__ void weigh_bins(const complex* spectrum,
                                int first_bin,
                                int below,
                                int above,
                                const real* weights,
                                complex (&v)[grids::first_radix])
{
#pragma unroll
    for (int i = 0; i < grids::first_radix; i++) {
        const int point = i * grids::input_step;
        const int step = (2 * i < grids::first_radix ? 0 : int(grids::size)) - point;
        const complex* bin = Wraps ? spectrum + unsigned(first_bin + step) % SPECTRUM
                                   : spectrum + first_bin + step;
        v[i] = (step > 0 ? step <= above : -step <= below) ? from_input(bin) : complex{};
    }
#pragma unroll
    for (int i = 0; i < grids::first_radix; i++)
        v[i] = from_input(weights + i * grids::input_step) * v[i];
}

// Leaves the grids in shared memory as [point][tuner].
template <class Give>
__forceinline__ void make_grids(const arguments& a, Give give)
{
    constexpr int rounds = divide_up(grids::count * grids::bin_step, grids::threads);
    complex held[rounds][grids::last_radix];
    int round = 0;
    complex* points = dynamic_shared_memory();
    grids{ points, a.grid_twiddles }.from_into<false, true>(
        give, [&](unsigned, unsigned, const auto& v) {
#pragma unroll
            for (int i = 0; i < grids::last_radix; i++)
                held[round][i] = v[i];
            round++;
        });
    __syncthreads();
#pragma unroll
    for (int r = 0; r < rounds; r++)
        if (const unsigned place = r * grids::threads + threadIdx.x;
            place < grids::count * grids::bin_step)
#pragma unroll
            for (int i = 0; i < grids::last_radix; i++)
                points[place + i * grids::count * grids::bin_step] = held[r][i];
    __syncthreads();
}

// A thread makes the same frame of OWN tuners, which share the interpolator's taps.
constexpr unsigned OWN = grids::count % 2 ? 1 : 2;
constexpr unsigned LANES = grids::count / OWN, FRAMES_AT_ONCE = grids::threads / LANES;

template <bool HasDoppler>
__forceinline__ void make_frames(const arguments& a,
                                 const gd_aim* aims,
                                 unsigned present,
                                 unsigned index,
                                 unsigned window,
                                 unsigned slice)
{
    const long long before = (long long)window * a.shape.hop;
    const unsigned end = min(min(a.n_frames - before, (long long)a.shape.hop),
                             (slice + 1LL) * gd_slice_frames);
    unsigned frame = slice * gd_slice_frames + threadIdx.x / LANES;
    if (threadIdx.x >= FRAMES_AT_ONCE * LANES)
        return;

    const int start = gd_window_start(&a, window);
    const double first_sample = gd_first_frame_time(&a, window) - start;
    const auto sample_of = [&](unsigned n) {
        return fma(double(n), a.shape.frame_samples, first_sample);
    };
    // A frame's place, in 2^-48 points of the grid. Only float adds up steps.
    const double scale = double(grids::size) * double(1ull << (48 - a.shape.size_bits));
    unsigned long long place = sample_of(frame) * scale;
    const unsigned long long step = FRAMES_AT_ONCE * a.shape.frame_samples * scale;

    // Neighbouring frames take the tuners in different orders, and so use other banks.
    unsigned own[OWN];
    int output[OWN];
    real turns[OWN], offset[OWN];
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        own[i] = (threadIdx.x + i * LANES) % grids::count;
        const gd_aim& aim = aims[min(own[i], present - 1)];
        output[i] = own[i] < present ? aim.tuner : -1;
        turns[i] = aim.turns;
        offset[i] = aim.offset;
    }
    stored* out = static_cast<stored*>(a.out) + index * a.stream_pitch +
                  (before + frame) * a.frame_pitch;
#pragma unroll 1
    for (; frame < end;
         frame += FRAMES_AT_ONCE, place += step, out += FRAMES_AT_ONCE * a.frame_pitch) {
        const gd_frame_place at =
            gd_real_is_double
                ? gd_exact_place(&a, window, start, frame)
                : gd_frame_place{ int(place >> 48),
                                  unsigned(place >> 16) * 0x1p-32f - 0.5f,
                                  unsigned(place >> 32) * (0x1p-16f / grids::size) -
                                      0.5f };
        real taps[gd_kaiser_taps];
        gd_interpolator(&a, at.fraction, taps);
        const complex* points =
            dynamic_shared_memory() +
            (unsigned(at.point) + 1 - gd_kaiser_taps / 2) * grids::count;
        // In float, two points of eight tuners span the banks once. So of the two frames
        // in a half warp that read the same tuners, one takes an odd point while the
        // other takes an even one.
        const int swaps = grids::count == 8 && !gd_real_is_double &&
                          (unsigned(at.point) ^ threadIdx.x / 8) % 2;
#pragma unroll
        for (int t = 0; t < gd_kaiser_taps; t += 2) {
            const real first = taps[t], second = taps[t + 1];
            taps[t] = swaps ? second : first;
            taps[t + 1] = swaps ? first : second;
        }
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const complex* pair[] = { points + own[i] + swaps * grids::count,
                                      points + own[i] + !swaps * grids::count };
            complex sum = taps[0] * *pair[0];
#pragma unroll
            for (int t = 1; t < gd_kaiser_taps; t++)
                sum = multiply_add(taps[t], pair[t % 2][(t - t % 2) * grids::count], sum);
            if (output[i] < 0)
                continue;
            real rotation = fma(-offset[i], at.from_middle, turns[i]);
            if constexpr (HasDoppler)
                rotation += gd_doppler_turns(&a, aims + own[i], start, sample_of(frame));
            store(out + output[i], sum * phasor(rotation), a.clipped);
        }
    }
}

extern "C" __global__ void __launch_bounds__(grids::threads, grids::resident)
    tune(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned tuners = a.shape.tuners, tiles = divide_up(tuners, grids::count);
    const unsigned slices = divide_up(a.shape.hop, gd_slice_frames);
    const unsigned first = blockIdx.x % tiles * grids::count,
                   slice = blockIdx.x / tiles % slices;
    const unsigned window = blockIdx.x / tiles / slices % a.n_windows;
    const unsigned index = blockIdx.x / tiles / slices / a.n_windows;
    const unsigned present = min(tuners - first, grids::count);
    const gd_aim* aims = a.aims + window * tuners + first;

    make_grids(a, [&](unsigned t, unsigned j, auto& v) {
        t = min(t, present - 1);
        const unsigned row =
            index * spectra_each(a) + min(first + t, spectra_each(a) - 1);
        const complex* spectrum = static_cast<const complex*>(a.spectra) +
                                  (long long)(row * a.n_windows + window) * SPECTRUM;
        const unsigned centre = unsigned(aims[t].bin + SPECTRUM / 2) % SPECTRUM;
        const int below = aims[t].below - j, above = aims[t].above + j;
        const real* weights = gd_weights_of(&a, window, first + t) + j;
        if (centre >= grids::size / 2 && centre + grids::size / 2 < SPECTRUM)
            weigh_bins<false>(spectrum, centre - j, below, above, weights, v);
        else
            weigh_bins<true>(spectrum, centre - j, below, above, weights, v);
    });
    if (a.oscillators.rows)
        make_frames<true>(a, aims, present, index, window, slice);
    else
        make_frames<false>(a, aims, present, index, window, slice);
}

// A bank of tuners with the designed filter. This file has steps 3 and 4 of arguments.h.
//
// A block owns one window of a few neighbouring tuners. Their grids stay in shared
// memory, so memory moves about 12 bytes of bins and 8 of output for each tuner's frame.
#include "ops/tuner/spectra.cuh"

using grids = transforms<GRIDS>;

extern "C" __global__ void __launch_bounds__(gd_tuner_threads)
    keep_history(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    move_history(a.input);
}

extern "C" __global__ void __launch_bounds__(gd_tuner_threads)
    take_aim(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned i = blockIdx.x * gd_tuner_threads + threadIdx.x,
                   tuners = a.shape.tuners;
    if (i < a.n_windows * tuners)
        a.aims[i] = gd_take_aim(&a, i / tuners, i % tuners);
}

// The bins go in backwards, so that a forward transform inverts them.
__forceinline__ void weigh_bins(const arguments& a,
                                const gd_aim& aim,
                                const float2* spectrum,
                                unsigned j,
                                float2 (&v)[grids::first_radix])
{
    const gd_response response = aim.response;
    const int centre = aim.bin;
    const float offset = aim.offset;
    const auto step = [&](int i) {
        const int point = j + i * grids::input_step;
        return (2 * i < grids::first_radix ? 0 : int(grids::size)) - point;
    };
    const auto is_inside = [&](int i) {
        return fabsf(step(i) - offset) <= response.edge;
    };
#pragma unroll
    for (int i = 0; i < grids::first_radix; i++)
        v[i] = is_inside(i) ? from_input(spectrum + unsigned(centre + step(i)) % SPECTRUM)
                            : float2{};
#pragma unroll
    for (int i = 0; i < grids::first_radix; i++) {
        const float beyond =
            (fabsf(step(i) - offset) - response.cutoff) * response.sharpness;
        float gain = from_table(a.grid_gains + j + i * grids::input_step);
        // Between -4 and 4 lies under a half of the bins, and most warps have none.
        if (fabsf(beyond) < 4)
            gain *= fmaf(-0.5f, erff(beyond), 0.5f);
#ifdef ZOOM
        gain *= from_table(a.lift + min(abs(centre + step(i)), int(SPECTRUM / 2)));
#endif
        v[i] = gain * v[i];
    }
}

// Leaves the grids in shared memory as [point][tuner].
template <class Give>
__forceinline__ void make_grids(const arguments& a, Give give)
{
    constexpr int rounds = divide_up(grids::count * grids::bin_step, grids::threads);
    float2 held[rounds][grids::last_radix];
    int round = 0;
    float2* points = dynamic_shared_memory();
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

    // `place` is where a frame lies in the window, in 2^-48 of its length.
    const int start = gd_window_start(&a, window);
    const double scale = double(1ull << (48 - a.shape.size_bits));
    const double first_sample = gd_first_frame_time(&a, window) - start;
    unsigned long long place =
        fma(double(frame), a.shape.frame_samples, first_sample) * scale;
    const unsigned long long step = FRAMES_AT_ONCE * a.shape.frame_samples * scale;

    // Neighbouring frames take the tuners in different orders, and so use other banks.
    unsigned own[OWN];
    int output[OWN];
    float turns[OWN], offset[OWN];
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        own[i] = (threadIdx.x + i * LANES) % grids::count;
        const gd_aim& aim = aims[min(own[i], present - 1)];
        output[i] = own[i] < present ? aim.response.tuner : -1;
        turns[i] = aim.turns;
        offset[i] = aim.offset;
    }
    float2* out = static_cast<float2*>(a.out) + index * a.stream_pitch +
                  (before + frame) * a.frame_pitch;
#pragma unroll 1
    for (; frame < end;
         frame += FRAMES_AT_ONCE, place += step, out += FRAMES_AT_ONCE * a.frame_pitch) {
        const unsigned long long on_grid = place * grids::size;
        float taps[gd_kaiser_taps];
        gd_interpolator(&a, unsigned(on_grid >> 16) * 0x1p-32f - 0.5f, taps);
        const float2* points =
            dynamic_shared_memory() + (unsigned(on_grid >> 48) - 3) * grids::count;
        const float from_middle = unsigned(place >> 16) * 0x1p-32f - 0.5f;
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            float2 sum = taps[0] * points[own[i]];
#pragma unroll
            for (int t = 1; t < gd_kaiser_taps; t++)
                sum = multiply_add(taps[t], points[own[i] + t * grids::count], sum);
            if (output[i] < 0)
                continue;
            float rotation = fmaf(-offset[i], from_middle, turns[i]);
            if constexpr (HasDoppler)
                rotation += gd_doppler_turns(
                    &a,
                    aims + own[i],
                    start,
                    fma(double(frame), a.shape.frame_samples, first_sample));
            out[output[i]] = sum * phasor(rotation);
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
        const float2* spectrum = static_cast<const float2*>(a.spectra) +
                                 (long long)(row * a.n_windows + window) * SPECTRUM;
        weigh_bins(a, aims[t], spectrum, j, v);
    });
    if (a.oscillators.rows)
        make_frames<true>(a, aims, present, index, window, slice);
    else
        make_frames<false>(a, aims, present, index, window, slice);
}

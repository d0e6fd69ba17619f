// What comes out of the short-time transform: a frame's bins, as the mode has them.
#pragma once

#include "base/store.cuh"
#include "dsp/fft/block.cuh"
#include "ops/stft/segments.cuh"

enum class mode { complex, psd, magnitude, angle, phase };
constexpr auto MODE = mode(MODE_NUMBER);

template <mode Mode = MODE>
__forceinline__ void put_bin(const arguments& a, long long frame, unsigned k, complex v)
{
    stored* to = static_cast<stored*>(a.out) + frame * BINS + k;
    const bool is_own_mirror = k == 0 || 2 * k == NFFT;
    // Such a bin of a real signal is real. An imaginary part of -0 would make pi -pi.
    if (IS_REAL && is_own_mirror)
        v.y = 0;
    if constexpr (Mode == mode::complex)
        store(to, v, a.clipped);
    else if constexpr (Mode == mode::psd)
        store(to,
              fma(v.x, v.x, v.y * v.y) * real(ONE_SIDED && !is_own_mirror ? 2 : 1),
              a.clipped);
    else if constexpr (Mode == mode::magnitude)
        store(to, real(hypot(v.x, v.y)), a.clipped);
    else
        store(to, real(atan2(v.y, v.x)), a.clipped);
}

__forceinline__ void
put_with_mirror(const arguments& a, long long frame, unsigned k, complex v)
{
    put_bin(a, frame, k, v);
    if (!ONE_SIDED && k > 0 && 2 * k != NFFT)
        put_bin(a, frame, NFFT - k, conjugate(v));
}

// A frame is finished by calling put_bins for each k below this.
constexpr int FINISHING_STEPS = HALVED ? (SIZE + 1) / 2 : IS_REAL ? SIZE / 2 + 1 : SIZE;

// result(k) is the transform's. For a real signal, those at k and -k give the spectra of
// the points' two parts. If halved, these are of the even and the odd samples.
template <class Result>
__forceinline__ void
put_bins(const arguments& a, long long frame, unsigned k, Result result)
{
    const complex z = result(k);
    if (!IS_REAL) {
        put_bin(a, frame, k, z);
        return;
    }
    const complex mirror = result(k ? SIZE - k : 0);
    const complex even = fft::first_of_pair(z, mirror);
    if (!HALVED) {
        put_with_mirror(a, frame, k, even);
        return;
    }
    const complex turn = from_table(static_cast<const complex*>(a.tables.turns) + k);
    const complex odd = fft::second_of_pair(z, mirror) * turn;
    put_with_mirror(a, frame, k, even + odd);
    put_with_mirror(a, frame, SIZE - k, conjugate(even - odd));
    if (SIZE % 2 == 0 && k == 0)
        put_with_mirror(a, frame, SIZE / 2, conjugate(result(SIZE / 2)));
}

#if MODE_NUMBER == 4
// A warp unwraps a frame's angles in place. It counts whole turns, so nothing drifts.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) unwrap(const arguments a)
{
    await_earlier_kernels();
    const long long thread = (long long)blockIdx.x * PLAIN_THREADS + threadIdx.x;
    const long long frame = segment::of_unit(a, thread / 32).frame;
    if (frame < 0)
        return;
    constexpr stored pi = 3.141592653589793;
    const unsigned lane = threadIdx.x % 32, up_to_here = ~0u >> (31 - lane);
    stored* angles = static_cast<stored*>(a.out) + frame * BINS;
    stored last = 0;
    int turns = 0;
#pragma unroll 2
    for (unsigned first = 0; first < BINS; first += 32) {
        const unsigned k = first + lane;
        const stored angle = k < BINS ? angles[k] : 0;
        const stored beside = __shfl_sync(~0u, angle, (lane + 31) % 32);
        const stored step = k ? angle - (lane ? beside : last) : 0;
        const unsigned up = __ballot_sync(~0u, step < -pi);
        const unsigned down = __ballot_sync(~0u, step > pi);
        const int own = turns + __popc(up & up_to_here) - __popc(down & up_to_here);
        if (k < BINS)
            angles[k] = fma(stored(own), 2 * pi, angle);
        turns += __popc(up) - __popc(down);
        last = beside; // lane 0 now has that of lane 31
    }
}
#endif

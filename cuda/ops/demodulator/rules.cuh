// The arithmetic that the kernels and the CPU path share. It is both C and CUDA.
#pragma once

#include "ops/demodulator/arguments.h"

#ifndef __CUDACC_RTC__
#include <tgmath.h>
#endif

// A product of two samples that is under this may count as 0.
#define GD_LEAST_PRODUCT ((gd_real)(sizeof(gd_real) == 8 ? 1e-300 : 1e-36))
// The AGC's gain stops at 140 dB.
#define GD_LEAST_LEVEL ((gd_real)1e-7)

// atan(t) / t for s = t^2 up to 1. The angle is within 3e-7 rad in float and 3e-16 in
// double, and exact at t = 1. The longer one goes through 19 of Chebyshev's nodes,
// stretched so that the last is at 1.
// clang-format off
#if defined(IN_DOUBLE) || defined(GD_IN_DOUBLE)
#define GD_ARCTANGENT(s)                                                                 \
    (0.9999999999999998 + (s) * ( -0.3333333333331848 + (s) * (                          \
     0.1999999999820904 + (s) * ( -0.1428571419959559 + (s) * (                          \
     0.11111108911047296 + (s) * ( -0.09090874589553966 + (s) * (                        \
     0.07691945651817723 + (s) * ( -0.06663976534757887 + (s) * (                        \
     0.058676294384663215 + (s) * ( -0.05202070647175563 + (s) * (                       \
     0.04565525783406527 + (s) * ( -0.03849924397635089 + (s) * (                        \
     0.029883551800240087 + (s) * ( -0.02028485078494311 + (s) * (                       \
     0.01139133326324734 + (s) * ( -0.004977037388966645 + (s) * (                       \
     0.0015644129782526862 + (s) * ( -0.0003118347147998494 + (s) * (                    \
     2.942743531468847e-05)))))))))))))))))))
#else
#define GD_ARCTANGENT(s)                                                                \
    (0.999995887f + (s) * (-0.333166063f + (s) * (0.198008016f + (s) * (-0.132061541f + \
     (s) * (0.0791188553f + (s) * (-0.0331595093f + (s) * 0.00666253874f))))))
#endif
// clang-format on

// A sample's |x|^2 must be under this, or the sample is left out, since the AGC would
// take long to forget it. An angle has no size, so FM takes all that a double can square.
static inline gd_real gd_most_power(gd_detector detector)
{
    const bool is_fm = detector == gd_detect_angle || detector == gd_detect_stereo;
    return (gd_real)(is_fm && sizeof(gd_real) == 8 ? 1e300 : 1e24);
}

// A fraction in 2^-64, less a half.
static inline gd_real gd_from_halfway(unsigned long long fraction)
{
    if (sizeof(gd_real) == 8)
        return (gd_real)(long long)(fraction >> 11) * (gd_real)0x1p-53 - (gd_real)0.5;
    return (gd_real)(int)(fraction >> 40) * (gd_real)0x1p-24 - (gd_real)0.5;
}

enum { gd_long_quiet = 1 << 30 };

// What a stereo signal is multiplied by to give half of left - right, where the analytic
// pilot is re + j im. It fades to 0 as the pilot falls to half of full_pilot.
static inline gd_real gd_subcarrier(const gd_demod_settings* s, gd_real re, gd_real im)
{
    const gd_real power = re * re + im * im, full = s->full_pilot * s->full_pilot;
    const gd_real share = (power - full / 4) * (4 / (3 * full));
    return share > 0 ? -s->difference_gain * (share < 1 ? share : 1) * re * im / power
                     : 0;
}

// What the AGC is to bring to full scale. `mean` is under a Hann window: of AM's
// envelope, and else of the audio's square. A frame's peak varies with where its samples
// fall, so it decides only where the mean would let the audio clip, and a steady tone
// stays clean.
static inline gd_real gd_level_of(gd_detector detector, gd_real peak, gd_real mean)
{
    return detector == gd_detect_envelope ? fmax((gd_real)0.45 * peak, mean)
                                          : fmax((gd_real)0.95 * peak, sqrt(2 * mean));
}

static inline gd_real gd_decayed(gd_real value, gd_real decay, int outputs)
{
    const gd_real left = value * exp2(decay * (gd_real)outputs);
#ifdef __CUDACC_RTC__
    return left;
#else
    // Denormal numbers are slow on a CPU.
    return fabs(left) < (gd_real)(sizeof left == 8 ? 1e-170 : 1e-20) ? 0 : left;
#endif
}

static inline gd_legacy gd_legacy_at_start(void)
{
    const gd_legacy closed = { { 0, 0 }, { 0, 0 }, 0, 0, 0, gd_long_quiet };
    return closed;
}

static inline gd_legacy gd_legacy_of(const gd_demod_settings* s,
                                     const gd_frame_sums* sums,
                                     int channels,
                                     gd_real threshold)
{
    const gd_frame_sums left = sums[0], right = sums[channels - 1];
    const gd_legacy one = { { left.treble, right.treble },
                            { left.drift, right.drift },
                            left.level,
                            1,
                            left.power >= threshold,
                            left.power < threshold * s->hysteresis };
    return one;
}

// Of run a and then run b. This is associative, so any scan can use it.
static inline gd_legacy
gd_joined(const gd_demod_settings* s, int frame_size, gd_legacy a, gd_legacy b)
{
    const int outputs = b.frames * frame_size;
    for (int c = 0; c < 2; c++) {
        b.treble[c] += gd_decayed(a.treble[c], s->treble_decay, outputs);
        b.drift[c] += gd_decayed(a.drift[c], s->drift_decay, outputs);
    }
    b.level = fmax(b.level, gd_decayed(a.level, s->level_decay, outputs));
    if (!b.is_heard && a.quiet > 0)
        b.quiet = a.quiet + b.frames < gd_long_quiet ? a.quiet + b.frames : gd_long_quiet;
    b.is_heard |= a.is_heard;
    b.frames += a.frames;
    return b;
}

// The gain at the start of the last frame of a run that began with the stream.
static inline gd_real gd_gain_of(const gd_demod_settings* s, bool has_agc, gd_legacy run)
{
    if (run.quiet > s->hang_frames)
        return 0;
    return has_agc ? s->gain / fmax(run.level, GD_LEAST_LEVEL) : s->gain;
}

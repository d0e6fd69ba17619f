// The arithmetic that the kernels and the CPU path share. It is both C and CUDA.
#pragma once

#include "ops/demodulator/arguments.h"

// A sample's |x|^2 must be under this, or the sample is left out.
#define GD_MOST_POWER 1e24f
// A product of two samples that is under this may count as 0.
#define GD_LEAST_PRODUCT 1e-36f
// The AGC's gain stops at 140 dB.
#define GD_LEAST_LEVEL 1e-7f

// atan(t) / t for s = t^2 up to 1. The angle is within 3e-7 rad, and exact at t = 1.
// clang-format off
#define GD_ARCTANGENT(s)                                                                \
    (0.999995887f + (s) * (-0.333166063f + (s) * (0.198008016f + (s) * (-0.132061541f + \
     (s) * (0.0791188553f + (s) * (-0.0331595093f + (s) * 0.00666253874f))))))
// clang-format on

enum { gd_long_quiet = 1 << 30 };

// What a stereo signal is multiplied by to give half of left - right, where the analytic
// pilot is re + j im. It fades to 0 as the pilot falls to half of full_pilot.
static inline float gd_subcarrier(const gd_demod_settings* s, float re, float im)
{
    const float power = re * re + im * im, full = s->full_pilot * s->full_pilot;
    const float share = (power - full / 4) * (4 / (3 * full));
    return share > 0 ? -s->difference_gain * (share < 1 ? share : 1) * re * im / power
                     : 0;
}

// What the AGC is to bring to full scale. `mean` is under a Hann window: of AM's
// envelope, and else of the audio's square. A frame's peak varies with where its samples
// fall, so it decides only where the mean would let the audio clip, and a steady tone
// stays clean.
static inline float gd_level_of(gd_detector detector, float peak, float mean)
{
    return detector == gd_detect_envelope ? fmaxf(0.45f * peak, mean)
                                          : fmaxf(0.95f * peak, sqrtf(2 * mean));
}

static inline float gd_decayed(float value, float decay, int outputs)
{
    const float left = value * exp2f(decay * (float)outputs);
#ifdef __CUDACC_RTC__
    return left;
#else
    return fabsf(left) < 1e-20f ? 0 : left; // denormal numbers are slow on a CPU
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
                                     float threshold)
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
    b.level = fmaxf(b.level, gd_decayed(a.level, s->level_decay, outputs));
    if (!b.is_heard && a.quiet > 0)
        b.quiet = a.quiet + b.frames < gd_long_quiet ? a.quiet + b.frames : gd_long_quiet;
    b.is_heard |= a.is_heard;
    b.frames += a.frames;
    return b;
}

// The gain at the start of the last frame of a run that began with the stream.
static inline float gd_gain_of(const gd_demod_settings* s, bool has_agc, gd_legacy run)
{
    if (run.quiet > s->hang_frames)
        return 0;
    return has_agc ? s->gain / fmaxf(run.level, GD_LEAST_LEVEL) : s->gain;
}

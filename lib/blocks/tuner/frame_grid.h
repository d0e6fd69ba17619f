#pragma once

#include "runtime/scheduler/block_runner.h"

#include <cmath>
#include <numeric>

namespace gr::gpudsp {

// Where the frames of one of a tuner's cores lie among the input's samples.
struct frame_grid {
    double rate_hz, out_rate_hz;
    double delay_samples = 0.0;
    uint64_t first_sample = 0, first_frame = 0; // which are at the same time

    // As in the core, a rate such as samp_rate / 3 has been rounded, and still means a
    // whole number.
    long double frame_samples() const
    {
        const long double ratio = static_cast<long double>(rate_hz) / out_rate_hz;
        return std::abs(ratio - std::round(ratio)) <= 1e-15L * ratio ? std::round(ratio)
                                                                     : ratio;
    }

    // For the scheduler and the block's neighbours, which need no exact value.
    rate_ratio ratio() const
    {
        const auto frames = static_cast<uint32_t>(UINT32_MAX / frame_samples());
        const auto all = static_cast<uint32_t>(std::llround(frames * frame_samples()));
        return { frames / std::gcd(frames, all), all / std::gcd(frames, all) };
    }

    long double frames_to(uint64_t sample) const
    {
        return (sample - first_sample) / frame_samples();
    }

    uint64_t nearest_frame(uint64_t sample) const
    {
        return first_frame + std::llround(frames_to(sample));
    }

    // Rounding must not take a frame that falls on the sample for one before it.
    uint64_t first_frame_from(uint64_t sample) const
    {
        return first_frame +
               static_cast<uint64_t>(std::ceil(frames_to(sample) * (1 - 1e-18L)));
    }

    // From a sample to the moment that a frame stands for.
    double seconds_to(uint64_t frame, uint64_t sample) const
    {
        return static_cast<double>((frame - first_frame) - frames_to(sample)) /
                   out_rate_hz -
               delay_samples / rate_hz;
    }
};

} // namespace gr::gpudsp

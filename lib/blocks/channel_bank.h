// What the channelizer and the synthesizer do alike with their arguments.
#pragma once

#include "runtime/precision.h"
#include "tags/tuning.h"

#include <algorithm>

namespace gr::gpudsp {

// The samples of the whole band for each sample of a channel. `block` starts a message.
inline int hop_of(const char* block, int numchans, double oversample_rate)
{
    constexpr int max_numchans = 1 << 20;
    if (numchans < 1 || numchans > max_numchans)
        refuse("{}: numchans is {}; use 1 to {}", block, numchans, max_numchans);
    const double exact = numchans / oversample_rate, whole = std::round(exact);
    // The stock block's tolerance, and float32's for a rate that has passed through one.
    const bool is_whole = std::abs(exact - whole) <= std::max(1e-5, 1e-7 * whole);
    if (!is_whole || whole < 1 || whole > numchans)
        refuse("{0}: oversample_rate is {1}; use {2}/i for a whole i from 1 to {2}",
               block,
               oversample_rate,
               numchans);
    return static_cast<int>(whole);
}

// To the core, 0 would mean its default.
inline void check_design(const char* block, double atten, double passband)
{
    if (atten == 0.0)
        refuse("{}: atten is 0; use a positive value in dB", block);
    if (passband == 0.0)
        refuse("{}: passband is 0; use a positive value, such as 0.4", block);
}

// The CPU works within its cache, and a GPU in few launches.
inline int scratch_frames(const core::queue& queue, int width)
{
    const int values =
        core::is_cpu(queue) ? std::max(1 << 15, std::min(64 * width, 1 << 18)) : 1 << 21;
    return std::max(values / width, 1);
}

// As the stock blocks give their taps: a row for each branch, padded with zeros.
template <class Tap>
std::vector<std::vector<Tap>> branches_of(const std::vector<double>& taps,
                                          size_t n_branches)
{
    std::vector branches(n_branches,
                         std::vector<Tap>((taps.size() + n_branches - 1) / n_branches));
    for (size_t i = 0; i < taps.size(); i++)
        branches[i % n_branches][i / n_branches] = static_cast<Tap>(taps[i]);
    return branches;
}

} // namespace gr::gpudsp

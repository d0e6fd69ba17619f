#pragma once

#include "blocks/scanner/channel_judge.h"
#include "blocks/scanner/dc_spike.h"
#include "blocks/tuner/frame_queue.h"
#include "runtime/stream.h"

#include <deque>

namespace gr::gpudsp {

// Takes the band's spectrum over intervals of about 40 ms, and judges every channel by
// each. The noise is found across frequency, in the same samples as the signal. So it is
// known from the first sample on, under a carrier that never stops, and through a change
// of gain.
class band_survey
{
public:
    band_survey(const core::queue& queue, const scanner_config& config);

    // Starts a new stream, whose intervals count from 0.
    void restart(const std::vector<std::vector<double>>& offsets_hz);
    // These two queue their work. Wait for the queue, and then call judge().
    void process(const void* samples, size_t n);
    void flush();
    void judge();

    int64_t intervals() const
    {
        return d_first + static_cast<int64_t>(d_verdicts.size());
    }
    int64_t interval_at(double time_s) const;
    // For the channels of all groups, in order.
    const std::vector<verdict>& verdicts(int64_t interval) const
    {
        return d_verdicts[interval - d_first];
    }
    void forget_before(int64_t interval);

private:
    void download(const void* spectra, size_t n, uint64_t segments);
    void judge_spectrum(const float* bins);

    const core::queue d_queue;
    const double d_rate_hz;
    const int d_bins;
    const uint64_t d_averages;
    const core::stream d_welch;
    frame_queue d_device_spectra;
    std::vector<float> d_spectra; // that have yet to be judged
    band_spectrum d_spectrum;
    dc_spike d_spike;
    std::vector<channel_judge> d_judges;
    size_t d_channels = 0;
    std::deque<std::vector<verdict>> d_verdicts;
    int64_t d_first = 0;
};

} // namespace gr::gpudsp

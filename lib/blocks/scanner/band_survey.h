#pragma once

#include "blocks/scanner/scanner.h"
#include "internal/survey.h"
#include "runtime/pinned.h"
#include "runtime/stream.h"

#include <deque>

namespace gr::gpudsp {

using verdict = gpudsp_internal_verdict;

// Takes the band's spectrum over intervals of about 40 ms, and has the core judge every
// channel by each. The noise is found across frequency, in the same samples as the
// signal. So it is known from the first sample on, under a carrier that never stops, and
// through a change of gain.
class band_survey
{
public:
    band_survey(const core::queue& queue, const scanner_config& config);

    double interval_s() const { return d_interval_samples / d_rate_hz; }
    // From the start of an interval until its verdicts and the next one's can be had.
    double lag_s() const { return 2 * interval_s() + d_bins / d_rate_hz; }
    // Before streaming, for calls of up to so many samples.
    void reserve(size_t most_input);

    // Starts a new stream, whose intervals count from 0. The offsets are of all channels.
    void restart(const std::vector<double>& offsets_hz);
    // One of these two queues the work, and download() then queues its results' copy.
    void process(const void* samples, size_t n);
    void flush();
    void download();
    // Once that copy is done, and before the next.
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
    struct results {
        size_t spectra = 0, meter_rows = 0;
        uint64_t segments = 0; // in each spectrum
    };

    const core::queue d_queue;
    const double d_rate_hz;
    const size_t d_channels;
    const std::shared_ptr<gpudsp_internal_judge> d_judge;
    const int d_bins;
    const uint64_t d_averages;
    const double d_interval_samples;
    const core::stream d_welch;
    std::shared_ptr<gpudsp_internal_mirror_meter> d_meter; // null for real samples

    size_t d_most_rows = 0; // that a call gives, of either kind
    core::memory d_device_spectra, d_device_meter_rows;
    pinned<float> d_spectra, d_meter_rows;
    results d_queued, d_downloaded;
    std::vector<float> d_unmirrored; // the meter's rows, which come before their spectra

    std::deque<std::vector<verdict>> d_verdicts;
    int64_t d_first = 0;
};

} // namespace gr::gpudsp

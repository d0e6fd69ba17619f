#pragma once

#include "runtime/scheduler/upstream.h"
#include "tags/stream_tuning.h"
#include "tags/untimed_gaps.h"

#include <map>
#include <vector>

namespace gr::gpudsp {

// What the input's tags say of a stream, and so of each average that is taken from it.
class spectrum_tags
{
public:
    explicit spectrum_tags(stream_tuning input) : d_input(std::move(input)) {}

    // Forgets the places in the stream, and unless `resumed`, what tags have said.
    void restart(bool resumed, const upstream& input);

    tuning band() const { return d_input.now(); }
    const stream_tuning& tuned() const { return d_input; }
    // Each returns whether the band has changed.
    bool set_samp_rate(double rate_hz, uint64_t sample);
    bool set_center_freq(double center_hz);

    // Whether the samples from the tag on are of another tuning, or are spoiled where
    // those before were not, or the reverse.
    bool retunes(const tag_t& tag) const;
    // In the order of their offsets. Returns whether the tag shows a gap, or flags its
    // sample.
    bool add(const tag_t& tag);

    struct average {
        uint64_t first, end;  // samples
        uint64_t next_sample; // that is not yet taken, if the average was closed early
        uint64_t segments;
        double samples_apart; // from one average to the next
        int nfft;
        bool is_flagged; // whatever the tags say
    };
    // Its tags, with those of the input that lie before its end. Offsets are not set.
    std::vector<tag_t> describe(const average& a);
    // The tags of the input that no average has carried yet.
    std::vector<tag_t> take_others(uint64_t end = UINT64_MAX);

private:
    pmt::pmt_t time_of(uint64_t sample) const;
    void mark_time(uint64_t sample);

    stream_tuning d_input;
    double d_time_tolerance = 0.5; // samples
    bool d_is_spoiled = false;
    std::map<uint64_t, pmt::pmt_t> d_times;
    std::map<uint64_t, double> d_rates_before; // each change, which an average may span
    // An average is flagged if it holds both samples: those around a gap or a retune, or
    // a flagged one.
    std::map<uint64_t, uint64_t> d_faults;
    untimed_gaps d_untimed_gaps;
    std::multimap<uint64_t, tag_t> d_others;
};

} // namespace gr::gpudsp

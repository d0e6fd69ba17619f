#pragma once

#include "internal/arb_resampler.h"
#include "tags/resampled_tags.h"

namespace gr::gpudsp {

// Carries tags through an arb_resampler, and keeps their values true. A tag waits with
// the number of its sample, and gets an output only as that is made. So it does not
// matter how the rate changes in between.
class retimed_tags
{
public:
    explicit retimed_tags(stream_tuning input);

    void restart(bool rate_is_misstated);
    void set_samp_rate(double samp_rate) { d_input.set_samp_rate(samp_rate); }
    void set_center_freq(double center_hz) { d_input.set_center_freq(center_hz); }

    // The runtime has moved the tag on by the block's declared delay.
    void add(const tag_t& tag, int64_t samples_ahead, unsigned declared_delay)
    {
        d_input.add(tag, samples_ahead, declared_delay);
    }

    // Gives the tags of the call that `r` is about to make, with offsets from its first
    // output. If its last output `ends` the stream, that takes the tags beyond it, but
    // for those that tell of a tuning or a time which it does not have.
    std::vector<tag_t>
    advance(const gpudsp_arb_resampler* r, int n_in, int n_out, bool ends);

    // Whether an rx_time tag has had to keep its value.
    bool missed_rate() const { return d_missed_rate || d_input.missed_rate(); }

private:
    struct landed {
        tag_t tag;
        double later_samples; // from the tag's sample to what its output stands for
    };

    std::vector<landed> land(const gpudsp_arb_resampler* r, int n_out, bool ends);
    void make_true(const gpudsp_arb_resampler* r,
                   uint64_t output,
                   std::vector<landed>::iterator first,
                   std::vector<landed>::iterator end,
                   std::vector<tag_t>& due);

    resampled_tags d_input;   // at 1/1, so it gives tags that are true of the input
    std::deque<tag_t> d_held; // with offsets that count the samples of the whole run
    uint64_t d_samples = 0;

    // As of the latest output.
    std::optional<double> d_input_rate_hz;
    double d_rate = 0.0;
    bool d_missed_rate = false;
};

} // namespace gr::gpudsp

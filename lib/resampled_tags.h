#pragma once

#include "tuning.h"

#include <gnuradio/tags.h>

#include <deque>
#include <vector>

namespace gr::gpudsp {

// Holds the resampler's input tags until the outputs that they land on are made, and
// keeps their values true. A tag at sample n lands where the stock block puts it, on
// output floor(n I / D + 1/2). Places count from the next sample and the next output,
// since the runtime's own counts start again at every unlock().
class resampled_tags
{
public:
    resampled_tags(int64_t interpolation, int64_t decimation, const tuning& given);

    // How far past an output's newest sample there may be a tag that lands on it.
    // Output 0's newest sample is floor(start_samples).
    int64_t lookahead(double start_samples) const;

    void restart();
    void set_samp_rate(double rate_hz);
    void set_center_freq(double center_hz);

    // The runtime has moved the tag on by the block's declared delay.
    void add(const tag_t& tag, int64_t samples_ahead, unsigned declared_delay);

    // Moves on by one call, and gives its outputs' tags, with offsets from its first.
    std::vector<tag_t> advance(int n_in, int n_out, double delay_samples);

    // Whether an rx_time tag has had to keep its value.
    bool missed_rate() const { return d_missed_rate; }

private:
    struct held {
        tag_t tag;
        uint64_t output;
        double later_samples; // from the tag's sample to m D / I, for its output m
    };

    std::optional<double> rate_hz() const;
    pmt::pmt_t output_rate(double rate_hz) const;
    void note_retunes(uint64_t output);
    void announce(std::vector<tag_t>& due);

    int64_t d_up, d_down;
    int64_t d_lead = 0; // m D - N I, after N samples and m outputs
    uint64_t d_outputs = 0;
    std::deque<held> d_held;

    tuning d_given;
    std::optional<double> d_tagged_rate_hz; // tags win over what was given
    bool d_center_is_tagged = false;
    bool d_send_rate = false, d_send_center = false;
    bool d_missed_rate = false;
};

} // namespace gr::gpudsp

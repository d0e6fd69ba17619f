#pragma once

#include "tags/stream_tuning.h"

#include <gnuradio/tags.h>

#include <deque>
#include <vector>

namespace gr::gpudsp {

// Holds one input's tags until the outputs that they land on are made, and keeps their
// values true. I outputs come of every D samples. Places count from the next sample and
// the next output, since the scheduler's own counts start again at every unlock().
class resampled_tags
{
public:
    // Where a tag on sample n goes.
    enum class landing {
        nearest,  // output floor(n I / D + 1/2), where a stock resampler puts it
        own_group // output floor(n I / D), for a block that makes it from that sample
    };

    resampled_tags(int64_t interpolation,
                   int64_t decimation,
                   landing rule,
                   stream_tuning input);

    // The samples that must stay unread. They show any tag that lands on an output before
    // its own sample, and they leave an output for the tags at the stream's end. Output
    // 0's newest sample is floor(start_samples).
    int64_t lookahead(double start_samples) const;

    void restart(bool rate_is_misstated);
    void set_samp_rate(double samp_rate);
    void set_center_freq(double center_hz);
    // Those three have the next output tagged with what is stated. This calls that off.
    void drop_announcements() { d_send_rate = d_send_center = false; }

    // The runtime has moved the tag on by the block's declared delay.
    void add(const tag_t& tag, int64_t samples_ahead, unsigned declared_delay);

    // The stream ends after so many more samples. Tags that would land beyond the last
    // output land on it, but for those that tell of a tuning or a time which it does not
    // have.
    void end_after(int n_in);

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

    std::optional<double> rate_hz() const { return d_input.now().rate_hz; }
    pmt::pmt_t output_rate(double rate_hz) const;
    void note_retunes(uint64_t output);
    void announce(std::vector<tag_t>& due);

    int64_t d_up, d_down;
    landing d_landing;
    int64_t d_lead = 0; // m D - N I, after N samples and m outputs
    uint64_t d_outputs = 0;
    std::deque<held> d_held;

    stream_tuning d_input;
    bool d_send_rate = false, d_send_center = false;
    bool d_missed_rate = false;
};

} // namespace gr::gpudsp

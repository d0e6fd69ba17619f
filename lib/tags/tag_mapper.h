#pragma once

#include "runtime/scheduler/block_runner.h"
#include "tags/resampled_tags.h"

namespace gr::gpudsp {

// Carries tags through a block that has a fixed ratio of outputs to inputs, and takes all
// its inputs in step. It keeps rx_rate, rx_freq and rx_time true, and announces a rate or
// a centre that the user has stated.
class tag_mapper
{
public:
    tag_mapper(const block_runner& block, resampled_tags::landing landing);

    // From the block's begin(). Tags that are still held outlast an unlock().
    void restart(bool resumed);
    void set_samp_rate(double samp_rate);
    void set_center_freq(double center_freq);
    // From now on it only passes tags, and makes none of what the user states.
    void announce_nothing() { d_announces = false; }
    // As resampled_tags::lookahead.
    int64_t lookahead(double start_samples) const;

    // Takes the tags of each input's next n items, but for those that it has already.
    void read_ahead(int n);
    // The stream ends after so many more items.
    void end_after(int n);
    // Sends the tags of one call's outputs, which are late by so many input items.
    void advance(int n_in,
                 int n_out,
                 double delay_samples,
                 gr::block::tag_propagation_policy_t policy);

private:
    void add_inputs(int count);

    const block_runner& d_block;
    const resampled_tags::landing d_landing;
    std::vector<resampled_tags> d_inputs; // a source has one too, for what it states
    uint64_t d_read_end = 0;              // the item before which all tags are taken
    bool d_announces = true, d_has_warned = false;
};

} // namespace gr::gpudsp

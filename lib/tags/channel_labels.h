#pragma once

#include "runtime/scheduler/block_runner.h"
#include "tags/tuning.h"

namespace gr::gpudsp {

// What the outputs of a block that splits a band carry.
struct channel_tuning {
    std::optional<double> rate_hz; // of an output
    double center_hz = 0.0;        // of the whole band
    std::vector<double> freqs_hz;  // of each channel; empty while the rate is not known
    std::vector<bool> is_silent;   // each gives zeros, since it is outside the band
    bool is_spoiled = false;       // all of them
};

// Tells those outputs their rx_rate, rx_freq and spoiled, whenever one of them changes.
// A vector has the band's rx_freq, and channel_freqs_hz. It is spoiled while any of its
// channels is silent.
class channel_labels
{
public:
    channel_labels(const block_runner& block, bool is_vector)
        : d_block(block), d_is_vector(is_vector)
    {
    }

    // From the block's begin(). The outputs have been told nothing.
    void restart();
    // The input had such a tag, so the next send() has one even if nothing has changed.
    void repeat(const pmt::pmt_t& key);
    // For the outputs from this item on.
    void send(const channel_tuning& now, uint64_t item);

private:
    const block_runner& d_block;
    const bool d_is_vector;
    channel_tuning d_sent;
    std::vector<bool> d_sent_spoiled; // of each port
    bool d_repeats_rate = false, d_repeats_freq = false;
};

} // namespace gr::gpudsp

#pragma once

#include "tags/channel_labels.h"

#include <map>
#include <variant>

namespace gr::gpudsp {

// A tuner's frames come later than their samples. This holds their tags, and their
// changes of tuning, until they are sent. Frames are numbered from the start of the run.
class frame_tags
{
public:
    frame_tags(const block_runner& block, bool is_vector)
        : d_block(block), d_labels(block, is_vector)
    {
    }

    // From the block's begin(). What is held outlasts an unlock().
    void restart(bool resumed);

    // An rx_rate or rx_freq tag only has the outputs told their own value again.
    void add(uint64_t frame, const tag_t& tag);
    void add(uint64_t frame, const channel_tuning& tuning);
    // The stream has so many frames. Tags beyond go on the last, but for those that tell
    // of a tuning or a time which it does not have.
    void end_after(uint64_t frames);
    // For the n frames from `first` on, which the present call writes.
    void send(uint64_t first, int n);

private:
    const block_runner& d_block;
    channel_labels d_labels;
    std::multimap<uint64_t, std::variant<tag_t, channel_tuning>> d_held;
    uint64_t d_spoiled_until = 0; // the first frame that a `spoiled` of False may be on

    // As of the latest frame that was sent.
    channel_tuning d_tuning;
    bool d_input_is_spoiled = false, d_is_untold = false;
};

} // namespace gr::gpudsp

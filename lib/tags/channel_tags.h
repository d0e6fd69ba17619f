#pragma once

#include "tags/tuning.h"

#include <gnuradio/tags.h>

#include <map>
#include <vector>

namespace gr::gpudsp {

// Holds the channelizer's input tags until the frames that they land on are made.
// A tag at sample n lands where the stock block puts it: on (M / D) floor(n / M + 1/2).
class channel_tags
{
public:
    channel_tags(int numchans, int decimation)
        : d_numchans(numchans), d_decimation(decimation)
    {
    }

    // How far past a frame's last sample there may be a tag that lands on it.
    static int lookahead(int numchans, int decimation);

    void declare_delay(unsigned delay) { d_delay = delay; }
    void clear();
    void add(const tag_t& tag);

    // The next two are for a stream that may end after so many frames, when a tag that
    // lands later would be lost. They ignore tags of a tuning or a time, which would be
    // false on an earlier frame.
    // Whether any tag lands beyond those frames: from their samples, or from the rest.
    struct overhang {
        bool from_frames = false, from_rest = false;
    };
    overhang beyond(uint64_t frames) const;
    // Those beyond go on the last frame.
    void end_after(uint64_t frames);

    // The rx_rate and rx_freq tags that land up to `frame`.
    std::vector<tag_t> take_retunes(uint64_t frame);
    // Where the next of those lands. A call ends there.
    uint64_t next_retune() const;

    // The other tags that land before `end`, with their new offsets. Given the rate,
    // rx_time becomes the time that its frame stands for.
    std::vector<tag_t>
    take_before(uint64_t end, std::optional<double> rate_hz, double filter_delay_samples);

private:
    int d_numchans, d_decimation;
    unsigned d_delay = 0;
    std::multimap<uint64_t, tag_t> d_retunes, d_others; // by the frame that they land on
};

} // namespace gr::gpudsp

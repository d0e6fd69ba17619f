#pragma once

#include "tags/stream_tuning.h"

#include <map>
#include <set>

namespace gr::gpudsp {

// Turns the tags of a synthesizer's channels into those of the band that it makes.
//
// Every input may tell of its own rate, centre and time, and the output can have only one
// of each. So for each of those keys, the first port to send it speaks from then on, or
// if several do so at once, the one whose channel is nearest the centre.
class band_tags
{
public:
    struct arrival {
        int port;
        tag_t tag;
    };

    // `stated` has a channel's rate and the band's centre.
    band_tags(int numchans,
              int interpolation,
              bool is_vector,
              const tuning& stated,
              const gr::logger_ptr& logger);

    // With the output's rate.
    tuning band() const;
    void restart(bool resumed, bool rate_is_misstated);
    void state_rate(double rate_hz);
    void state_center(double center_hz);

    // A call goes through these in turn. It must end before any later tag that describes
    // the tuning, so that those are all on its first frame. `channels` has the channel of
    // each input.

    // Returns whether the rate has changed.
    bool follow_rate(const std::vector<arrival>& tags, const std::vector<int>& channels);
    void follow_center(const std::vector<arrival>& tags,
                       const std::vector<int>& channels);
    // The output's tags. The call starts at that frame, and its output is so many frames
    // late.
    std::vector<tag_t> outputs(const std::vector<arrival>& tags,
                               const std::vector<int>& channels,
                               uint64_t first_frame,
                               double delay_frames);

private:
    int steps_from_center(int channel) const;
    int speaker(const arrival& one,
                const std::vector<arrival>& tags,
                const std::vector<int>& channels);
    void follow_channel(double freq_hz, int channel);
    void warn_of_rate();

    const int d_numchans, d_interpolation;
    const bool d_is_vector;
    const gr::logger_ptr d_logger;
    stream_tuning d_tuning;
    std::map<pmt::pmt_t, int> d_speakers; // the port for each key
    std::set<int> d_spoiled_ports;
    bool d_send_rate = false, d_send_center = false, d_warned_of_rate = false;
};

} // namespace gr::gpudsp

#pragma once

#include "blocks/scanner/band_survey.h"
#include "blocks/scanner/channel_bank.h"

namespace gr::gpudsp {

struct squelch_event {
    enum kind : uint8_t { begins, sounds, ends } what;
    size_t group, channel;
    size_t place;      // of the channel, among those of all groups
    int64_t frame;     // the first; the one that sounds; or the one after the last
    size_t pick;       // sounds: where the group's bank puts that audio
    double snr_db;     // ends
    bool is_cut;       // begins or ends: at the stream's own start or end
    bool is_backdated; // begins: before the frames that are still held
};

// Finds each channel's transmissions. The survey says whether a channel has a signal, and
// the power of its frames says just when that starts and stops. The audio waits on the
// device meanwhile, so no start is cut off, and no noise follows the end. Frames of a
// pause are not picked.
//
// The demodulator's squelch cannot do this job: it has one fixed level, and decides each
// frame as it comes.
class squelch
{
public:
    squelch(const scanner_config& config,
            std::vector<channel_bank>& banks,
            band_survey& survey);

    // These add to `events`, and pick the audio that they name.

    // Decides the frames that can be decided. With `is_last`, the banks and the survey
    // have been flushed.
    void advance(bool is_last, std::vector<squelch_event>& events);
    // Ends every transmission. Frames then count from 0 again.
    void end_all(std::vector<squelch_event>& events);

    // No later event names a frame before this.
    int64_t settled_frames() const { return std::max<int64_t>(d_frame - d_lookback, 0); }
    double lookback_s() const { return static_cast<double>(d_lookback) * d_frame_s; }
    size_t count_open() const { return d_open; }

private:
    struct timing { // in frames
        int64_t hang, margin;
    };
    struct channel_state {
        size_t group, channel;
        verdict now; // of the frame's interval, and those beside it
        bool is_open = false;
        int64_t run = 0;                  // frames on end that could open it
        int64_t first = 0;                // of the transmission
        int64_t last_on = 0;              // the latest frame that held the signal
        int64_t next = 0;                 // the first frame that has not been passed on
        double signal = 0.0, noise = 0.0; // sums over the frames that held it
    };

    void enter_interval(int64_t interval);
    void backdate(channel_state& state, const verdict& late, int64_t interval);
    void decide(channel_state& state, float power);
    void sound(channel_state& state, int64_t from, int64_t end);
    void begin(channel_state& state, int64_t first);
    void end(channel_state& state, bool is_cut);
    void tell(squelch_event::kind what, const channel_state& state, int64_t frame);

    std::vector<channel_bank>& d_banks;
    band_survey& d_survey;
    const double d_frame_s;
    const std::optional<float> d_level; // that the user has set
    const int64_t d_least_run, d_longest_dropout, d_longest;
    int64_t d_lookback = 0;
    std::vector<timing> d_timings; // of each group
    std::vector<channel_state> d_states;
    std::vector<squelch_event>* d_events = nullptr;
    int64_t d_frame = 0, d_interval = -1;
    size_t d_open = 0;
};

} // namespace gr::gpudsp

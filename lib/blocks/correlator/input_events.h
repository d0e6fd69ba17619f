#pragma once

#include "runtime/scheduler/upstream.h"
#include "tags/stream_clock.h"
#include "tags/stream_tuning.h"
#include "tags/untimed_gaps.h"

#include <deque>

namespace gr::gpudsp {

// What the tags of one of a correlator's inputs tell, ahead of the frames that it makes.
class input_events
{
public:
    // A change that no frame may span.
    struct event {
        int64_t item = 0;
        std::vector<tag_t> tuning = {}; // the tags that retune, as they came
        bool is_retune = false;         // and not only the first word of the tuning
        pmt::pmt_t time = {};
        std::optional<double> jump_s = {}; // of that time, unless it is the first
        bool is_jump_doubtful = false;     // the clock may be too fast
        bool is_untimed_gap = false;
        double dropped = 0.0;               // items, by unlock()
        std::optional<double> rate_hz = {}; // if a tag gives a new one
        pmt::pmt_t rate_since = {};         // with it: the item's time, if that is known

        bool is_fault() const
        {
            return item > 0 && (time || is_untimed_gap || dropped > 0.0);
        }
    };

    // `sample_items` is a sample of the radio, or at most that.
    input_events(const tuning& stated, double sample_items);

    // From this item on, as a setter says.
    void state_rate(double rate_hz, int64_t item);
    // In the order of their offsets.
    void read(const std::vector<tag_t>& tags);
    // For another stream.
    void restart(const upstream& input);
    // After unlock(), which has dropped so many items before this one, if that is known.
    void resume(int64_t item, std::optional<double> dropped, const upstream& input);

    // The item of the next event, if there is one.
    int64_t next_item() const { return events.empty() ? INT64_MAX : events.front().item; }

    std::deque<event> events;
    std::deque<tag_t> others;

private:
    event& event_at(uint64_t item);
    void read_tuning(const tag_t& tag);
    void read_time(const tag_t& tag);

    double d_sample_items, d_tolerance_items = 0.0;
    stream_tuning d_tuning;
    bool d_has_rate_tag = false;
    stream_clock d_clock;
    pmt::pmt_t d_latest_time;
    bool d_clock_is_proven = false;
    int64_t d_awaits_time_at = -1; // an item whose gap a time tag would explain
    untimed_gaps d_untimed_gaps;
};

} // namespace gr::gpudsp

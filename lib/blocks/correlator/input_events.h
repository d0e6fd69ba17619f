#pragma once

#include "runtime/scheduler/upstream.h"
#include "tags/stream_clock.h"
#include "tags/stream_tuning.h"
#include "tags/untimed_gaps.h"

#include <deque>

namespace gr::gpudsp {

// Reads the tags of one of a correlator's inputs before their samples are correlated, and
// turns the retunes and the gaps among them into events.
class input_events
{
public:
    // A change that no frame may span.
    struct event {
        int64_t item = 0;
        std::vector<tag_t> tuning = {}; // the tags that retune, as they came
        bool is_retune = false;         // false if they only state the first tuning
        pmt::pmt_t time = {};
        std::optional<double> jump_s = {}; // how far that time is from the one expected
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

    // `sample_items` is how many items one of the radio's samples lasts, at most.
    input_events(const tuning& stated, double sample_items);

    // From this item on, as a setter says.
    void state_rate(double rate_hz, int64_t item);
    // In the order of their offsets.
    void read(const std::vector<tag_t>& tags);
    // For a new run.
    void restart(const upstream& input);
    // After unlock(), which has dropped so many items before this one, if that is known.
    void resume(int64_t item, std::optional<double> dropped, const upstream& input);

    // The item of the next event, if there is one.
    int64_t next_item() const { return events.empty() ? INT64_MAX : events.front().item; }

    std::deque<event> events;
    std::deque<tag_t> others; // the tags that make no event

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

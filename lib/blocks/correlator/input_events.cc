#include "blocks/correlator/input_events.h"

#include "runtime/commands.h"

#include <utility>

namespace gr::gpudsp {

input_events::input_events(const tuning& stated, double sample_items)
    : d_sample_items(sample_items), d_tuning(stated, nullptr)
{
}

void input_events::state_rate(double rate_hz, int64_t item)
{
    d_tuning.state_rate(rate_hz);
    d_clock.set_rate(item, d_tuning.now().rate_hz);
}

void input_events::restart(const upstream& input)
{
    d_tolerance_items = std::min(d_sample_items / 2, input.time_tolerance());
    d_tuning.restart(input.rate_is_misstated);
    d_untimed_gaps = {};
    d_has_rate_tag = d_clock_is_proven = false;
    d_awaits_time_at = -1;
    events.clear();
    others.clear();
    d_clock = {};
    d_clock.set_rate(0, d_tuning.now().rate_hz);
}

// A radio loses samples of its own while it is stopped. One that tags its tuning does so
// again as it starts, which then shows that gap as it would an overflow.
void input_events::resume(int64_t item,
                          std::optional<double> dropped,
                          const upstream& input)
{
    for (event& one : events)
        one.item = std::min(one.item, item);
    for (tag_t& tag : others)
        tag.offset = std::min<uint64_t>(tag.offset, item);
    // A block before us that is still spoiled says so again.
    others.push_back(make_tag(keys::spoiled, pmt::PMT_F));
    others.back().offset = item;
    d_clock.renumber(std::llround(dropped.value_or(0.0)));
    const bool is_known = dropped && (input.source_pauses || d_has_rate_tag);
    if (is_known && *dropped == 0.0 && input.spread.after == 0.0)
        return;
    events.push_back({ item });
    events.back().dropped = dropped.value_or(0.0);
    events.back().is_untimed_gap = !is_known;
    d_awaits_time_at = is_known ? -1 : item;
}

input_events::event& input_events::event_at(uint64_t item)
{
    if (events.empty() || events.back().item != static_cast<int64_t>(item))
        events.push_back({ static_cast<int64_t>(item) });
    return events.back();
}

void input_events::read_tuning(const tag_t& tag)
{
    const bool is_rate = tag.key == keys::rx_rate;
    const bool is_first = is_rate
                              ? !std::exchange(d_has_rate_tag, true)
                              : tag.key == keys::rx_freq && !d_tuning.tagged_center_hz();
    const bool is_news = d_tuning.is_retuned_by(tag);
    d_tuning.follow(tag);
    if (!is_news && !is_first)
        return;
    event& made = event_at(tag.offset);
    made.tuning.push_back(tag);
    made.is_retune |= !is_first && is_retune(tag);
    if (is_rate) {
        made.rate_hz = d_tuning.now().rate_hz;
        d_clock.set_rate(made.item, made.rate_hz);
    }
}

// Some drivers' clocks run twice as fast as their samples, as SoapyRTLSDR 0.3.3's does.
// Then every gap seems longer than all that came since the tag before. So a gap of that
// length is believed only of a date, or of a clock that has been seen to be slower.
void input_events::read_time(const tag_t& tag)
{
    const auto item = static_cast<int64_t>(tag.offset);
    const pmt::pmt_t expected = d_clock.time_of(static_cast<double>(item));
    const pmt::pmt_t earlier = std::exchange(d_latest_time, tag.value);
    d_clock.stamp(item, tag.value);
    if (!expected) {
        event_at(tag.offset).time = tag.value;
        return;
    }
    if (item == d_awaits_time_at)
        event_at(tag.offset).is_untimed_gap = false;
    const double jump_s = seconds_between(expected, tag.value),
                 counted_s = seconds_between(earlier, expected);
    d_clock_is_proven |= counted_s > 0.0 && jump_s < 0.99 * counted_s;
    if (std::abs(jump_s) * *d_tuning.now().rate_hz <= d_tolerance_items)
        return;
    event& made = event_at(tag.offset);
    made.time = tag.value;
    made.jump_s = jump_s;
    made.is_jump_doubtful = !d_clock_is_proven && !is_utc(tag.value);
}

void input_events::read(const std::vector<tag_t>& tags)
{
    for (const tag_t& tag : tags) {
        if (d_untimed_gaps.shown_by(tag))
            event_at(tag.offset).is_untimed_gap = true;
        if (stream_tuning::describes_tuning(tag))
            read_tuning(tag);
        else if (tag.key == keys::rx_time && is_time(tag.value))
            read_time(tag);
        else if (tag.key != keys::rx_rate && tag.key != keys::rx_freq &&
                 tag.key != keys::channel_freqs_hz && tag.key != keys::averages &&
                 tag.key != keys::bin_width_hz && tag.key != keys::integration_s)
            others.push_back(tag);
        // A rate and its time come in either order.
        if (!events.empty() && events.back().rate_hz &&
            events.back().item == static_cast<int64_t>(tag.offset))
            events.back().rate_since = d_clock.time_of(static_cast<double>(tag.offset));
    }
}

} // namespace gr::gpudsp

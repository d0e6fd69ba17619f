#include "blocks/tuner/sample_tags.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

bool is_time_tag(const tag_t& tag)
{
    return tag.key == keys::rx_time && is_time(tag.value);
}

} // namespace

void sample_tags::restart(bool resumed, uint64_t next)
{
    d_read_until = 0;
    if (!resumed) {
        d_waiting.clear();
        d_clock = {};
    }
    d_waiting.erase(std::remove_if(d_waiting.begin(), d_waiting.end(), is_time_tag),
                    d_waiting.end());
    for (tag_t& tag : d_waiting)
        tag.offset = next;
}

void sample_tags::start_core()
{
    const uint64_t first = d_grid.first_sample;
    d_clock.set_rate(static_cast<int64_t>(first), d_grid.rate_hz);
    if (first == 0)
        return;
    d_frames.add(d_grid.first_frame, make_tag(keys::flagged, pmt::PMT_T));
    const bool is_timed =
        std::any_of(d_waiting.begin(), d_waiting.end(), [&](const tag_t& tag) {
            return tag.offset == first && is_time_tag(tag);
        });
    if (const pmt::pmt_t time = d_clock.time_of(static_cast<double>(first));
        time && !is_timed)
        land(make_tag(keys::rx_time, time, first));
}

void sample_tags::read(uint64_t next, int available)
{
    const uint64_t item = d_block.host().nitems_read(0);
    for (tag_t tag : d_block.input_tags(0, d_read_until, item + available)) {
        tag.offset += next - item;
        if (tag.key != keys::channel_freqs_hz) // those of the input, which are not ours
            d_waiting.push_back(tag);
    }
    d_read_until = std::max(d_read_until, item + available);
}

std::vector<tag_t> sample_tags::retunes_at(uint64_t next) const
{
    std::vector<tag_t> retunes;
    for (auto tag = d_waiting.begin(); tag != d_waiting.end() && tag->offset == next;
         ++tag)
        if (is_retune(*tag))
            retunes.push_back(*tag);
    return retunes;
}

void sample_tags::pass_before(uint64_t end)
{
    for (; !d_waiting.empty() && d_waiting.front().offset < end; d_waiting.pop_front()) {
        d_doppler.note(d_waiting.front(), d_clock);
        land(d_waiting.front());
    }
}

uint64_t sample_tags::next_change() const
{
    for (const tag_t& tag : d_waiting)
        if (is_retune(tag) ||
            (d_doppler.is_on() && (is_time_tag(tag) || tag.key == keys::flagged)))
            return tag.offset;
    return UINT64_MAX;
}

// A tag goes on the nearest frame, as in a stock block. But one that tells of the samples
// from its own on would be false on an earlier frame.
void sample_tags::land(tag_t tag)
{
    const bool tells_of_rest =
        is_retune(tag) || tag.key == keys::rx_time ||
        (tag.key == keys::flagged && tag.value == pmt::mp("gap")) ||
        (tag.key == keys::spoiled && pmt::is_false(tag.value));
    const uint64_t frame = tells_of_rest ? d_grid.first_frame_from(tag.offset)
                                         : d_grid.nearest_frame(tag.offset);
    if (is_time_tag(tag)) {
        d_clock.stamp(static_cast<int64_t>(tag.offset), tag.value);
        tag.value = later(tag.value, d_grid.seconds_to(frame, tag.offset));
    }
    d_frames.add(frame, tag);
}

} // namespace gr::gpudsp

#include "tags/channel_tags.h"

#include <algorithm>

namespace gr::gpudsp {

int channel_tags::lookahead(int numchans, int decimation)
{
    if (numchans % decimation == 0)
        return std::max((numchans + 1) / 2 - decimation, 0);
    return (numchans - decimation) / 2 + 1;
}

void channel_tags::clear()
{
    d_retunes.clear();
    d_others.clear();
}

void channel_tags::add(const tag_t& tag)
{
    if (tag.key == keys::channel_freqs_hz)
        return; // those of the input, which are not ours
    const uint64_t numchans = d_numchans, decimation = d_decimation;
    const uint64_t row = (tag.offset + numchans / 2) / numchans + d_delay;
    const uint64_t frame = (row * numchans + decimation / 2) / decimation;
    (is_retune(tag) ? d_retunes : d_others).emplace(frame, tag);
}

channel_tags::overhang channel_tags::beyond(uint64_t frames) const
{
    overhang found;
    for (auto late = d_others.lower_bound(frames); late != d_others.end(); ++late)
        if (const tag_t& tag = late->second; tag.key != keys::rx_time)
            (tag.offset < frames * d_decimation ? found.from_frames : found.from_rest) =
                true;
    return found;
}

void channel_tags::end_after(uint64_t frames)
{
    for (auto late = d_others.lower_bound(frames); frames > 0 && late != d_others.end();
         late = d_others.erase(late))
        if (late->second.key != keys::rx_time)
            d_others.emplace(frames - 1, late->second);
}

std::vector<tag_t> channel_tags::take_retunes(uint64_t frame)
{
    std::vector<tag_t> due;
    while (next_retune() <= frame)
        due.push_back(d_retunes.extract(d_retunes.begin()).mapped());
    return due;
}

uint64_t channel_tags::next_retune() const
{
    return d_retunes.empty() ? UINT64_MAX : d_retunes.begin()->first;
}

std::vector<tag_t> channel_tags::take_before(uint64_t end,
                                             std::optional<double> rate_hz,
                                             double filter_delay_samples)
{
    std::vector<tag_t> due;
    const auto last = d_others.lower_bound(end);
    for (auto entry = d_others.begin(); entry != last; entry = d_others.erase(entry)) {
        auto& [frame, tag] = *entry;
        if (tag.key == keys::rx_time && rate_hz) {
            const auto to_frame_end =
                static_cast<int64_t>((frame + 1) * d_decimation - 1 - tag.offset);
            tag.value = later(tag.value,
                              (static_cast<double>(to_frame_end) - filter_delay_samples) /
                                  *rate_hz);
        }
        tag.offset = frame;
        due.push_back(tag);
    }
    return due;
}

} // namespace gr::gpudsp

#include "channel_tags.h"

#include "commands.h"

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
    const uint64_t numchans = d_numchans, decimation = d_decimation;
    const uint64_t row = (tag.offset + numchans / 2) / numchans + d_delay;
    const uint64_t frame = (row * numchans + decimation / 2) / decimation;
    (is_retune(tag) ? d_retunes : d_others).emplace(frame, tag);
}

channel_tags::retune channel_tags::take_retune(uint64_t frame)
{
    retune latest;
    while (next_retune() <= frame) {
        const tag_t tag = d_retunes.extract(d_retunes.begin()).mapped();
        (tag.key == keys::rx_rate ? latest.rate_hz : latest.center_hz) =
            as_number(tag.value);
    }
    return latest;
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

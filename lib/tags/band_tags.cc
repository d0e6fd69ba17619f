#include "tags/band_tags.h"

#include "runtime/commands.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

band_tags::band_tags(int numchans,
                     int interpolation,
                     bool is_vector,
                     const tuning& stated,
                     const gr::logger_ptr& logger)
    : d_numchans(numchans),
      d_interpolation(interpolation),
      d_is_vector(is_vector),
      d_logger(logger),
      d_tuning(stated, logger)
{
}

tuning band_tags::band() const
{
    tuning now = d_tuning.now();
    if (now.rate_hz)
        *now.rate_hz *= d_interpolation;
    return now;
}

void band_tags::restart(bool resumed, bool rate_is_misstated)
{
    if (!resumed)
        d_tuning.restart(rate_is_misstated);
    d_speakers.clear();
    d_spoiled_ports.clear();
    d_send_rate = band().rate_hz.has_value();
    d_send_center = d_tuning.knows_center();
}

void band_tags::state_rate(double rate_hz)
{
    const auto earlier = band().rate_hz;
    d_tuning.state_rate(rate_hz);
    d_send_rate |= band().rate_hz != earlier;
}

void band_tags::state_center(double center_hz)
{
    const double earlier = band().center_hz;
    d_tuning.state_center(center_hz);
    d_send_center |= band().center_hz != earlier;
}

int band_tags::steps_from_center(int channel) const
{
    return channel - (2 * channel >= d_numchans ? d_numchans : 0);
}

// The port whose tags count, of those with this one's key.
int band_tags::speaker(const arrival& one,
                       const std::vector<arrival>& tags,
                       const std::vector<int>& channels)
{
    const auto [entry, is_new] = d_speakers.try_emplace(one.tag.key, one.port);
    int& port = entry->second;
    for (size_t i = 0; is_new && i < tags.size(); i++) {
        const auto& [other, tag] = tags[i];
        if (tag.key == one.tag.key && tag.offset == one.tag.offset &&
            std::abs(steps_from_center(channels[other])) <
                std::abs(steps_from_center(channels[port])))
            port = other;
    }
    return port;
}

bool band_tags::follow_rate(const std::vector<arrival>& tags,
                            const std::vector<int>& channels)
{
    const auto earlier = band().rate_hz;
    for (const arrival& one : tags) {
        if (one.tag.key == keys::rx_rate && is_retune(one.tag) &&
            one.port == speaker(one, tags, channels)) {
            d_tuning.follow(one.tag);
            d_send_rate = true;
        }
    }
    return band().rate_hz != earlier;
}

void band_tags::follow_channel(double freq_hz, int channel)
{
    const int steps = steps_from_center(channel);
    if (const auto rate_hz = band().rate_hz)
        freq_hz -= steps * *rate_hz / d_numchans;
    else if (steps != 0)
        warn_of_rate();
    d_tuning.follow(make_tag(keys::rx_freq, pmt::from_double(freq_hz)));
    d_send_center = true;
}

// A port's rx_freq is its channel's centre. A vector's is that of the band which it was
// cut from, and so counts only if no tag gives the centres of its channels.
void band_tags::follow_center(const std::vector<arrival>& tags,
                              const std::vector<int>& channels)
{
    const auto list = std::find_if(tags.rbegin(), tags.rend(), [&](const arrival& one) {
        return one.tag.key == keys::channel_freqs_hz &&
               pmt::is_f64vector(one.tag.value) &&
               pmt::length(one.tag.value) == channels.size();
    });
    if (d_is_vector && list != tags.rend()) {
        const auto middle =
            std::min_element(channels.begin(), channels.end(), [&](int a, int b) {
                return std::abs(steps_from_center(a)) < std::abs(steps_from_center(b));
            });
        const double freq_hz =
            pmt::f64vector_ref(list->tag.value, middle - channels.begin());
        if (std::isfinite(freq_hz))
            return follow_channel(freq_hz, *middle);
    }
    for (const arrival& one : tags)
        if (one.tag.key == keys::rx_freq && is_retune(one.tag) &&
            one.port == speaker(one, tags, channels))
            follow_channel(to_number(one.tag.value),
                           d_is_vector ? 0 : channels[one.port]);
}

std::vector<tag_t> band_tags::outputs(const std::vector<arrival>& tags,
                                      const std::vector<int>& channels,
                                      uint64_t first_frame,
                                      double delay_frames)
{
    std::vector<tag_t> made;
    const auto announce = [&](const pmt::pmt_t& key, double value) {
        made.push_back(
            make_tag(key, pmt::from_double(value), first_frame * d_interpolation));
    };
    if (std::exchange(d_send_rate, false))
        announce(keys::rx_rate, *band().rate_hz);
    if (std::exchange(d_send_center, false))
        announce(keys::rx_freq, band().center_hz);

    for (const arrival& one : tags) {
        tag_t tag = one.tag;
        if (stream_tuning::describes_tuning(tag))
            continue;
        if (tag.key == keys::rx_time && is_time(tag.value)) {
            if (one.port != speaker(one, tags, channels))
                continue;
            if (const auto rate_hz = d_tuning.now().rate_hz)
                tag.value = later(tag.value, -delay_frames / *rate_hz);
            else if (delay_frames != 0.0)
                warn_of_rate();
        } else if (tag.key == keys::spoiled) { // the band is so while any channel is
            const bool was_clean = d_spoiled_ports.empty();
            if (pmt::is_false(tag.value))
                d_spoiled_ports.erase(one.port);
            else
                d_spoiled_ports.insert(one.port);
            if (d_spoiled_ports.empty() == was_clean)
                continue;
        }
        tag.offset *= d_interpolation;
        made.push_back(tag);
    }
    return made;
}

void band_tags::warn_of_rate()
{
    if (!std::exchange(d_warned_of_rate, true))
        d_logger->warn("rx_freq and rx_time tags keep the input's values, since its rate "
                       "is not known; give samp_rate");
}

} // namespace gr::gpudsp

#include "resampled_tags.h"

#include "commands.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gr::gpudsp {

resampled_tags::resampled_tags(int64_t interpolation,
                               int64_t decimation,
                               const tuning& given)
    : d_up(interpolation / std::gcd(interpolation, decimation)),
      d_down(decimation / std::gcd(interpolation, decimation)),
      d_given(given)
{
}

int64_t resampled_tags::lookahead(double start_samples) const
{
    const double half_output =
        static_cast<double>(d_down) / 2 / static_cast<double>(d_up);
    const bool lands_late = d_down == 1; // a tag's place is then a whole output
    return lands_late
               ? 0
               : std::lround(std::max(std::ceil(half_output - start_samples), 0.0));
}

void resampled_tags::restart()
{
    d_lead = 0;
    d_outputs = 0;
    d_held.clear();
    d_tagged_rate_hz.reset();
    d_center_is_tagged = false;
    d_send_rate = d_given.rate_hz.has_value();
    // 0 is the default, and a tag of it would win over a centre given downstream.
    d_send_center = d_given.center_hz != 0.0;
}

void resampled_tags::set_samp_rate(double rate_hz)
{
    d_send_rate |= std::exchange(d_given.rate_hz, rate_hz) != rate_hz;
}

void resampled_tags::set_center_freq(double center_hz)
{
    d_send_center |= std::exchange(d_given.center_hz, center_hz) != center_hz;
}

void resampled_tags::add(const tag_t& tag, int64_t samples_ahead, unsigned declared_delay)
{
    const int64_t time = samples_ahead * d_up - d_lead;
    const int64_t ahead = std::max<int64_t>((2 * time + d_down) / (2 * d_down), 0);
    const double later =
        static_cast<double>(ahead * d_down - time) / static_cast<double>(d_up);
    d_held.push_back({ tag, d_outputs + ahead, later + declared_delay });
}

std::optional<double> resampled_tags::rate_hz() const
{
    return d_tagged_rate_hz ? d_tagged_rate_hz : d_given.rate_hz;
}

pmt::pmt_t resampled_tags::output_rate(double rate_hz) const
{
    return pmt::from_double(rate_hz * static_cast<double>(d_up) /
                            static_cast<double>(d_down));
}

// A radio sends rx_time before the rx_rate that it goes with.
void resampled_tags::note_retunes(uint64_t output)
{
    for (auto at = d_held.begin(); at != d_held.end() && at->output == output; ++at) {
        if (is_retune(at->tag) && at->tag.key == keys::rx_rate)
            d_tagged_rate_hz = as_number(at->tag.value);
        else if (is_retune(at->tag))
            d_center_is_tagged = true;
    }
}

void resampled_tags::announce(std::vector<tag_t>& due)
{
    const auto send = [&](const pmt::pmt_t& key, const pmt::pmt_t& value) {
        due.emplace_back();
        due.back().offset = 0;
        due.back().key = key;
        due.back().value = value;
    };
    note_retunes(d_outputs);
    if (std::exchange(d_send_rate, false) && !d_tagged_rate_hz)
        send(keys::rx_rate, output_rate(*d_given.rate_hz));
    if (std::exchange(d_send_center, false) && !d_center_is_tagged)
        send(keys::rx_freq, pmt::from_double(d_given.center_hz));
}

std::vector<tag_t> resampled_tags::advance(int n_in, int n_out, double delay_samples)
{
    std::vector<tag_t> due;
    if (n_out > 0)
        announce(due);
    for (uint64_t noted = d_outputs;
         !d_held.empty() && d_held.front().output < d_outputs + n_out;
         d_held.pop_front()) {
        auto& [tag, output, later_samples] = d_held.front();
        if (std::exchange(noted, output) != output)
            note_retunes(output);
        if (tag.key == keys::rx_rate && is_retune(tag))
            tag.value = output_rate(*as_number(tag.value));
        if (tag.key == keys::rx_time && rate_hz())
            tag.value = later(tag.value, (later_samples - delay_samples) / *rate_hz());
        d_missed_rate |= tag.key == keys::rx_time && !rate_hz();
        tag.offset = output - d_outputs;
        due.push_back(tag);
    }
    d_lead += n_out * d_down - n_in * d_up;
    d_outputs += n_out;
    return due;
}

} // namespace gr::gpudsp

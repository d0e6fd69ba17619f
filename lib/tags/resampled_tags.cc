#include "tags/resampled_tags.h"

#include "runtime/commands.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gr::gpudsp {

namespace {

// A setter may come after the stream's first tags, but before its first output. It must
// not be taken for what was stated at the start, so those tags are followed first, and
// then dropped. Returns whether there were any.
template <class Held>
bool follow_first_tags(Held& held, const pmt::pmt_t& key, stream_tuning& input)
{
    const size_t count = held.size();
    for (auto at = held.begin(); at != held.end() && at->output == 0;)
        if (at->tag.key == key && stream_tuning::describes_tuning(at->tag)) {
            input.follow(at->tag);
            at = held.erase(at);
        } else {
            ++at;
        }
    return held.size() < count;
}

} // namespace

resampled_tags::resampled_tags(int64_t interpolation,
                               int64_t decimation,
                               landing rule,
                               stream_tuning input)
    : d_up(interpolation / std::gcd(interpolation, decimation)),
      d_down(decimation / std::gcd(interpolation, decimation)),
      d_landing(rule),
      d_input(std::move(input))
{
}

int64_t resampled_tags::lookahead(double start_samples) const
{
    const double period = static_cast<double>(d_down) / static_cast<double>(d_up);
    const bool lands_late = d_down == 1; // a tag's place is then a whole output
    return lands_late ? 0
                      : std::lround(std::max(
                            std::ceil(std::max(period, 1.0) - start_samples), 0.0));
}

void resampled_tags::restart(bool rate_is_misstated)
{
    d_lead = 0;
    d_outputs = 0;
    d_held.clear();
    d_input.restart(rate_is_misstated);
    d_send_rate = rate_hz().has_value();
    d_send_center = d_input.knows_center();
}

void resampled_tags::set_samp_rate(double samp_rate)
{
    d_send_rate |= follow_first_tags(d_held, keys::rx_rate, d_input);
    const auto earlier = rate_hz();
    d_input.state_rate(samp_rate);
    d_send_rate |= rate_hz() != earlier;
}

void resampled_tags::set_center_freq(double center_hz)
{
    d_send_center |= follow_first_tags(d_held, keys::rx_freq, d_input);
    const double earlier = d_input.now().center_hz;
    d_input.state_center(center_hz);
    d_send_center |= d_input.now().center_hz != earlier;
}

void resampled_tags::add(const tag_t& tag, int64_t samples_ahead, unsigned declared_delay)
{
    const int64_t time = samples_ahead * d_up - d_lead;
    // An output that was made of any spoiled sample is still spoiled.
    const bool ends_spoiling = tag.key == keys::spoiled && pmt::is_false(tag.value);
    const int64_t rounding = d_landing == landing::nearest ? d_down / 2
                             : ends_spoiling               ? d_down - 1
                                                           : 0;
    const int64_t ahead = std::max<int64_t>((time + rounding) / d_down, 0);
    const double later =
        static_cast<double>(ahead * d_down - time) / static_cast<double>(d_up);
    d_held.push_back({ tag, d_outputs + ahead, later + declared_delay });
}

void resampled_tags::end_after(int n_in)
{
    const int64_t n_out = (n_in * d_up - d_lead + d_down - 1) / d_down;
    if (n_out <= 0)
        return;
    const uint64_t last = d_outputs + n_out - 1;
    const auto is_dropped = [last](const held& one) {
        return one.output > last &&
               (stream_tuning::describes_tuning(one.tag) || one.tag.key == keys::rx_time);
    };
    d_held.erase(std::remove_if(d_held.begin(), d_held.end(), is_dropped), d_held.end());
    for (held& one : d_held)
        one.output = std::min(one.output, last);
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
        at->tag = d_input.follow(at->tag);
        if (is_retune(at->tag))
            (at->tag.key == keys::rx_rate ? d_send_rate : d_send_center) = false;
    }
}

void resampled_tags::announce(std::vector<tag_t>& due)
{
    const auto send = [&](const pmt::pmt_t& key, const pmt::pmt_t& value) {
        due.push_back(make_tag(key, value));
    };
    note_retunes(d_outputs);
    if (std::exchange(d_send_rate, false))
        send(keys::rx_rate, output_rate(*rate_hz()));
    if (!std::exchange(d_send_center, false))
        return;
    send(keys::rx_freq, pmt::from_double(d_input.now().center_hz));
    if (const pmt::pmt_t freqs = d_input.channel_freqs())
        send(keys::channel_freqs_hz, freqs);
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
        d_missed_rate |=
            tag.key == keys::rx_time && !rate_hz() && later_samples != delay_samples;
        tag.offset = output - d_outputs;
        due.push_back(tag);
    }
    d_lead += n_out * d_down - n_in * d_up;
    d_outputs += n_out;
    return due;
}

} // namespace gr::gpudsp

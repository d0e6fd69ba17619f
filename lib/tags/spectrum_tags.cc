#include "tags/spectrum_tags.h"

#include "runtime/commands.h"

namespace gr::gpudsp {

namespace {

bool is_ours(const pmt::pmt_t& key)
{
    return key == keys::averages || key == keys::bin_width_hz || key == keys::rx_freq ||
           key == keys::rx_rate;
}

} // namespace

void spectrum_tags::restart(bool resumed, const upstream& input)
{
    d_time_tolerance = input.time_tolerance();
    if (!resumed) {
        d_input.restart(input.rate_is_misstated);
        d_untimed_gaps = {};
    }
    d_is_spoiled = false;
    d_times.clear();
    d_rates_before.clear();
    d_faults.clear();
    d_untimed_gaps.renumber();
    d_others.clear();
}

bool spectrum_tags::set_samp_rate(double rate_hz, uint64_t sample)
{
    const auto earlier = band().rate_hz;
    if (earlier != rate_hz)
        mark_time(sample);
    d_input.state_rate(rate_hz);
    return band().rate_hz != earlier;
}

bool spectrum_tags::set_center_freq(double center_hz)
{
    const double earlier = band().center_hz;
    d_input.state_center(center_hz);
    return band().center_hz != earlier;
}

bool spectrum_tags::retunes(const tag_t& tag) const
{
    return tag.key == keys::spoiled ? pmt::is_true(tag.value) != d_is_spoiled
                                    : d_input.is_retuned_by(tag);
}

// From the latest time before it, or else back from the first. Null if that is not known.
pmt::pmt_t spectrum_tags::time_of(uint64_t sample) const
{
    if (d_times.empty() || !band().rate_hz)
        return nullptr;
    const auto after = d_times.upper_bound(sample);
    const auto& [at, time] = after == d_times.begin() ? *after : *std::prev(after);
    const auto change = d_rates_before.upper_bound(sample);
    return later(time,
                 static_cast<double>(static_cast<int64_t>(sample - at)) /
                     (change == d_rates_before.end() ? *band().rate_hz : change->second));
}

// Before the rate changes, since later times count from here.
void spectrum_tags::mark_time(uint64_t sample)
{
    if (const pmt::pmt_t time = time_of(sample))
        d_times.emplace(sample, time);
    if (const auto rate_hz = band().rate_hz)
        d_rates_before.emplace(sample, *rate_hz);
}

bool spectrum_tags::add(const tag_t& tag)
{
    bool is_gap = d_untimed_gaps.shown_by(tag);
    const bool is_retuned = retunes(tag);
    if (stream_tuning::describes_tuning(tag)) {
        if (is_retuned && tag.key == keys::rx_rate)
            mark_time(tag.offset);
        d_input.follow(tag);
    } else if (tag.key == keys::rx_time && is_time(tag.value)) {
        const pmt::pmt_t expected = time_of(tag.offset);
        is_gap = expected && tag.offset > 0 &&
                 std::abs(seconds_between(expected, tag.value)) * *band().rate_hz >
                     d_time_tolerance;
        d_times[tag.offset] = tag.value;
    } else if (tag.key == keys::spoiled) {
        d_is_spoiled = pmt::is_true(tag.value);
    } else if (tag.key == keys::flagged) {
        if (pmt::is_true(tag.value))
            d_faults[tag.offset] = tag.offset;
        return pmt::is_true(tag.value);
    } else if (!is_ours(tag.key)) {
        d_others.emplace(tag.offset, tag);
    }
    if ((is_gap || is_retuned) && tag.offset > 0)
        d_faults.emplace(tag.offset - 1, tag.offset);
    return is_gap;
}

std::vector<tag_t> spectrum_tags::take_others(uint64_t end)
{
    std::vector<tag_t> tags;
    while (!d_others.empty() && d_others.begin()->first < end)
        tags.push_back(d_others.extract(d_others.begin()).mapped());
    return tags;
}

std::vector<tag_t> spectrum_tags::describe(const average& a)
{
    std::vector<tag_t> tags;
    const auto send = [&](const pmt::pmt_t& key, const pmt::pmt_t& value) {
        if (value)
            tags.push_back(make_tag(key, value));
    };
    const tuning now = band();
    send(keys::averages, pmt::from_long(static_cast<long>(a.segments)));
    send(keys::rx_freq, pmt::from_double(now.center_hz));
    send(keys::channel_freqs_hz, d_input.channel_freqs());
    // A later tag may have been read already, but only by the luck of a call's length.
    if (!d_times.empty() && d_times.begin()->first < a.end)
        send(keys::rx_time, time_of(a.first));
    if (now.rate_hz) {
        send(keys::rx_rate, pmt::from_double(*now.rate_hz / a.samples_apart));
        send(keys::bin_width_hz, pmt::from_double(*now.rate_hz / a.nfft));
    }
    // With no rate a time cannot be moved, so it passes as it is.
    while (!now.rate_hz && !d_times.empty() && d_times.begin()->first < a.end)
        send(keys::rx_time, d_times.extract(d_times.begin()).mapped());
    d_faults.erase(d_faults.begin(), d_faults.lower_bound(a.first));
    if (a.is_flagged || d_is_spoiled ||
        (!d_faults.empty() && d_faults.begin()->second < a.end))
        send(keys::flagged, pmt::PMT_T);

    d_rates_before.erase(d_rates_before.begin(), d_rates_before.upper_bound(a.first));
    while (d_times.size() > 1 && std::next(d_times.begin())->first <= a.first)
        d_times.erase(d_times.begin());
    for (const tag_t& tag : take_others(std::max(a.end, a.next_sample)))
        tags.push_back(tag);
    return tags;
}

} // namespace gr::gpudsp

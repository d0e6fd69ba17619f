#include "tags/retimed_tags.h"

#include "runtime/commands.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

bool is_rate(const tag_t& tag) { return tag.key == keys::rx_rate && is_retune(tag); }

} // namespace

retimed_tags::retimed_tags(stream_tuning input)
    : d_input(1, 1, resampled_tags::landing::own_group, std::move(input))
{
}

void retimed_tags::restart(bool rate_is_misstated)
{
    d_input.restart(rate_is_misstated);
    d_held.clear();
    d_samples = 0;
    d_input_rate_hz.reset();
}

std::vector<retimed_tags::landed>
retimed_tags::land(const gpudsp_arb_resampler* r, int n_out, bool ends)
{
    const uint64_t count = n_out;
    std::vector<landed> all;
    for (; count > 0 && !d_held.empty(); d_held.pop_front()) {
        landed one{ d_held.front(), 0.0 };
        one.tag.offset = gpudsp_internal_arb_resampler_nearest(
            r, static_cast<int64_t>(one.tag.offset - d_samples), &one.later_samples);
        one.later_samples -= gpudsp_arb_resampler_delay_samples(r);
        if (one.tag.offset >= count) {
            if (!ends)
                break;
            if (stream_tuning::describes_tuning(one.tag) || one.tag.key == keys::rx_time)
                continue;
            one.tag.offset = count - 1;
        }
        all.push_back(one);
    }
    return all;
}

// The tags of one output, after an rx_rate of our own if the resampler's rate changes
// there. A radio sends rx_time before the rx_rate that it goes with.
void retimed_tags::make_true(const gpudsp_arb_resampler* r,
                             uint64_t output,
                             std::vector<landed>::iterator first,
                             std::vector<landed>::iterator end,
                             std::vector<tag_t>& due)
{
    const double rate = gpudsp_internal_arb_resampler_rate_at(r, output);
    bool is_untold = std::exchange(d_rate, rate) != rate;
    for (auto at = first; at != end; ++at)
        if (is_rate(at->tag)) {
            d_input_rate_hz = as_number(at->tag.value);
            at->tag.value = pmt::from_double(*d_input_rate_hz * rate);
            is_untold = false;
        }
    if (is_untold && d_input_rate_hz)
        due.push_back(
            make_tag(keys::rx_rate, pmt::from_double(*d_input_rate_hz * rate), output));
    for (auto at = first; at != end; ++at) {
        if (at->tag.key == keys::rx_time && d_input_rate_hz)
            at->tag.value = later(at->tag.value, at->later_samples / *d_input_rate_hz);
        d_missed_rate |=
            at->tag.key == keys::rx_time && !d_input_rate_hz && at->later_samples != 0.0;
        due.push_back(at->tag);
    }
}

std::vector<tag_t>
retimed_tags::advance(const gpudsp_arb_resampler* r, int n_in, int n_out, bool ends)
{
    for (tag_t tag : d_input.advance(n_in, n_in, 0.0)) {
        tag.offset += d_samples;
        d_held.push_back(tag);
    }
    std::vector<landed> all = land(r, n_out, ends);
    d_samples += n_in;

    // It visits output 0, the one where the rate changes, and each that has a tag.
    const uint64_t change = gpudsp_internal_arb_resampler_change_at(r), count = n_out;
    std::vector<tag_t> due;
    auto first = all.begin();
    for (uint64_t output = 0; output < count;) {
        const auto end = std::find_if(first, all.end(), [output](const landed& one) {
            return one.tag.offset != output;
        });
        make_true(r, output, first, end, due);
        first = end;
        output = std::min(first == all.end() ? count : first->tag.offset,
                          change > output ? change : count);
    }
    return due;
}

} // namespace gr::gpudsp

// What becomes of a correlator_block's integrations: their tags, and their way out.
#include "blocks/correlator/correlator_block.h"

#include <algorithm>

namespace gr::gpudsp {

int correlator_block::most_held() const
{
    constexpr int bytes = 64 << 20, items = 1 << 15;
    const auto item_bytes = static_cast<int>(output_signature()->sizeof_stream_item(0));
    return std::clamp(bytes / item_bytes, 2, items);
}

void correlator_block::tag_change(integration& made,
                                  const pmt::pmt_t& key,
                                  const pmt::pmt_t& value)
{
    if (pmt::equal(pmt::dict_ref(d_sent, key, pmt::PMT_NIL), value))
        return;
    d_sent = pmt::dict_add(d_sent, key, value);
    made.tags.push_back(make_tag(key, value));
}

// Gives it the inputs' tags up to its end, or the stream's if it is the last. Those that
// flag go no further than that.
void correlator_block::pass_tags(integration& made, int64_t first_time, int64_t end_time)
{
    for (int i = 0; i < ninputs(); i++) {
        input& own = d_inputs[i];
        const auto at = place(i);
        const auto time_of_tag = [&](const tag_t& tag) {
            return static_cast<int64_t>(tag.offset) - at.item + at.time;
        };
        for (auto& tags = own.ahead.others;
             !tags.empty() &&
             (time_of_tag(tags.front()) < end_time || tags.front().offset < d_length);
             tags.pop_front()) {
            const tag_t& tag = tags.front();
            if (tag.key == keys::spoiled) {
                made.is_flagged |= own.is_spoiled && time_of_tag(tag) > first_time;
                own.is_spoiled = pmt::is_true(tag.value);
            } else if (tag.key == keys::flagged) {
                made.is_flagged |= pmt::is_true(tag.value);
            } else {
                made.tags.push_back(tag);
            }
        }
        made.is_flagged |= own.is_spoiled;
    }
}

integration correlator_block::summarize(const gpudsp_internal_integration& made,
                                        bool is_spoiled)
{
    integration one{ {}, {}, made.frames, is_spoiled || made.flagged };
    const auto add = [&](const pmt::pmt_t& key, const pmt::pmt_t& value) {
        if (value)
            one.tags.push_back(make_tag(key, value));
    };
    const tuning now = band();
    const int64_t items = made.frames * d_hop;
    add(keys::averages, pmt::from_long(made.frames));
    add(keys::rx_freq, pmt::from_double(now.center_hz));
    if (now.rate_hz) {
        // A frame stands for the hop whose middle is that of its window.
        const double lag =
            gpudsp_xcorr_delay_samples(correlator()) - static_cast<double>(d_hop - 1) / 2;
        add(keys::rx_time, time_of(static_cast<double>(made.first) - lag));
        add(keys::rx_rate,
            pmt::from_double(*now.rate_hz / static_cast<double>(integration_items())));
        add(keys::integration_s,
            pmt::from_double(static_cast<double>(items) / *now.rate_hz));
    }
    describe(one);
    pass_tags(one, made.first, made.first + items);
    return one;
}

template <class Value>
std::vector<Value> correlator_block::download(const void* from, size_t count)
{
    std::vector<Value> values(count);
    core::check(
        gpudsp_queue_download(queue().get(), values.data(), from, count * sizeof(Value)));
    core::check(gpudsp_queue_wait(queue().get()));
    return values;
}

template <class Value>
void correlator_block::upload(void* to, const std::vector<Value>& values)
{
    core::check(gpudsp_queue_upload(
        queue().get(), to, values.data(), values.size() * sizeof(Value)));
    core::check(gpudsp_queue_wait(queue().get()));
}

void correlator_block::hold(std::vector<integration> made, const void* values)
{
    if (made.empty())
        return;
    const size_t count = output_signature()->sizeof_stream_item(0) /
                         gpudsp_internal_sample_bytes(d_output_type);
    const std::vector<gr_complexd> fetched =
        d_output_type == GPUDSP_CF64 ? download<gr_complexd>(values, made.size() * count)
                                     : core::converted<gr_complexd>(download<gr_complex>(
                                           values, made.size() * count));
    const int64_t first = d_held.end();
    auto from = fetched.begin();
    for (integration& one : made) {
        one.values.assign(from, from + static_cast<long>(count));
        from += static_cast<long>(count);
        d_held.push(std::move(one));
    }
    if (inspects())
        inspect(first);
    else
        d_held.release_before(d_held.end());
}

int correlator_block::send_released(int room)
{
    const auto n = static_cast<int>(std::min<int64_t>(d_held.released(), room));
    std::vector<gr_complexd> values;
    for (int i = 0; i < n; i++) {
        const integration made = d_held.pop();
        values.insert(values.end(), made.values.begin(), made.values.end());
        send_tags(i, made);
    }
    if (d_output_type == GPUDSP_CF64)
        upload(write(0, n), values);
    else
        upload(write(0, n), core::converted<gr_complex>(values));
    return n;
}

void correlator_block::send_tags(int index, const integration& made)
{
    const uint64_t offset = nitems_written(0) + index;
    for (const tag_t& tag : made.tags)
        add_item_tag(0, offset, tag.key, tag.value, tag.srcid);
    if (made.is_flagged)
        add_item_tag(0, offset, keys::flagged, pmt::PMT_T);
}

} // namespace gr::gpudsp

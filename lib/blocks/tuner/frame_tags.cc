#include "blocks/tuner/frame_tags.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

bool ends_spoiling(const tag_t& tag)
{
    return tag.key == keys::spoiled && pmt::is_false(tag.value);
}

} // namespace

void frame_tags::restart(bool resumed)
{
    d_labels.restart();
    d_is_untold = true;
    if (resumed)
        return;
    d_held.clear();
    d_spoiled_until = 0;
    d_input_is_spoiled = false;
}

// However short a spoiled run is, a frame shows it.
void frame_tags::add(uint64_t frame, const tag_t& tag)
{
    if (tag.key == keys::spoiled) {
        frame = std::max(frame, d_spoiled_until);
        d_spoiled_until = frame + !ends_spoiling(tag);
    }
    d_held.emplace(frame, tag);
}

void frame_tags::add(uint64_t frame, const channel_tuning& tuning)
{
    d_held.emplace(frame, tuning);
}

void frame_tags::end_after(uint64_t frames)
{
    for (auto late = d_held.lower_bound(frames); frames > 0 && late != d_held.end();
         late = d_held.erase(late)) {
        const tag_t* tag = std::get_if<tag_t>(&late->second);
        if (tag && !is_retune(*tag) && tag->key != keys::rx_time && !ends_spoiling(*tag))
            d_held.emplace(frames - 1, *tag);
    }
}

void frame_tags::send(uint64_t first, int n)
{
    const uint64_t end = first + n;
    for (uint64_t frame = first; frame < end;
         frame = d_held.empty() ? end : d_held.begin()->first) {
        const uint64_t item = d_block.host().nitems_written(0) + frame - first;
        std::vector<tag_t> others;
        while (!d_held.empty() && d_held.begin()->first <= frame) {
            auto entry = std::move(d_held.extract(d_held.begin()).mapped());
            const tag_t* tag = std::get_if<tag_t>(&entry);
            if (!tag) {
                d_tuning = std::get<channel_tuning>(std::move(entry));
            } else if (is_retune(*tag)) {
                d_labels.repeat(tag->key);
            } else if (tag->key == keys::spoiled) {
                d_input_is_spoiled = !ends_spoiling(*tag);
            } else {
                others.push_back(*tag);
                continue;
            }
            d_is_untold = true;
        }
        if (std::exchange(d_is_untold, false)) {
            channel_tuning now = d_tuning;
            now.is_spoiled |= d_input_is_spoiled;
            d_labels.send(now, item);
        }
        for (tag_t& tag : others) {
            tag.offset = item;
            for (int port = 0; port < d_block.n_outputs(); port++)
                d_block.send_tag(port, tag);
        }
    }
}

} // namespace gr::gpudsp

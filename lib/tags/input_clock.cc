#include "tags/input_clock.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

input_clock::input_clock(const block_runner& block)
    : d_block(block),
      d_tuning({ block.options().samp_rate, block.options().center_freq }, nullptr)
{
}

void input_clock::restart(bool resumed)
{
    renumber(std::exchange(d_item, 0));
    if (resumed)
        return;
    static_cast<stream_clock&>(*this) = {};
    d_tuning.restart(d_block.before(0).rate_is_misstated);
}

int input_clock::follow(int n)
{
    const int steady = read_tags(n);
    set_rate(d_item, band().rate_hz);
    return steady;
}

// In growing steps, or each tag that ends a call would have all the later ones read.
int input_clock::read_tags(int n)
{
    for (int64_t from = 0, step = 256; from < n; from += step, step *= 2) {
        for (const tag_t& tag : d_block.input_tags(
                 0, d_item + from, d_item + std::min<int64_t>(from + step, n))) {
            const bool is_rate = tag.key == keys::rx_rate && is_retune(tag);
            if (!is_rate && !(tag.key == keys::rx_time && is_time(tag.value)))
                continue;
            if (static_cast<int64_t>(tag.offset) > d_item)
                return static_cast<int>(tag.offset - d_item);
            if (is_rate)
                d_tuning.follow(tag);
            else
                stamp(d_item, tag.value);
        }
    }
    return n;
}

} // namespace gr::gpudsp

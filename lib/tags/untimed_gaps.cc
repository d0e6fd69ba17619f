#include "tags/untimed_gaps.h"

#include "runtime/commands.h"

#include <utility>

namespace gr::gpudsp {

bool untimed_gaps::shown_by(const tag_t& tag)
{
    if (tag.key == keys::flagged)
        return tag.offset > 0 && tag.value == pmt::mp("gap");
    // A time tells of gaps itself, and every average of ours repeats its tuning.
    d_repeats_are_normal |= tag.key == keys::rx_time || tag.key == keys::averages;
    if (d_repeats_are_normal || !is_retune(tag))
        return false;
    latest& own = tag.key == keys::rx_rate ? d_rate : d_center;
    const auto value = as_number(tag.value);
    own.repeated_at = std::exchange(own.value, value) == value ? tag.offset : 0;
    return tag.offset > 0 && d_rate.repeated_at == tag.offset &&
           d_center.repeated_at == tag.offset;
}

} // namespace gr::gpudsp

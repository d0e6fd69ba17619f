#include "tags/tuning.h"

#include "runtime/commands.h"

#include <algorithm>

namespace gr::gpudsp {

bool is_retune(const tag_t& tag)
{
    const auto value = as_number(tag.value);
    return value && std::isfinite(*value) &&
           (tag.key == keys::rx_freq || (tag.key == keys::rx_rate && *value > 0.0));
}

bool is_time(const pmt::pmt_t& value)
{
    if (!pmt::is_tuple(value) || pmt::length(value) != 2)
        return false;
    const auto whole = as_number(pmt::tuple_ref(value, 0)),
               fraction = as_number(pmt::tuple_ref(value, 1));
    return whole && fraction && std::isfinite(*whole + *fraction);
}

bool is_utc(const pmt::pmt_t& time)
{
    constexpr double year_2001 = 1e9;
    return to_number(pmt::tuple_ref(time, 0)) >= year_2001;
}

double seconds_between(const pmt::pmt_t& from, const pmt::pmt_t& to)
{
    const auto change = [&](size_t part) {
        return to_number(pmt::tuple_ref(to, part)) -
               to_number(pmt::tuple_ref(from, part));
    };
    return change(0) + change(1);
}

pmt::pmt_t later(const pmt::pmt_t& time, double by_s)
{
    if (!is_time(time))
        return time;
    const double whole = to_number(pmt::tuple_ref(time, 0)),
                 fraction = to_number(pmt::tuple_ref(time, 1));
    // Seconds are unsigned, so a time before 0 is told by a negative fraction.
    const double carry = std::max(std::floor(fraction + by_s), -whole);
    return pmt::make_tuple(pmt::from_uint64(static_cast<uint64_t>(whole + carry)),
                           pmt::from_double(fraction + by_s - carry));
}

} // namespace gr::gpudsp

#include "tags/stream_clock.h"

#include "runtime/commands.h"

namespace gr::gpudsp {

void stream_clock::set_rate(int64_t item, std::optional<double> rate_hz)
{
    if (d_rate_hz) {
        d_time = time_of(static_cast<double>(item));
        d_elapsed_s = elapsed_s(static_cast<double>(item));
        d_item = item;
    }
    d_rate_hz = rate_hz;
}

void stream_clock::stamp(int64_t item, const pmt::pmt_t& time)
{
    const pmt::pmt_t expected = time_of(static_cast<double>(item));
    const double jump_s = expected ? seconds_between(expected, time) : 0.0;
    d_elapsed_s = elapsed_s(static_cast<double>(item)) +
                  (jump_s > 0.0 && jump_s < longest_gap_s ? jump_s : 0.0);
    d_item = item;
    d_time = time;
    d_has_lapsed &= !gpudsp::is_utc(time);
}

double stream_clock::elapsed_s(double item) const
{
    return d_elapsed_s +
           (d_rate_hz ? (item - static_cast<double>(d_item)) / *d_rate_hz : 0.0);
}

pmt::pmt_t stream_clock::time_of(double item) const
{
    return d_time && d_rate_hz ? later(d_time, elapsed_s(item) - d_elapsed_s) : nullptr;
}

double stream_clock::seconds_after(double unix_s, double item) const
{
    const pmt::pmt_t time = time_of(item);
    return to_number(pmt::tuple_ref(time, 0)) - unix_s +
           to_number(pmt::tuple_ref(time, 1));
}

void stream_clock::renumber(int64_t item) { d_item -= item; }

} // namespace gr::gpudsp

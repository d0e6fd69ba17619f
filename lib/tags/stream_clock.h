#pragma once

#include "tags/tuning.h"

namespace gr::gpudsp {

// A time tag that jumps ahead by less than this tells of lost samples. Any other jump is
// a clock that was set.
constexpr double longest_gap_s = 3600.0;

// The time of a stream's items, from its rate and its latest time tag.
class stream_clock
{
public:
    // From this item on.
    void set_rate(int64_t item, std::optional<double> rate_hz);
    void stamp(int64_t item, const pmt::pmt_t& time);
    // Time of unknown length has been lost, which only a date makes good.
    void lapse() { d_has_lapsed = true; }
    bool has_lapsed() const { return d_has_lapsed; }

    // Since item 0, gaps included. With no rate, time stands still.
    double elapsed_s(double item) const;
    // Null without a rate and a tag.
    pmt::pmt_t time_of(double item) const;
    bool is_utc() const { return d_time && d_rate_hz && gpudsp::is_utc(d_time); }
    // Needs UTC.
    double seconds_after(double unix_s, double item) const;

    // The stream goes on, but its items' numbers are less by so much.
    void renumber(int64_t item);

private:
    std::optional<double> d_rate_hz;
    int64_t d_item = 0;
    double d_elapsed_s = 0.0;
    pmt::pmt_t d_time;
    bool d_has_lapsed = false;
};

} // namespace gr::gpudsp

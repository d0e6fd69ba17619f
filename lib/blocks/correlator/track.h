#pragma once

#include <pmt/pmt.h>

#include <functional>
#include <vector>

namespace gr::gpudsp {

// A tracker's timetable: values and their rates at even steps, joined by cubics.
class track
{
public:
    // For so long, a value may be taken to move in a straight line. On a baseline of
    // 10 km at 10 GHz, the error in phase is then 0.02 degrees.
    static constexpr double straight_s = 0.25;

    track(const pmt::pmt_t& message, size_t columns);

    double start_time() const { return d_start_time; }

    // Whether start_time is known to be that of the stream's first sample.
    bool is_dated() const { return d_is_dated; }
    // A dictionary that names the source in the sky, or else true.
    const pmt::pmt_t& source() const { return d_source; }

    // Seconds count from start_time.
    bool covers(double seconds) const;
    // Becomes the timetable around that Unix time, if the tracker has said how.
    void renew(double time_s);

    // A recording can outrun any timetable, so a tracker adds a way to get another.
    using renewal = std::function<pmt::pmt_t(double time_s)>;
    static pmt::pmt_t with_renewal(const pmt::pmt_t& message, renewal renew);

    struct motion {
        double value = 0.0, rate = 0.0;
    };
    // Beyond its ends, nothing moves.
    motion at(double seconds, size_t column) const;

private:
    double steps() const;

    double d_start_time, d_first_s, d_step_s;
    size_t d_columns;
    std::vector<double> d_values, d_rates;
    bool d_is_dated;
    pmt::pmt_t d_source, d_renewal;
};

} // namespace gr::gpudsp

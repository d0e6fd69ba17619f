#pragma once

#include <gnuradio/logger.h>
#include <pmt/pmt.h>

#include <vector>

namespace gr::gpudsp {

// A tracker's timetable: values and their rates at even steps, joined by cubics.
class track
{
public:
    // So long a stretch may be taken as straight. On a baseline of 10 km at 10 GHz, the
    // sky's turning then leaves 0.02 degrees.
    static constexpr double straight_s = 0.25;

    track(const pmt::pmt_t& message, size_t columns);

    double start_time() const { return d_start_time; }

    // Seconds count from start_time. It logs the first time that it does not cover.
    bool covers(double seconds, gr::logger& logger);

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
    bool d_has_complained = false;
};

} // namespace gr::gpudsp

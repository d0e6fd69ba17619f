#pragma once

#include "blocks/correlator/track.h"
#include "runtime/scheduler/upstream.h"
#include "tags/stream_clock.h"

namespace gr::gpudsp {

// Follows a tracker: keeps its timetable, and knows where in it the stream is.
//
// A stream is dated by UTC in its tags, or else by the tracker's start_time. Without
// either, or after a gap of unknown length, it can only be dated by the computer's clock,
// which is true of a live stream alone. So that date is trusted only while the samples
// keep the clock's pace.
class tracking
{
public:
    tracking(size_t columns, gr::logger_ptr logger);

    // Throws, and changes nothing, if the message is no timetable.
    void take(const pmt::pmt_t& message);
    // A timetable lasts through unlock(), but not into another run.
    void restart(bool resumed, const upstream& input);
    bool is_on() const { return d_track.has_value(); }

    // Before the stream goes on from `item`. `newest` is the last that has come. Returns
    // false if what follows will be steered for the wrong moment.
    bool follow(const stream_clock& clock, double item, double newest);
    // False while it is still open whether the stream is live.
    bool is_dated() const { return d_is_dated; }

    // These three need a timetable.
    track::motion at(const stream_clock& clock, double item, size_t column) const;
    pmt::pmt_t utc_of(const stream_clock& clock, double item) const;
    const pmt::pmt_t& source() const { return d_track->source(); }

private:
    double seconds_into(const stream_clock& clock, double item) const;
    bool knows_date(const stream_clock& clock) const;
    bool date_by_pace(double newest_s);

    const size_t d_columns;
    const gr::logger_ptr d_logger;
    std::optional<track> d_track;
    bool d_is_throttled = false, d_is_dated = true;
    bool d_has_told_of_cover = false, d_has_told_of_date = false;

    // By the computer's clock, in Unix time: the stream's first sample, and the moment
    // since which that has held.
    std::optional<double> d_first_sample_s;
    double d_steady_since_s = 0.0;
    double d_run_began_s = 0.0;
};

} // namespace gr::gpudsp

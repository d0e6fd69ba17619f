#include "blocks/correlator/tracking.h"

#include <chrono>
#include <utility>

namespace gr::gpudsp {

namespace {

// A radio's buffers hold up to this much, so its samples come this unevenly.
constexpr double jitter_s = 0.5;
// Nothing else stays within that for so long, unless it is nearly as slow as a radio.
constexpr double proof_s = 2.0;
// A live stream's start_time is no further than this from the start of its run.
constexpr double start_s = 60.0;

double unix_now_s()
{
    return std::chrono::duration<double>(
               std::chrono::system_clock::now().time_since_epoch())
        .count();
}

} // namespace

tracking::tracking(size_t columns, gr::logger_ptr logger)
    : d_columns(columns), d_logger(std::move(logger))
{
}

void tracking::take(const pmt::pmt_t& message) { d_track = track(message, d_columns); }

void tracking::restart(bool resumed, const upstream& input)
{
    d_is_throttled = input.is_throttled;
    if (resumed)
        return;
    d_track.reset();
    d_first_sample_s.reset();
    d_is_dated = true;
    d_has_told_of_cover = d_has_told_of_date = false;
    d_run_began_s = unix_now_s();
}

// Returns false if the stream has lost step with the computer's clock.
bool tracking::date_by_pace(double newest_s)
{
    const double now_s = unix_now_s(), first_s = now_s - newest_s;
    const bool is_first = !d_first_sample_s;
    const bool is_steady = !is_first && std::abs(first_s - *d_first_sample_s) <= jitter_s;
    // A radio's samples are no older than the run, and a recording soon outruns that.
    const bool is_of_now =
        !d_track->is_dated() || std::abs(d_track->start_time() - d_run_began_s) < start_s;
    const bool can_be_live =
        !d_is_throttled && is_of_now && first_s >= d_run_began_s - jitter_s;
    if (!is_steady)
        d_steady_since_s = now_s;
    if (is_first || (!is_steady && can_be_live))
        d_first_sample_s = std::max(first_s, d_run_began_s - jitter_s);
    d_is_dated = can_be_live && now_s - d_steady_since_s >= proof_s;
    if (!can_be_live && !std::exchange(d_has_told_of_date, true))
        d_logger->warn(d_track->is_dated()
                           ? "the stream has lost an unknown time, so all is flagged"
                           : "the stream is not live and has no date, so all is flagged; "
                             "give the tracker start_time");
    return can_be_live && (is_first || is_steady);
}

bool tracking::knows_date(const stream_clock& clock) const
{
    return (d_track->is_dated() || clock.is_utc()) && !clock.has_lapsed();
}

bool tracking::follow(const stream_clock& clock, double item, double newest)
{
    if (!d_track)
        return true;
    const bool has_date = knows_date(clock);
    d_is_dated |= has_date;
    const bool keeps_pace = has_date || date_by_pace(clock.elapsed_s(newest));
    if (!d_track->covers(seconds_into(clock, item)))
        d_track->renew(d_track->start_time() + seconds_into(clock, item));
    const double seconds = seconds_into(clock, item);
    if (d_track->covers(seconds))
        return keeps_pace;
    if (!std::exchange(d_has_told_of_cover, true))
        d_logger->warn("the stream is {:.0f} s from the timetable's start_time, which is "
                       "outside it, so all is flagged; send one that covers it",
                       seconds);
    return false;
}

double tracking::seconds_into(const stream_clock& clock, double item) const
{
    const bool is_by_pace = !knows_date(clock) && d_first_sample_s;
    if (clock.is_utc() && !is_by_pace)
        return clock.seconds_after(d_track->start_time(), item);
    return clock.elapsed_s(item) +
           (is_by_pace ? *d_first_sample_s - d_track->start_time() : 0.0);
}

track::motion tracking::at(const stream_clock& clock, double item, size_t column) const
{
    return d_track->at(seconds_into(clock, item), column);
}

pmt::pmt_t tracking::utc_of(const stream_clock& clock, double item) const
{
    const double whole = std::floor(d_track->start_time());
    return later(pmt::make_tuple(pmt::from_double(whole),
                                 pmt::from_double(d_track->start_time() - whole)),
                 seconds_into(clock, item));
}

} // namespace gr::gpudsp

#include "blocks/tuner/doppler_follower.h"

#include "runtime/commands.h"

#include <utility>

namespace gr::gpudsp {

namespace {

// A Unix time in a double is good to a quarter of this.
constexpr double same_time_s = 1e-6;

bool is_date(double time_s) { return is_utc(pmt::make_tuple(pmt::from_double(time_s))); }

void give(gpudsp_tuner* core,
          const std::vector<double>& times_s,
          const std::vector<double>& offsets_hz)
{
    core::check(gpudsp_tuner_set_doppler(
        core,
        times_s.data(),
        times_s.size(),
        offsets_hz.data(),
        times_s.empty() ? 0 : offsets_hz.size() / times_s.size()));
}

} // namespace

doppler_table to_doppler_table(const pmt::pmt_t& rows)
{
    if (pmt::is_null(rows) || (pmt::is_uniform_vector(rows) && pmt::length(rows) == 0))
        return {};
    if (!pmt::is_vector(rows) && !pmt::is_tuple(rows))
        refuse("{:.60} is no table; use a list of rows", pmt::write_string(rows));
    doppler_table table(pmt::length(rows));
    for (size_t i = 0; i < table.size(); i++)
        table[i] = to_numbers(pmt::is_tuple(rows) ? pmt::tuple_ref(rows, i)
                                                  : pmt::vector_ref(rows, i));
    return table;
}

doppler_follower::doppler_follower(std::optional<double> start_time,
                                   gr::logger_ptr logger)
    : d_start_time(start_time), d_logger(std::move(logger))
{
    if (start_time && !std::isfinite(*start_time))
        refuse("tuner: start_time is {}; use a finite time in seconds", *start_time);
}

void doppler_follower::set_table(const doppler_table& rows, const place& now)
{
    std::vector<double> times_s, offsets_hz;
    for (const std::vector<double>& row : rows) {
        if (row.size() < 2 || row.size() != rows[0].size())
            refuse("tuner: row {} of doppler has {} values; give each row a time, and "
                   "then an offset for all tuners or for each",
                   times_s.size(),
                   row.size());
        times_s.push_back(row[0]);
        offsets_hz.insert(offsets_hz.end(), row.begin() + 1, row.end());
    }
    give(now.core, times_s, offsets_hz); // to be checked, with the user's own times
    give(now.core, {}, {});
    d_times_s = std::move(times_s);
    d_offsets_hz = std::move(offsets_hz);
    d_shift_s.reset();
    d_told = nullptr;
    if (is_on())
        steer(now, seconds_into_table(now));
}

void doppler_follower::restart()
{
    d_gaps = {};
    d_has_lapsed = false;
    d_told = nullptr;
}

void doppler_follower::start_core(gpudsp_tuner* core)
{
    give(core, {}, {});
    d_core_offset_s = 0.0;
    d_shift_s.reset();
}

// A time tag measures what was lost if there was one before it, or if it is the date.
void doppler_follower::note(const tag_t& tag, const stream_clock& clock)
{
    d_has_lapsed |= d_gaps.shown_by(tag);
    if (tag.key == keys::rx_time && is_time(tag.value) &&
        (clock.time_of(0.0) || (!d_start_time && is_utc(tag.value))))
        d_has_lapsed = false;
}

std::optional<double> doppler_follower::seconds_into_table(const place& now) const
{
    const double first_s = d_times_s.front(), elapsed_s = now.clock.elapsed_s(now.item);
    const bool needs_date = is_date(first_s);
    if (d_times_s.size() == 1) // which is the same at any time
        return 0.0;
    if (d_start_time && is_date(*d_start_time) == needs_date)
        return *d_start_time - first_s + elapsed_s;
    if (!d_start_time && now.clock.time_of(now.item) && now.clock.is_utc() == needs_date)
        return now.clock.seconds_after(first_s, now.item);
    return needs_date ? std::nullopt : std::optional(elapsed_s - first_s);
}

void doppler_follower::steer(const place& now, std::optional<double> into_s)
{
    if (!into_s)
        return;
    const double core_s = now.elapsed_s + d_core_offset_s;
    if (!d_shift_s) {
        std::vector<double> times_s = d_times_s;
        for (double& time_s : times_s)
            time_s = (time_s - d_times_s.front()) + (core_s - *into_s);
        give(now.core, times_s, d_offsets_hz);
        d_shift_s = core_s - *into_s;
    } else if (const double true_s = *into_s + *d_shift_s;
               d_times_s.size() > 1 && std::abs(true_s - core_s) > same_time_s) {
        core::check(gpudsp_tuner_set_time_s(now.core, true_s));
        d_core_offset_s = true_s - now.elapsed_s;
    }
}

doppler_follower::verdict doppler_follower::follow(const place& now)
{
    if (!is_on())
        return {};
    const std::optional<double> into_s = seconds_into_table(now);
    steer(now, into_s);
    if (d_times_s.size() == 1)
        return {};

    const double end_s = d_times_s.back() - d_times_s.front() + same_time_s;
    const char* cause = nullptr;
    double lasts_s = INFINITY;
    if (!into_s) {
        cause = "the Doppler table is in Unix time, and the stream has no date; give "
                "start_time";
    } else if (d_has_lapsed) {
        cause = "the stream has lost an unknown time, and so its place in the Doppler "
                "table";
    } else if (*into_s < -same_time_s) {
        cause = "the Doppler table has not begun";
        lasts_s = -same_time_s - *into_s;
    } else if (*into_s > end_s) {
        cause = "the Doppler table has ended";
    } else {
        lasts_s = end_s - *into_s;
    }
    if (std::exchange(d_told, cause) != cause && cause)
        d_logger->warn(
            "the output is marked spoiled: {}{}",
            cause,
            into_s ? fmt::format(" (this is {:.3f} s after its first row)", *into_s)
                   : "");
    return { !cause, lasts_s };
}

} // namespace gr::gpudsp

#include "track.h"

#include "commands.h"
#include "tuning.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

std::vector<double> field(const pmt::pmt_t& message, const char* key)
{
    const pmt::pmt_t name = pmt::mp(key);
    std::vector<double> values;
    if (pmt::is_dict(message))
        values = to_numbers(pmt::dict_ref(message, name, pmt::PMT_NIL));
    if (values.empty() || !std::all_of(values.begin(), values.end(), [](double v) {
            return std::isfinite(v);
        }))
        refuse("the timetable has no finite '{}'; send a tracker's", key);
    return values;
}

} // namespace

track::track(const pmt::pmt_t& message, size_t columns)
    : d_start_time(field(message, "start_time")[0]),
      d_first_s(field(message, "first_s")[0]),
      d_step_s(field(message, "step_s")[0]),
      d_columns(columns),
      d_values(field(message, "values")),
      d_rates(field(message, "rates"))
{
    if (const double given = field(message, "columns")[0];
        given != static_cast<double>(columns))
        refuse(
            "the timetable has {} columns, and this block needs {}; check the tracker's "
            "antennas and input_antennas",
            given,
            columns);
    if (d_step_s <= 0.0 || d_values.size() % columns != 0 ||
        d_values.size() < 2 * columns || d_rates.size() != d_values.size())
        refuse(
            "the timetable has {} values and {} rates, {} s apart; use two whole rows or "
            "more of each, and a positive step",
            d_values.size(),
            d_rates.size(),
            d_step_s);
}

double track::steps() const
{
    const size_t rows = d_values.size() / d_columns;
    return static_cast<double>(rows - 1);
}

bool track::covers(double seconds, gr::logger& logger)
{
    const double last_s = d_first_s + steps() * d_step_s;
    const bool inside = seconds >= d_first_s && seconds <= last_s;
    if (!inside && !d_has_complained)
        logger.error(
            "the stream is at {:.0f} s from the tracker's start_time, but its "
            "timetable runs from {:.0f} to {:.0f} s; set its start_time or duration_s",
            seconds,
            d_first_s,
            last_s);
    d_has_complained |= !inside;
    return inside;
}

track::motion track::at(double seconds, size_t column) const
{
    const double wanted = (seconds - d_first_s) / d_step_s,
                 place = std::clamp(wanted, 0.0, steps());
    const double row = std::min(std::floor(place), steps() - 1), u = place - row;
    const size_t i = static_cast<size_t>(row) * d_columns + column, next = i + d_columns;
    const double change = d_values[next] - d_values[i];
    const double first = d_rates[i] * d_step_s, last = d_rates[next] * d_step_s;
    const double square = 3 * change - 2 * first - last, cube = first + last - 2 * change;
    return { d_values[i] + u * (first + u * (square + u * cube)),
             place == wanted ? (first + u * (2 * square + u * 3 * cube)) / d_step_s
                             : 0.0 };
}

} // namespace gr::gpudsp

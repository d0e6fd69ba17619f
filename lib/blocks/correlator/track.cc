#include "blocks/correlator/track.h"

#include "runtime/commands.h"
#include "tags/tuning.h"

#include <gnuradio/messages/msg_accepter.h>

#include <algorithm>

namespace gr::gpudsp {

namespace {

const pmt::pmt_t renewal_key = pmt::mp("renewal");

// This is the one kind of PMT that holds an object in the same way in every GNU Radio.
struct renewal_holder : messages::msg_accepter {
    explicit renewal_holder(track::renewal given) : renew(std::move(given)) {}
    void post(pmt::pmt_t, pmt::pmt_t) override {}

    track::renewal renew;
};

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
      d_rates(field(message, "rates")),
      d_is_dated(pmt::is_true(pmt::dict_ref(message, pmt::mp("dated"), pmt::PMT_T))),
      d_source(pmt::dict_ref(message, pmt::mp("source"), pmt::PMT_T)),
      d_renewal(pmt::dict_ref(message, renewal_key, pmt::PMT_NIL))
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

bool track::covers(double seconds) const
{
    return seconds >= d_first_s && seconds <= d_first_s + steps() * d_step_s;
}

pmt::pmt_t track::with_renewal(const pmt::pmt_t& message, renewal renew)
{
    return pmt::dict_add(
        message,
        renewal_key,
        pmt::make_msg_accepter(std::make_shared<renewal_holder>(std::move(renew))));
}

void track::renew(double time_s)
{
    if (!pmt::is_msg_accepter(d_renewal))
        return;
    const auto holder =
        std::dynamic_pointer_cast<renewal_holder>(pmt::msg_accepter_ref(d_renewal));
    if (holder)
        *this = track(pmt::dict_add(holder->renew(time_s), renewal_key, d_renewal),
                      d_columns);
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

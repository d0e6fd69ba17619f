#include "blocks/correlator/input_steps.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

// Clocks that count from power-on and are further apart than this may be unrelated.
constexpr double widest_start_items = 1 << 23;

} // namespace

input_steps::input_steps(int ninputs, double sample_items, gr::logger_ptr logger)
    : d_sample_items(sample_items), d_logger(std::move(logger)), d_lanes(ninputs)
{
}

void input_steps::restart(bool resumed, const std::vector<upstream>& inputs)
{
    for (size_t i = 0; i < d_lanes.size(); i++) {
        d_lanes[i] = resumed ? d_lanes[i] : lane{};
        d_lanes[i].before = inputs[i];
    }
    if (resumed)
        return;
    d_clock = {};
    d_first_time = nullptr;
    d_is_dated_late = d_is_doubted = false;
}

// In items. Radios take a new rate one after another, and fall out of step in between. So
// each is held against the clock of one that already has it.
std::optional<double> input_steps::drift_before(int input,
                                                const input_events::event& event) const
{
    const lane& own = d_lanes[input];
    if (!event.rate_since || !own.rate_since || event.is_jump_doubtful)
        return std::nullopt;
    for (const lane& other : d_lanes) {
        if (&other == &own || !other.rate_since ||
            !is_same_rate(other.rate_hz, *event.rate_hz))
            continue;
        const double drift =
            seconds_between(other.rate_since, event.rate_since) * *event.rate_hz -
            static_cast<double>(event.item + own.missing - other.rate_since_time);
        if (std::abs(drift) <= widest_start_items)
            return drift;
    }
    return std::nullopt;
}

// With no clock to say by how much, that leaves the inputs adrift.
bool input_steps::changes_rate_apart(int input, const input_events::event& event) const
{
    const lane& own = d_lanes[input];
    if (!event.rate_hz || own.rate_hz == 0.0 || is_same_rate(own.rate_hz, *event.rate_hz))
        return false;
    return std::any_of(d_lanes.begin(), d_lanes.end(), [&](const lane& other) {
        return is_same_rate(other.rate_hz, *event.rate_hz) &&
               other.old_rate_until != event.item + own.missing;
    });
}

// In items, or nothing if it is not known. An input's first time tag is held against the
// clock of the others.
std::optional<double> input_steps::gap_before(int input,
                                              const input_events::event& event,
                                              std::optional<double> rate_hz)
{
    if (event.is_untimed_gap || changes_rate_apart(input, event))
        return std::nullopt;
    if (!event.time)
        return 0.0;
    if (event.jump_s) {
        const bool is_gap = *event.jump_s > 0.0 && *event.jump_s < longest_gap_s &&
                            !event.is_jump_doubtful;
        return is_gap && rate_hz ? std::optional(*event.jump_s * *rate_hz) : std::nullopt;
    }
    lane& own = d_lanes[input];
    own.is_dated = true;
    if (event.item > 0 && !rate_hz) {
        d_logger->warn("input {} has a new rx_time, but realigning by it needs samp_rate",
                       input);
        return std::nullopt;
    }
    // A radio with a clock dates its first sample, so any later first tag follows a gap.
    if (event.item > 0 && !d_first_time) {
        d_is_dated_late = true;
        d_slips++;
    }
    const auto time = static_cast<double>(event.item + own.missing);
    const pmt::pmt_t expected = !d_first_time ? event.time
                                : rate_hz     ? d_clock.time_of(time)
                                              : d_first_time;
    const double late_s = expected ? seconds_between(expected, event.time) : INFINITY;
    const bool are_dates = expected && is_utc(expected) && is_utc(event.time);
    const double late = late_s * rate_hz.value_or(0.0);
    const bool can_line_up =
        late_s == 0.0 || (rate_hz && (std::abs(late) <= widest_start_items ||
                                      (are_dates && std::abs(late_s) < longest_gap_s)));
    own.is_far_off = !can_line_up;
    d_slips += !can_line_up;
    if (!can_line_up || std::abs(late_s) >= 1.0)
        d_logger->warn("input {} is dated {:.6g} s {} the others, {}",
                       input,
                       std::abs(late_s),
                       late_s > 0.0 ? "after" : "before",
                       can_line_up ? "so only the time that they share is correlated"
                                   : "and cannot be lined up by that");
    return can_line_up ? late : 0.0;
}

// Inputs that lose the same samples stay in step. That is sure if they come from one
// port, if one radio's channels lose them at once, or if their clocks then agree.
void input_steps::forgive_shared_gaps(int64_t time)
{
    const lane& first = d_lanes[0];
    const auto all = [&](auto test) {
        return std::all_of(d_lanes.begin(), d_lanes.end(), [&](const lane& one) {
            return one.gaps == first.gaps && test(one);
        });
    };
    const auto is_of_one_radio = [&](const lane& one) {
        return one.before.source && one.before.source == first.before.source &&
               (one.before.source_port == first.before.source_port ||
                one.gap_times == first.gap_times);
    };
    const auto has_same_clock = [&](const lane& one) {
        return one.gap_times == first.gap_times && one.time_after_gap &&
               first.time_after_gap &&
               std::abs(seconds_between(first.time_after_gap, one.time_after_gap)) < 1e-9;
    };
    const bool clocks_agree = all(has_same_clock);
    if (!clocks_agree && !all(is_of_one_radio))
        return;
    if (clocks_agree)
        d_clock.stamp(time, first.time_after_gap);
    for (lane& one : d_lanes)
        one.gaps = one.gap_times = 0;
}

int64_t input_steps::pass(int input,
                          const input_events::event& event,
                          std::optional<double> rate_hz)
{
    lane& own = d_lanes[input];
    const int64_t before_gap = event.item + own.missing;
    if (input != 0 && event.item == 0 && !d_first_time)
        d_clock.set_rate(0, rate_hz);
    const std::optional<double> drift = drift_before(input, event);
    const std::optional<double> gap = drift ? drift : gap_before(input, event, rate_hz);
    own.excess += gap.value_or(0.0) + (drift ? 0.0 : event.dropped);
    own.lost += event.item > 0 ? gap.value_or(0.0) + (drift ? 0.0 : event.dropped) : 0.0;
    own.part_dropped += event.time ? 0.0 : event.dropped - std::round(event.dropped);
    const int64_t missing = std::llround(own.excess);
    own.excess -= static_cast<double>(missing);
    own.missing += missing;

    const int64_t time = event.item + own.missing;
    if (event.rate_hz) {
        own.rate_hz = *event.rate_hz;
        own.rate_since = event.rate_since;
        own.rate_since_time = time;
        own.old_rate_until = before_gap;
    }
    if (input == 0)
        d_clock.set_rate(drift ? before_gap : time, rate_hz);
    const pmt::pmt_t stamp = drift ? event.rate_since : event.time;
    if (stamp && !event.is_jump_doubtful && (input == 0 || !d_first_time))
        d_clock.stamp(time, stamp);
    d_first_time = d_first_time ? d_first_time : stamp;
    if (!gap && input == 0 && !(stamp && is_utc(stamp)))
        d_clock.lapse();
    if (!gap) {
        own.gaps++;
        own.gap_times += time;
        own.time_after_gap = event.time;
        d_slips++;
        forgive_shared_gaps(time);
    }
    return missing;
}

// A radio's own samples are never a fraction apart, whatever its clock's jitter says.
bool input_steps::is_askew(const lane& one) const
{
    const lane& first = d_lanes[0];
    const double sample_items = std::min(d_sample_items, one.before.sample_items);
    const bool has_fractions = d_sample_items != 1.0 || one.before.sample_items != 1.0;
    const double least = std::min(sample_items / 2, 0.05);
    const double apart =
        (one.excess - one.excess_trusted) - (first.excess - first.excess_trusted);
    return (has_fractions && std::abs(std::remainder(apart, 1.0)) > least) ||
           (one.before.is_mixed && std::abs(one.lost - first.lost) > sample_items / 2);
}

bool input_steps::are_in_step() const
{
    return std::all_of(d_lanes.begin(), d_lanes.end(), [&](const lane& one) {
        return one.gaps == 0 && (one.is_dated || !d_is_dated_late) && !one.is_far_off &&
               !is_askew(one) && !d_is_doubted &&
               std::abs(std::remainder(one.part_dropped - d_lanes[0].part_dropped, 1.0)) <
                   0.01;
    });
}

bool input_steps::are_converted() const
{
    return std::any_of(d_lanes.begin(), d_lanes.end(), [](const lane& one) {
        return one.before.sample_items != 1.0 || one.before.is_mixed;
    });
}

bool input_steps::have_one_source() const
{
    return std::all_of(d_lanes.begin(), d_lanes.end(), [&](const lane& one) {
        return one.before.source && one.before.source == d_lanes[0].before.source;
    });
}

void input_steps::doubt()
{
    d_is_doubted = true;
    d_slips++;
}

void input_steps::trust()
{
    d_is_dated_late = d_is_doubted = false;
    for (lane& one : d_lanes) {
        one.gaps = one.gap_times = 0;
        one.is_far_off = false;
        one.part_dropped = 0.0;
    }
}

void input_steps::trust_exactly()
{
    trust();
    for (lane& one : d_lanes) {
        one.excess_trusted = one.excess;
        one.lost = 0.0;
    }
}

} // namespace gr::gpudsp

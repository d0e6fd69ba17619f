#include "blocks/scanner/squelch.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double shortest_s = 0.03; // anything shorter is a click
// A signal that is lost for no longer has only faded, or been drowned by a click.
constexpr double longest_dropout_s = 0.1;
// Silence for any longer would take a while to write, and hold up a radio.
constexpr double longest_backdating_s = 60.0;
constexpr float level_hysteresis = 0.5f;
constexpr double most_snr_db = 150.0;

// With no carrier, words and dots start and end softly.
double margin_s(const channel_group& group)
{
    return group.mode == "usb" || group.mode == "lsb" || group.mode == "cw" ? 0.1 : 0.0;
}

std::optional<float> power_of(const std::optional<double>& dbfs)
{
    return dbfs ? std::optional(static_cast<float>(std::pow(10.0, *dbfs / 10)))
                : std::nullopt;
}

int64_t frames_in(double time_s, double frame_s)
{
    return std::llround(std::min(time_s / frame_s, 1e15));
}

} // namespace

squelch::squelch(const scanner_config& config,
                 std::vector<channel_bank>& banks,
                 band_survey& survey)
    : d_banks(banks),
      d_survey(survey),
      d_frame_s(banks[0].frame_size() / config.audio_rate_hz),
      d_level(power_of(config.squelch_dbfs)),
      d_least_run(d_level == 0.0f ? 1 : frames_in(shortest_s, d_frame_s)),
      d_longest_dropout(frames_in(longest_dropout_s, d_frame_s)),
      d_longest(std::max<int64_t>(frames_in(config.longest_s, d_frame_s), 1))
{
    for (size_t group = 0; group < banks.size(); group++) {
        const channel_group& each = config.groups[group];
        const int64_t margin = frames_in(margin_s(each), d_frame_s);
        d_timings.push_back(
            { std::max(frames_in(each.hang_s, d_frame_s), margin), margin });
        d_lookback = std::max({ d_lookback, d_least_run + margin, d_longest_dropout });
        for (size_t channel = 0; channel < each.channels.size(); channel++)
            d_states.push_back({ group, channel, {} });
    }
}

// A signal may fill too little of its first and last intervals to show in them. And where
// the gain steps, a frame may have the noise of the interval beside its own.
void squelch::enter_interval(int64_t interval)
{
    const auto& before = d_survey.verdicts(std::max<int64_t>(interval - 1, 0));
    const auto& during = d_survey.verdicts(interval);
    const auto& after =
        d_survey.verdicts(std::min(interval + 1, d_survey.intervals() - 1));
    for (size_t i = 0; i < d_states.size(); i++) {
        verdict& now = d_states[i].now = during[i];
        now.signal = std::max({ before[i].signal, now.signal, after[i].signal });
        if (during[i].signal == GPUDSP_SIGNAL_NONE)
            now.least_power = std::max(
                { before[i].least_power, now.least_power, after[i].least_power });
        else if (after[i].signal == GPUDSP_SIGNAL_NONE) // which may uncover the spike
            now.least_power =
                std::max(now.least_power, 1.5f * (after[i].background - after[i].noise));
        // A signal's own start and end splatter, and lift the floor.
        now.noise = std::min({ before[i].noise, now.noise, after[i].noise });

        // A station that had passed for the spike may end in this interval, or the next.
        const verdict& late = during[i].missed_s > 0.0f ? during[i] : after[i];
        if (late.missed_s == 0.0f || d_level)
            continue;
        now.signal = GPUDSP_SIGNAL_STRONG;
        if (during[i].signal == GPUDSP_SIGNAL_NONE)
            now.least_power = std::max(late.least_power, late.missed_power / 4);
        now.background = late.background;
        if (&late != &during[i] && !d_states[i].is_open)
            backdate(d_states[i], late, interval + 1);
    }
    d_survey.forget_before(interval);
    d_interval = interval;
}

// Opens a channel from where its signal began, which the verdict of that interval tells.
void squelch::backdate(channel_state& state, const verdict& late, int64_t interval)
{
    const double start_s =
        static_cast<double>(interval) * d_survey.interval_s() - late.missed_s;
    const int64_t most = std::min(frames_in(longest_backdating_s, d_frame_s), d_longest);
    const int64_t first =
        std::max({ frames_in(start_s, d_frame_s), d_frame - most, state.next });
    if (first >= d_frame)
        return;
    begin(state, first);
    d_events->back().is_backdated = first < settled_frames();
    state.last_on = d_frame - 1;
    state.signal = late.missed_power * static_cast<double>(d_frame - first);
    state.noise = state.now.noise * static_cast<double>(d_frame - first);
    sound(state, std::max(first, settled_frames()), d_frame);
}

void squelch::advance(bool is_last, std::vector<squelch_event>& events)
{
    d_events = &events;
    int64_t end = INT64_MAX;
    for (const channel_bank& bank : d_banks)
        end = std::min(end, bank.frames());
    for (; d_frame < end; d_frame++) {
        int64_t interval =
            d_survey.interval_at((static_cast<double>(d_frame) + 0.5) * d_frame_s);
        if (!is_last && interval + 1 >= d_survey.intervals())
            break;
        interval = std::min(interval, d_survey.intervals() - 1);
        if (interval != d_interval)
            enter_interval(interval);
        for (channel_state& state : d_states)
            if (state.now.signal != GPUDSP_SIGNAL_NONE || state.is_open || state.run ||
                d_level)
                decide(state, d_banks[state.group].power(d_frame, state.channel));
    }
}

void squelch::decide(channel_state& state, float power)
{
    const verdict& now = state.now;
    const timing& times = d_timings[state.group];
    const bool is_on =
        d_level
            ? std::isfinite(now.least_power) &&
                  power >= *d_level * (state.is_open ? level_hysteresis : 1.0f)
            : now.signal >= (state.is_open ? GPUDSP_SIGNAL_WEAK : GPUDSP_SIGNAL_STRONG) &&
                  power > now.least_power;
    const bool is_dropout = state.is_open && d_frame - state.next <= d_longest_dropout;
    int64_t from = is_dropout ? state.next : d_frame - times.margin;
    if (!state.is_open) {
        state.run = is_on ? state.run + 1 : 0;
        if (state.run < d_least_run)
            return;
        from = std::max(from - state.run + 1, state.next);
        begin(state, from);
    } else if (is_on && d_frame - state.first >= d_longest) {
        end(state, false);
        begin(state, std::max(from, state.next));
    }
    if (is_on) {
        state.last_on = d_frame;
        state.signal += power - now.background;
        state.noise += now.noise;
    }
    if (d_frame - state.last_on <= times.margin)
        sound(state, from, d_frame + 1);
    else if (d_frame - state.last_on > times.hang)
        end(state, false);
}

void squelch::tell(squelch_event::kind what, const channel_state& state, int64_t frame)
{
    const auto place = static_cast<size_t>(&state - d_states.data());
    d_events->push_back(
        { what, state.group, state.channel, place, frame, 0, 0.0, false, false });
}

void squelch::sound(channel_state& state, int64_t from, int64_t end)
{
    for (state.next = std::max(from, state.next); state.next < end; state.next++) {
        tell(squelch_event::sounds, state, state.next);
        d_events->back().pick = d_banks[state.group].pick(state.next, state.channel);
    }
}

void squelch::begin(channel_state& state, int64_t first)
{
    state.is_open = true;
    state.first = first;
    state.signal = state.noise = 0.0;
    state.run = 0;
    d_open++;
    tell(squelch_event::begins, state, first);
    d_events->back().is_cut = first <= 1;
}

void squelch::end(channel_state& state, bool is_cut)
{
    state.is_open = false;
    d_open--;
    tell(squelch_event::ends, state, state.next);
    const double snr_db =
        state.signal > 0.0 ? 10 * std::log10(state.signal / state.noise) : -most_snr_db;
    d_events->back().snr_db =
        state.noise > 0.0 ? std::clamp(snr_db, -most_snr_db, most_snr_db) : NAN;
    d_events->back().is_cut = is_cut;
}

void squelch::end_all(std::vector<squelch_event>& events)
{
    d_events = &events;
    for (channel_state& state : d_states) {
        if (state.is_open)
            end(state, state.next + 1 >= d_frame);
        state = { state.group, state.channel, {} };
    }
    d_frame = 0;
    d_interval = -1;
}

} // namespace gr::gpudsp

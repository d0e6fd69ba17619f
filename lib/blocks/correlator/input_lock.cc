#include "blocks/correlator/input_lock.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::gpudsp {

namespace {

double noise_of(const sighting& a, const sighting& b)
{
    return 5 / std::sqrt(static_cast<double>(std::min(a.samples, b.samples)));
}

bool is_as_coherent(const sighting& a, const sighting& b, double share = 0.2)
{
    return std::abs(a.found.coherence - b.found.coherence) <=
           share * std::max(a.found.coherence, b.found.coherence) + noise_of(a, b);
}

// So strong that the other sighting could not have missed it.
bool is_plain(const sighting& one, const sighting& other)
{
    return one.found.locked && one.found.coherence > 2.5 * noise_of(one, other);
}

bool has_same_powers(const sighting& a, const sighting& b, double share)
{
    const auto is_same = [&](size_t i) {
        return std::abs(a.powers[i] - b.powers[i]) <=
               (share + noise_of(a, b)) * std::max(a.powers[i], b.powers[i]);
    };
    return is_same(0) && is_same(1);
}

struct move {
    double samples, phase_rad;
};

// A noise source stays put as the inputs come, and a tracked source after the
// corrections.
std::array<move, 2> moves_between(const sighting& from, const sighting& to)
{
    const auto turn = [](double rad) { return std::abs(std::remainder(rad, 2 * M_PI)); };
    return { { { to.delay_left - from.delay_left,
                 turn(to.phase_left_rad - from.phase_left_rad) },
               { to.found.delay_samples - from.found.delay_samples,
                 turn(to.found.phase_rad - from.found.phase_rad) } } };
}

double doubt_of(const sighting& a, const sighting& b)
{
    return 5 * std::hypot(a.found.delay_error_samples, b.found.delay_error_samples);
}

bool has_stayed(const sighting& was, const sighting& now)
{
    const std::array<move, 2> moves = moves_between(was, now);
    return std::any_of(moves.begin(), moves.end(), [&](const move& one) {
        return std::abs(one.samples) < std::max(0.5, doubt_of(was, now));
    });
}

bool is_alike(const sighting& a, const sighting& b)
{
    return is_as_coherent(a, b) && has_same_powers(a, b, 0.2);
}

// The samples that have been lost, if that would make the one signal look like the other.
// Another signal is seldom a whole number of samples on and in phase too, and never far.
std::optional<int64_t>
slip_between(const sighting& was, const sighting& now, const circumstances& known)
{
    const bool is_as_strong = has_same_powers(was, now, 0.2) || !known.watches_powers;
    if (!is_as_coherent(was, now) || !(is_as_strong || known.is_adrift))
        return std::nullopt;
    const double doubt = doubt_of(was, now);
    for (const move& one : moves_between(was, now)) {
        const double fraction = std::abs(std::remainder(one.samples, 1.0)) - doubt;
        const bool is_in_phase = one.phase_rad < 0.2 + M_PI * doubt;
        const bool needs_no_phase =
            !known.is_converted && (known.is_adrift || was.turns || now.turns ||
                                    std::abs(one.samples) > known.widest_sky);
        if (needs_no_phase ? fraction < 0.25 : is_in_phase && fraction < 0.1)
            return std::llround(one.samples);
    }
    return std::nullopt;
}

} // namespace

// A signal that comes or goes changes the powers, and a loss does not.
void sighting::compare_halves(const sighting& early,
                              const sighting& late,
                              double expected_turn)
{
    const bool are_locked = early.found.locked && late.found.locked;
    const double doubt = doubt_of(early, late);
    const double moved = std::abs(late.found.delay_samples - early.found.delay_samples);
    const double turn =
        std::remainder(late.found.phase_rad - early.found.phase_rad -
                           expected_turn * static_cast<double>(late.samples),
                       2 * M_PI);
    turns = are_locked && std::abs(turn) > 0.02 + doubt / 2;
    const bool differ = are_locked
                            ? moved > 0.05 + doubt || !is_as_coherent(early, late, 0.1)
                            : is_plain(early, late) || is_plain(late, early);
    is_torn = differ && has_same_powers(early, late, 0.1);
}

void input_lock::assume()
{
    const bool is_wanted = d_is_wanted;
    *this = {};
    d_is_wanted = is_wanted;
    d_is_calibrated = true;
}

void input_lock::retune(bool rate_has_changed)
{
    if (std::exchange(d_is_calibrated, false))
        d_follows_retune = d_sees_own_signal;
    d_rate_has_changed |= rate_has_changed;
    d_sees_signal = false;
}

input_lock::verdict input_lock::calibrate(const sighting& now)
{
    *this = {};
    d_is_calibrated = d_sees_signal = d_sees_own_signal = true;
    d_seen = now;
    d_seen->delay_left = d_seen->phase_left_rad = 0.0;
    d_own = d_seen;
    return { true, 0, true };
}

// After a retune its phase and its power are new, and a radio may have lost samples.
bool input_lock::is_own_signal(const sighting& now, double widest_sky) const
{
    const double moved = std::abs(moves_between(*d_own, now)[0].samples);
    return is_as_coherent(*d_own, now) &&
           (d_rate_has_changed || moved > widest_sky ||
            moved < 0.25 + 5 * now.found.delay_error_samples);
}

void input_lock::note_turning()
{
    if (d_seen)
        d_seen->turns = true;
}

input_lock::verdict input_lock::lose()
{
    return { false, 0, false, !std::exchange(d_is_lost, true) };
}

// The inputs are in step with this signal, after any slip.
input_lock::verdict input_lock::keep(const sighting& now, int64_t slip, bool is_confirmed)
{
    const verdict made{ false, slip, is_confirmed, slip != 0 && !d_is_lost };
    const bool has_turned = is_confirmed && d_seen && d_seen->turns;
    d_is_lost = false;
    d_sees_signal = true;
    d_seen = now;
    d_seen->delay_left -= static_cast<double>(slip);
    d_seen->turns |= has_turned;
    if (d_own)
        d_own->found.delay_samples += static_cast<double>(slip);
    d_sees_own_signal = d_own && is_alike(*d_own, now) && has_stayed(*d_own, *d_seen) &&
                        moves_between(*d_own, now)[1].phase_rad < 0.5;
    return made;
}

input_lock::verdict input_lock::check(const sighting& now, circumstances known)
{
    const bool saw_signal = std::exchange(d_sees_signal, false);
    known.is_adrift |= d_is_lost;
    if (!now.found.locked) {
        // A signal that goes away takes its power with it. If that stays, the signal has
        // only moved out of reach, unless it was so weak that it may have faded.
        if (saw_signal && is_plain(*d_seen, now) &&
            has_same_powers(*d_seen, now, d_seen->found.coherence / 4))
            return lose();
        d_sees_own_signal = false;
        return {};
    }
    if (now.is_torn && (saw_signal || known.is_adrift))
        return lose();
    const bool is_near = std::abs(now.delay_left) <= known.widest_sky;
    const bool is_as_assumed =
        std::abs(now.delay_left) < 0.5 || (is_near && !known.is_adrift);
    if (d_seen ? has_stayed(*d_seen, now) : is_as_assumed)
        return keep(now, 0, true);
    // The noise source is on again, however its phase has crept meanwhile.
    if (d_own && is_alike(*d_own, now) && !is_alike(*d_own, *d_seen)) {
        sighting own = *d_own;
        own.turns = true;
        if (const auto slip = slip_between(own, now, known))
            return keep(now, *slip, true);
    }
    if (const auto slip = d_seen ? slip_between(*d_seen, now, known) : std::nullopt)
        return keep(now, *slip, true);
    // Each look is a chance of a false lock, but not of one so good.
    if (!is_near)
        return now.found.quality >= 2.0 ? lose() : verdict{};
    if (known.is_adrift || (known.is_converted && d_seen && is_alike(*d_seen, now)))
        return lose();
    return keep(now, 0, false);
}

input_lock::verdict input_lock::judge(const sighting& now, const circumstances& known)
{
    const bool is_fit = now.found.locked && now.holds_still;
    if (is_fit &&
        (d_is_wanted || (d_follows_retune && is_own_signal(now, known.widest_sky))))
        return calibrate(now);
    // A calibration that holds is not left at the mercy of whatever signal comes next.
    d_is_wanted &= !is_held();
    return d_is_calibrated ? check(now, known) : verdict{};
}

} // namespace gr::gpudsp

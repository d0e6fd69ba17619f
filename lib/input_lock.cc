#include "input_lock.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::gpudsp {

namespace {

double noise_of(const sighting& a, const sighting& b)
{
    return 5 / std::sqrt(static_cast<double>(std::min(a.samples, b.samples)));
}

bool is_as_coherent(const sighting& a, const sighting& b)
{
    return std::abs(a.found.coherence - b.found.coherence) <=
           0.2 * std::max(a.found.coherence, b.found.coherence) + noise_of(a, b);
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

} // namespace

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
    return { true, 0, true };
}

// After a retune its phase and its power are new, and a radio may have lost samples.
bool input_lock::is_own_signal(const sighting& now, double widest_sky) const
{
    const double moved = std::abs(moves_between(*d_seen, now)[0].samples);
    return is_as_coherent(*d_seen, now) &&
           (d_rate_has_changed || moved > widest_sky ||
            moved < 0.25 + 5 * now.found.delay_error_samples);
}

input_lock::verdict input_lock::check(const sighting& now, double widest_sky)
{
    const bool saw_signal = std::exchange(d_sees_signal, false);
    const auto lose = [&] {
        return verdict{ false, 0, false, !std::exchange(d_is_lost, true) };
    };
    if (!now.found.locked) {
        // A signal that goes away takes its power with it. If that stays, the signal has
        // only moved out of reach.
        if (saw_signal && has_same_powers(*d_seen, now, d_seen->found.coherence / 4))
            return lose();
        d_sees_own_signal = false;
        return {};
    }

    verdict made;
    bool is_same = false;
    if (d_seen) {
        const double doubt = 5 * std::hypot(now.found.delay_error_samples,
                                            d_seen->found.delay_error_samples);
        const bool is_alike =
            is_as_coherent(*d_seen, now) && has_same_powers(*d_seen, now, 0.2);
        const std::array<move, 2> moves = moves_between(*d_seen, now);
        made.is_confirmed = std::any_of(moves.begin(), moves.end(), [&](const move& one) {
            return std::abs(one.samples) < std::max(0.5, doubt);
        });
        for (const move& one : moves) {
            const bool is_whole =
                std::abs(std::remainder(one.samples, 1.0)) < 0.05 + doubt &&
                one.phase_rad < 0.2 + M_PI * doubt;
            const bool is_far = std::abs(one.samples) > widest_sky;
            is_same |= is_alike && (is_whole || is_far);
            if (is_same && !std::exchange(made.is_confirmed, true))
                made.slip = std::llround(one.samples);
        }
    }
    if (!made.is_confirmed && std::abs(now.delay_left) > widest_sky)
        // Each look is a chance of a false lock, but not of one so good.
        return now.found.quality >= 2.0 ? lose() : verdict{};
    if (!made.is_confirmed && d_is_lost)
        return {};

    made.is_lost = made.slip != 0 && !d_is_lost;
    d_is_lost = false;
    d_sees_signal = true;
    d_sees_own_signal &= is_same;
    d_seen = now;
    d_seen->delay_left -= static_cast<double>(made.slip);
    return made;
}

input_lock::verdict input_lock::judge(const sighting& now, double widest_sky)
{
    const bool is_fit = now.found.locked && now.holds_still;
    if (is_fit && (d_is_wanted || (d_follows_retune && is_own_signal(now, widest_sky))))
        return calibrate(now);
    // A calibration that holds is not left at the mercy of whatever signal comes next.
    d_is_wanted &= !is_held();
    return d_is_calibrated ? check(now, widest_sky) : verdict{};
}

} // namespace gr::gpudsp

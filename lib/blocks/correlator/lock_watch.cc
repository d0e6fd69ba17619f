#include "blocks/correlator/lock_watch.h"

#include <cmath>
#include <utility>

namespace gr::gpudsp {

namespace {

// A fall must be so many standard deviations, and this share of the level.
constexpr double deviations = 6.0, least_fall = 0.05;
// These are under half of what input_lock allows between two sightings of one signal.
constexpr double least_change = 0.1, least_turn_rad = 0.1;
constexpr int64_t stretch_samples = 1 << 14; // a power is then known to 1%

} // namespace

void lock_watch::sum::add(const sum& more)
{
    weighted += more.weighted;
    variance += more.variance;
    weight += more.weight;
}

double lock_watch::sum::deviation() const
{
    const double unshared = std::max(1.0 - coherence() * coherence(), 0.0);
    return weight > 0.0 ? std::sqrt(variance * unshared / 2) / weight : 1.0;
}

void lock_watch::span::add(const span& more)
{
    first = count == 0 ? more.first : first;
    samples += more.samples;
    count += more.count;
    for (size_t m = 0; m < measures.size(); m++) {
        measures[m].add(more.measures[m]);
        energies[m] += more.energies[m];
    }
}

double lock_watch::span::best() const
{
    return std::max(measures[0].coherence(), measures[1].coherence());
}

lock_watch::lock_watch(int input, int ninputs, int numchans, size_t most_items)
    : d_input(input), d_ninputs(ninputs), d_numchans(numchans), d_most_items(most_items)
{
}

void lock_watch::expect(signal found)
{
    stop();
    d_signal = std::move(found);
    d_phase = phase::learning;
}

void lock_watch::stop()
{
    d_phase = phase::off;
    d_has_turned = false;
    d_stretch = {};
    d_first_stretch.reset();
    d_undecided.clear();
    d_undecided_samples = 0;
}

bool lock_watch::has_recovered(double coherence) const
{
    const double noise = 2 / std::sqrt(static_cast<double>(d_signal.samples));
    return coherence > (1 - least_fall / 2) * d_signal.coherence - noise;
}

int64_t lock_watch::first_undecided() const
{
    return d_undecided.empty() ? INT64_MAX : d_undecided.front().first;
}

lock_watch::span lock_watch::measure(const integration& made, int64_t serial) const
{
    const size_t bins = d_signal.turns.size();
    const size_t own_row = d_input * d_ninputs - d_input * (d_input - 1) / 2;
    const gr_complexd *reference = made.values.data(),
                      *cross = reference + d_input * bins,
                      *own = reference + own_row * bins;
    std::complex<double> band, each;
    double reference_power = 0.0, own_power = 0.0, products = 0.0;
    for (size_t k = 0; k < bins; k++) {
        const double product = reference[k].real() * own[k].real();
        const std::complex<double> value = cross[k] * d_signal.turns[k];
        reference_power += reference[k].real();
        own_power += own[k].real();
        products += product;
        band += value;
        each += product > 0.0 ? value / std::sqrt(product) : 0.0;
    }
    span one{ {}, serial, made.frames * d_numchans, 1 };
    const auto frames = static_cast<double>(made.frames),
               count = static_cast<double>(bins);
    const double power = reference_power * own_power;
    const bool is_sound = power > 0.0 && std::isfinite(power);
    if (is_sound)
        one.energies = { frames * reference_power, frames * own_power };
    // A continuum's one bin is the sum of many.
    const double summed = bins == 1 ? static_cast<double>(d_numchans) : 1.0;
    one.measures[0] = { is_sound ? frames * band / std::sqrt(power) : 0.0,
                        frames * (is_sound ? products / power : 1 / count) / summed,
                        frames };
    one.measures[1] = { is_sound ? frames * each / count : 0.0,
                        frames / count / summed,
                        frames };
    return one;
}

// Enough that a coherence is 20 standard deviations of its noise.
int64_t lock_watch::window_samples(double coherence) const
{
    if (!sees_signal())
        return stretch_samples;
    return std::llround(std::min(200 / std::max(coherence * coherence, 1e-12),
                                 8.0 * static_cast<double>(d_signal.samples)));
}

lock_watch::span lock_watch::window_from(size_t index, int64_t samples) const
{
    span window;
    for (; index < d_undecided.size() && window.samples < samples; index++)
        window.add(d_undecided[index]);
    return window;
}

bool lock_watch::has_fallen(const span& window) const
{
    for (size_t m = 0; sees_signal() && m < window.measures.size(); m++) {
        const sum &level = d_level.measures[m], &now = window.measures[m];
        if (level.coherence() - now.coherence() >
            std::max(deviations * std::hypot(level.deviation(), now.deviation()),
                     least_fall * level.coherence()))
            return true;
    }
    return false;
}

bool lock_watch::has_changed(const span& window) const
{
    const auto samples = static_cast<double>(window.samples);
    const double noise = deviations / std::sqrt(samples);
    for (size_t i = 0; i < window.energies.size(); i++) {
        const double level = d_level.energies[i] / static_cast<double>(d_level.samples);
        if (std::abs(window.energies[i] / samples - level) >
            (least_change + noise) * level)
            return true;
    }
    return window.best() > (1 + least_change) * d_level.best() +
                               deviations * window.measures[0].deviation();
}

void lock_watch::let_go(size_t count)
{
    for (; count > 0; count--) {
        d_stretch.add(d_undecided.front());
        d_undecided_samples -= d_undecided.front().samples;
        d_undecided.pop_front();
    }
    if (d_stretch.samples < stretch_samples)
        return;
    const span stretch = std::exchange(d_stretch, {});
    if (has_changed(stretch))
        d_phase = phase::suspecting;
    if (!d_first_stretch)
        d_first_stretch = stretch;
    for (size_t m = 0; sees_signal() && m < stretch.measures.size(); m++) {
        const sum &first = d_first_stretch->measures[m], &now = stretch.measures[m];
        const double turn = std::abs(std::arg(now.weighted * std::conj(first.weighted)));
        d_has_turned |= (turn - least_turn_rad) * now.coherence() >
                        deviations * std::hypot(first.deviation(), now.deviation());
    }
}

// The level is that of the better windows, since samples may have been lost even among
// those that the signal was found in. New corrections are not for the others.
void lock_watch::learn(held_integrations& held)
{
    const int64_t samples = window_samples(d_signal.coherence * d_level_per_coherence);
    std::vector<span> windows;
    double best = 0.0;
    for (size_t index = 0; index < d_undecided.size(); index += windows.back().count) {
        windows.push_back(window_from(index, samples));
        if (index == 0 || windows.back().samples >= samples)
            best = std::max(best, windows.back().best());
    }
    // Fringes may turn from one window to the next, so their phases are left out.
    d_level = {};
    for (span window : windows) {
        for (sum& one : window.measures)
            one.weighted = std::abs(one.weighted);
        if (window.best() >= best / 2 || !sees_signal())
            d_level.add(window);
    }
    size_t index = 0;
    for (const span& window : windows)
        for (size_t i = 0; i < window.count; i++, index++)
            if (d_signal.is_new && has_fallen(window))
                held.at(d_undecided[index].first).is_flagged = true;

    d_phase = phase::watching;
    if (!sees_signal())
        return;
    // One long integration has no other to be held against, only what was expected of it.
    const double noise = 1 / std::sqrt(static_cast<double>(d_level.samples));
    const double expected = d_signal.coherence * d_level_per_coherence;
    const bool is_low =
        d_level.best() < (1 - 2 * least_fall) * expected - deviations * noise;
    d_level_per_coherence = d_level.best() / d_signal.coherence;
    if (is_low)
        d_phase = phase::suspecting;
}

// A fall late in a window may not show, so only the window's first half is let go.
void lock_watch::judge(bool concludes)
{
    const int64_t samples = window_samples(d_level.best());
    while (d_phase == phase::watching && !d_undecided.empty() &&
           (concludes || d_undecided_samples >= samples ||
            d_undecided.size() >= d_most_items)) {
        const span window = window_from(0, samples);
        if (has_fallen(window) ||
            (!concludes && window.samples >= samples && has_changed(window))) {
            d_phase = phase::suspecting;
            return;
        }
        let_go(std::max<size_t>(window.count / 2, 1));
    }
}

void lock_watch::add(held_integrations& held, int64_t serial)
{
    if (d_phase == phase::off || held.at(serial).is_flagged)
        return;
    d_undecided.push_back(measure(held.at(serial), serial));
    d_undecided_samples += d_undecided.back().samples;
    // The filter's first frames are left out, and so up to an eighth of the samples.
    const bool has_all = d_undecided_samples >= d_signal.samples / 8 * 7 ||
                         d_undecided.size() >= d_most_items;
    if (d_phase == phase::learning && has_all)
        learn(held);
    judge(false);
}

void lock_watch::conclude(held_integrations& held)
{
    if (d_undecided.empty())
        return;
    const bool was_learning = d_phase == phase::learning;
    if (was_learning) {
        learn(held);
        d_phase = phase::watching;
    }
    judge(true);
    // With no measurement to come, only those that have fallen are known to be suspect.
    for (size_t index = 0; index < d_undecided.size(); index++)
        if (has_fallen(window_from(index, window_samples(d_level.best()))))
            held.at(d_undecided[index].first).is_flagged = true;
    d_undecided.clear();
    d_undecided_samples = 0;
}

} // namespace gr::gpudsp

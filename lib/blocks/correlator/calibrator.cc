#include "blocks/correlator/calibrator.h"

#include "tags/tuning.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

// That is 6 km. The least drop of an RTL-SDR, 94 samples, lies beyond it.
double calibrator::widest_sky(const tuning& band)
{
    return std::max(2e-5 * band.rate_hz.value_or(0.0), 64.0);
}

void calibrator::check(const xcorr_config& c)
{
    if (c.calibration_samples < 1024 || c.calibration_samples > 1 << 26)
        refuse("xcorr: calibration_samples is {}; use 1024 to 2^26",
               c.calibration_samples);
    if (c.max_lag && (*c.max_lag < 0 || *c.max_lag >= c.calibration_samples))
        refuse(
            "xcorr: max_lag is {}; use 0 or more, and less than calibration_samples ({})",
            *c.max_lag,
            c.calibration_samples);
    if (!(c.false_alarm > 0.0 && c.false_alarm < 1.0))
        refuse("xcorr: false_alarm is {}; use a probability, such as 1e-6",
               c.false_alarm);
    if (c.calibration_period_s &&
        !(*c.calibration_period_s > 0.0 && *c.calibration_period_s <= 1e7))
        refuse("xcorr: calibration_period_s is {}; use a positive time, up to 1e7",
               *c.calibration_period_s);
}

calibrator::calibrator(const core::queue& queue,
                       const xcorr_config& config,
                       int most_held)
    : d_config(config), d_gauge(queue, config)
{
    for (int i = 1; i < config.ninputs; i++)
        d_inputs.push_back(
            { {}, lock_watch(i, config.ninputs, config.numchans, most_held) });
}

bool calibrator::is_calibrated() const
{
    return std::all_of(d_inputs.begin(), d_inputs.end(), [](const input& one) {
        return one.lock.is_calibrated();
    });
}

bool calibrator::all_locked() const
{
    return std::all_of(d_inputs.begin(), d_inputs.end(), [](const input& one) {
        return one.lock.is_held();
    });
}

bool calibrator::watches() const
{
    return std::any_of(d_inputs.begin(), d_inputs.end(), [](const input& one) {
        return one.watch.is_on();
    });
}

bool calibrator::awaits_signal() const
{
    return std::any_of(d_inputs.begin(), d_inputs.end(), [](const input& one) {
        return one.lock.awaits_signal();
    });
}

void calibrator::restart()
{
    for (input& one : d_inputs) {
        one.lock = {};
        one.watch.stop();
    }
    d_due = d_next_period = INT64_MAX;
    d_is_in_use = d_has_measured = false;
    if (d_is_requested)
        request();
}

void calibrator::request()
{
    for (input& one : d_inputs)
        one.lock.request();
    d_is_in_use = d_is_requested = true;
    d_retries = 0;
    look_now();
}

void calibrator::assume(held_integrations& held)
{
    conclude(held);
    for (input& one : d_inputs) {
        one.lock.assume();
        one.watch.stop();
    }
    d_is_in_use = true;
    d_retries = 0;
    look_now();
}

void calibrator::retune(bool rate_has_changed, held_integrations& held)
{
    conclude(held);
    for (input& one : d_inputs) {
        one.lock.retune(rate_has_changed);
        one.watch.stop();
    }
    d_due = awaits_signal() ? INT64_MIN : d_next_period;
    d_retries = 0;
    d_is_retuned = true;
}

// In the order of the output's bins.
std::vector<std::complex<double>> calibrator::turns_for(double delay_samples) const
{
    if (d_config.mode == "continuum")
        return { 1.0 };
    std::vector<std::complex<double>> turns;
    for (const int bin : bin_numbers(d_config))
        turns.emplace_back(
            std::polar(1.0, -2 * M_PI * delay_samples * bin / d_config.numchans));
    return turns;
}

calibrator::report calibrator::look(const gpudsp_xcorr* correlator,
                                    int64_t n,
                                    const std::vector<gpudsp_correction>& present,
                                    const tuning& band,
                                    const input_steps& steps,
                                    corrections& values,
                                    held_integrations& held)
{
    if (gpudsp_internal_xcorr_place_of(correlator, 0).time >= d_next_period)
        request();
    const circumstances known{ widest_sky(band),
                               !steps.are_in_step() && !steps.is_doubted(),
                               steps.are_converted(),
                               !d_config.normalize };
    report made{ { { { true, 0.0, 0.0, 0.0, 1.0, 1.0, INFINITY } } },
                 { false },
                 { true } };
    made.is_news = std::exchange(d_is_requested, false);
    const bool was_asked = made.is_news;
    made.is_news |= std::exchange(d_is_retuned, false);
    d_gauge.take_reference(correlator, n);
    for (int i = 1; i < d_config.ninputs; i++) {
        auto& [lock, watch] = d_inputs[i - 1];
        sighting now = d_gauge.measure(correlator, i);
        now.delay_left = now.found.delay_samples - total_delay(present[i], band) +
                         total_delay(present[0], band);
        now.phase_left_rad =
            std::remainder(now.found.phase_rad - total_phase(present[i], band) +
                               total_phase(present[0], band),
                           2 * M_PI);
        const double turn = phase_step(present[i], band) - phase_step(present[0], band);
        if (now.found.locked && lock.awaits_signal())
            now.holds_still = d_gauge.holds_still(turn);
        if (now.found.locked)
            d_gauge.compare_halves(now, turn);

        const bool was_held = lock.is_held();
        if (watch.has_turned())
            lock.note_turning();
        const input_lock::verdict verdict = lock.judge(now, known);
        if (verdict.calibrates)
            values.calibrate(i, now, present[0].gain);
        values.slip(i, verdict.slip);
        if (verdict.is_lost && watch.first_undecided() != INT64_MAX)
            held.flag(watch.first_undecided(), held.end());
        else if (verdict.calibrates ||
                 (verdict.is_confirmed && watch.has_recovered(now.found.coherence)))
            watch.conclude(held); // as when both radios drop as many, one after the other
        const double delay_left =
            verdict.calibrates ? 0.0 : now.delay_left - static_cast<double>(verdict.slip);
        if (lock.is_held())
            watch.expect({ lock.sees_signal() ? now.found.coherence : 0.0,
                           turns_for(lock.sees_signal() ? delay_left : 0.0),
                           n,
                           verdict.calibrates || verdict.slip });
        else
            watch.stop();

        const bool is_far_out =
            std::abs(now.delay_left) > 0.1 || std::abs(now.phase_left_rad) > 0.1;
        made.has_moved |=
            verdict.is_lost || verdict.slip || (verdict.calibrates && is_far_out);
        made.has_calibrated |= verdict.calibrates;
        made.is_news |= verdict.calibrates || verdict.slip || lock.is_held() != was_held;
        made.are_in_step &= verdict.is_confirmed;
        made.lost.push_back(verdict.is_lost);
        made.locked.push_back(was_asked ? verdict.calibrates : lock.is_held());
        made.sightings.push_back(now);
        if (verdict.slip < 0)
            made.shortened.push_back(i);
    }
    d_has_measured = true;
    release(held);
    return made;
}

// Each try is another chance of a false lock, and takes time, so they grow rarer. With no
// signal to watch, it only looks for one now and then.
void calibrator::schedule(int64_t time, int64_t period, bool are_in_step)
{
    if (period > 0 && (d_next_period == INT64_MAX || time >= d_next_period))
        d_next_period = time + period;
    bool retries = false, is_blind = false;
    for (const input& one : d_inputs) {
        const bool is_calibrated = one.lock.is_calibrated();
        retries |= one.lock.awaits_signal() ||
                   (is_calibrated && !(one.lock.is_held() && are_in_step));
        is_blind |= is_calibrated && !one.watch.sees_signal();
    }
    d_retries = retries || is_blind ? std::min(d_retries + 1, 64) : 0;
    const int64_t looks =
        retries ? std::max(d_retries / 4, 1) : 1 << std::min(d_retries, 5);
    d_due = d_retries == 0 ? d_next_period
                           : std::min(d_next_period, time + samples() * looks);
}

void calibrator::release(held_integrations& held) const
{
    int64_t first = held.end();
    for (const input& one : d_inputs)
        first = std::min(first, one.watch.first_undecided());
    held.release_before(first);
}

void calibrator::inspect(held_integrations& held, int64_t first)
{
    for (input& one : d_inputs) {
        const bool had_asked = one.watch.wants_look();
        for (int64_t serial = first; serial < held.end(); serial++)
            one.watch.add(held, serial);
        if (!had_asked && one.watch.wants_look())
            look_now();
    }
    release(held);
}

void calibrator::conclude(held_integrations& held)
{
    for (input& one : d_inputs)
        one.watch.conclude(held);
    release(held);
}

} // namespace gr::gpudsp

// The xcorr block's side of a calibration: when one holds, and what is told of it.
#include "blocks/correlator/xcorr_impl.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

// What is not known of either is taken to agree.
bool is_same_band(const tuning& a, const tuning& b)
{
    return (!a.rate_hz || !b.rate_hz || is_same_rate(*a.rate_hz, *b.rate_hz)) &&
           (a.center_hz == 0.0 || b.center_hz == 0.0 ||
            is_same_center(a.center_hz, b.center_hz));
}

} // namespace

std::unique_lock<std::mutex> xcorr_impl::lock_with_calibrator()
{
    std::unique_lock lock(d_mutex);
    if (!d_calibrator) {
        lock.unlock(); // it compiles kernels
        auto made = std::make_unique<calibrator>(queue(), d_config, most_held());
        lock.lock();
        if (!d_calibrator)
            d_calibrator = std::move(made);
    }
    return lock;
}

void xcorr_impl::calibrate()
{
    const auto lock = lock_with_calibrator();
    d_calibrator->request();
}

bool xcorr_impl::is_locked() const
{
    return d_calibrator && d_calibrator->all_locked() && steps().are_in_step();
}

bool xcorr_impl::locked() const
{
    const std::lock_guard lock(d_mutex);
    return is_locked();
}

xcorr_calibration xcorr_impl::calibration() const
{
    const std::lock_guard lock(d_mutex);
    const xcorr_corrections now = d_corrections.at(now_s());
    const tuning own = d_calibrated_band.value_or(band());
    return { now.offset_samples,
             now.phase_rad,
             now.gain,
             own.rate_hz,
             own.center_hz != 0.0 ? std::optional(own.center_hz) : std::nullopt };
}

void xcorr_impl::set_calibration(const xcorr_calibration& given)
{
    const tuning own{ given.samp_rate ? std::optional(check_samp_rate(*given.samp_rate))
                                      : std::nullopt,
                      check_center_freq(given.center_freq.value_or(0.0)) };
    const auto lock = lock_with_calibrator();
    gpudsp::corrections next = d_corrections;
    next.set(&xcorr_corrections::offset_samples, given.offset_samples, now_s());
    next.set(&xcorr_corrections::phase_rad, given.phase_rad, now_s());
    next.set(&xcorr_corrections::gain, given.gain, now_s());
    d_corrections = std::move(next);
    d_calibrated_band = own;
    d_is_stale = d_has_new_corrections = d_is_loaded = d_offsets_are_found = true;
    d_is_retuned = false;
    spoil_open_integration();
    steps().trust_exactly();
    d_calibrator->assume(held());
}

void xcorr_impl::begin_calibration(bool resumed)
{
    if (!d_calibrator || resumed)
        return;
    d_calibrator->restart();
    d_was_adrift = false;
    // The corrections of an earlier run still act, so they are checked as loaded ones
    // are.
    const bool calibrates_anew = d_config.calibrate || d_config.calibration_period_s;
    d_is_loaded = d_calibrated_band && !calibrates_anew;
    if (calibrates_anew)
        d_calibrator->request();
    else if (d_is_loaded)
        d_calibrator->assume(held());
}

// At the start of a run. Offsets that the user gives line up inputs whose clocks cannot.
// But those of an earlier calibration that no cable would explain came of how the radios
// were started then, and hold only if a signal shows that they do.
void xcorr_impl::weigh_offsets()
{
    const values offsets = d_corrections.at(0.0).offset_samples;
    const auto [least, most] = std::minmax_element(offsets.begin(), offsets.end());
    steps().trust_exactly();
    if (d_offsets_are_found && *most - *least > calibrator::widest_sky(band()) &&
        !steps().have_one_source())
        steps().doubt();
}

// Cables and synthesizers give another phase at another frequency, and an offset is
// another number of samples at another rate.
void xcorr_impl::follow_tuning()
{
    const bool is_retuned = std::exchange(d_is_retuned, false);
    if (!calibrates())
        return;
    if (std::exchange(d_slips_seen, steps().slips()) != steps().slips() &&
        !steps().are_in_step())
        d_calibrator->look_now();
    if (!d_calibrated_band)
        return;
    tuning& own = *d_calibrated_band;
    const tuning now = band();
    if (d_is_loaded)
        own = { own.rate_hz ? own.rate_hz : now.rate_hz,
                own.center_hz != 0.0 ? own.center_hz : now.center_hz };
    const bool holds = d_is_loaded ? is_same_band(own, now) : !is_retuned;
    if (holds && d_is_loaded && is_retuned && !d_calibrator->is_calibrated())
        d_calibrator->assume(held());
    if (holds || !(is_retuned || d_calibrator->is_calibrated()))
        return;
    const bool was_calibrated = d_calibrator->is_calibrated();
    d_calibrator->retune(!is_same_band({ own.rate_hz }, { now.rate_hz }), held());
    if (was_calibrated && !d_calibrator->awaits_signal()) {
        d_logger->warn(
            "the calibration is for another tuning, so all is flagged until the "
            "next one");
        std::vector<bool> locked(ninputs());
        locked[0] = true;
        publish("lock lost", locked, std::vector<sighting>(ninputs()));
    }
}

// The samples wait in the core meanwhile, so the result holds from the first of them.
// Returns false while there are too few.
bool xcorr_impl::look(const std::vector<backlog>& waiting)
{
    int64_t n = d_calibrator->samples();
    for (const backlog& input : waiting)
        n = input.can_grow ? n : std::min(n, input.items);
    if (std::any_of(waiting.begin(), waiting.end(), [&](const backlog& input) {
            return input.items < n;
        }))
        return false;
    const int64_t time = place(0).time;
    const bool is_only_chance =
        !d_calibrator->has_measured() &&
        std::any_of(waiting.begin(), waiting.end(), [&](const backlog& input) {
            return input.is_last && input.items == n;
        });
    if (n < d_calibrator->samples() / 8 && !is_only_chance) {
        d_calibrator->postpone(time + n + 1);
        return true;
    }

    const tuning now = band();
    calibrator::report found = d_calibrator->look(
        correlator(),
        n,
        corrections_at(static_cast<double>(time) + static_cast<double>(n) / 2),
        now,
        steps(),
        d_corrections,
        held());
    if (found.are_in_step && found.has_calibrated)
        steps().trust_exactly();
    else if (found.are_in_step)
        steps().trust();
    if (found.has_moved)
        spoil_open_integration();
    if (found.has_calibrated) {
        d_calibrated_band = now;
        d_is_loaded = false;
        d_offsets_are_found = true;
    }
    d_has_new_corrections = true;
    const double period_s = d_config.calibration_period_s.value_or(0.0);
    d_calibrator->schedule(
        time,
        period_s > 0.0 ? static_cast<int64_t>(std::ceil(
                             period_s * now.rate_for("xcorr: calibration_period_s")))
                       : 0,
        steps().are_in_step());
    announce(found);
    // A smaller offset would go back to an input's samples from before it lost some.
    for (const int input : found.shortened)
        gpudsp_internal_xcorr_skip(correlator(), input, place(input).item, 0, false);
    steer();
    return true;
}

void xcorr_impl::announce(calibrator::report& found)
{
    // After a gap of unknown length, a lock is lost unless it has been seen to hold.
    const bool is_adrift = !steps().are_in_step() && d_calibrator->is_calibrated();
    const bool was_adrift = std::exchange(d_was_adrift, is_adrift);
    std::vector<bool> kept = found.locked;
    for (int i = 1; i < ninputs(); i++) {
        found.locked[i] = found.locked[i] && !is_adrift;
        kept[i] = found.locked[i] && !found.lost[i];
    }
    const auto all = [](const std::vector<bool>& each) {
        return std::count(each.begin(), each.end(), false) == 0;
    };
    const bool is_lost = std::count(found.lost.begin(), found.lost.end(), true) > 0 ||
                         (is_adrift && !was_adrift);
    if (is_lost)
        publish("lock lost", kept, found.sightings);
    if ((found.is_news || is_adrift != was_adrift) && (all(found.locked) || !is_lost))
        publish(all(found.locked) ? "locked" : "no lock", found.locked, found.sightings);
}

void xcorr_impl::publish(const char* status,
                         const std::vector<bool>& locked,
                         const std::vector<sighting>& sightings)
{
    xcorr_corrections now = d_corrections.at(now_s());
    values errors, coherences, qualities;
    for (int i = 0; i < ninputs(); i++) {
        const sighting& seen = sightings[i];
        errors.push_back(locked[i] ? seen.found.delay_error_samples : NAN);
        coherences.push_back(seen.found.coherence);
        qualities.push_back(seen.found.quality);
        if (locked[i])
            continue;
        now.offset_samples[i] = now.phase_rad[i] = now.gain[i] = NAN;
        if (seen.samples > 0)
            d_logger->warn(
                "input {}: {}{}",
                i,
                status,
                !seen.found.locked
                    ? "; it needs a signal in common with input 0, within max_lag"
                : !d_calibrator->is_calibrated() && seen.holds_still
                    ? "; its signal is not the one that it was calibrated on"
                : seen.holds_still
                    ? ", since it slipped"
                    : ", since its phase turns; the radios must share a clock");
    }
    const bool all_locked = std::count(locked.begin(), locked.end(), false) == 0;
    message_port_pub(pmt::mp("calibration"),
                     dictionary({ { "status", pmt::mp(status) },
                                  { "locked", pmt::from_bool(all_locked) },
                                  { "offset_samples", from_numbers(now.offset_samples) },
                                  { "phase_rad", from_numbers(now.phase_rad) },
                                  { "gain", from_numbers(now.gain) },
                                  { "delay_error_samples", from_numbers(errors) },
                                  { "coherence", from_numbers(coherences) },
                                  { "quality", from_numbers(qualities) } }));
}

} // namespace gr::gpudsp

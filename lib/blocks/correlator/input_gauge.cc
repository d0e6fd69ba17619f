#include "blocks/correlator/input_gauge.h"

#include "internal/delay_estimator.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

std::shared_ptr<gpudsp_delay_estimator> make_estimator(const core::queue& queue,
                                                       const xcorr_config& c)
{
    gpudsp_delay_estimator_config config = GPUDSP_DELAY_ESTIMATOR_CONFIG_INIT;
    config.length = c.calibration_samples;
    config.max_lag = c.max_lag.value_or(c.calibration_samples / 2);
    config.false_alarm = c.false_alarm;
    config.input_type = core::sample_type(c.input_type);
    return core::make(
        queue, gpudsp_delay_estimator_create, gpudsp_delay_estimator_destroy, &config);
}

} // namespace

input_gauge::input_gauge(const core::queue& queue, const xcorr_config& config)
    : d_sample_bytes(gpudsp_internal_sample_bytes(core::sample_type(config.input_type))),
      d_estimator(make_estimator(queue, config)),
      d_reference(core::allocate(queue, config.calibration_samples * d_sample_bytes)),
      d_other(core::allocate(queue, config.calibration_samples * d_sample_bytes))
{
}

void input_gauge::take_reference(const gpudsp_xcorr* correlator, int64_t n)
{
    d_samples = n;
    core::check(gpudsp_internal_xcorr_peek(correlator, 0, n, d_reference.get()));
}

sighting input_gauge::estimate(int64_t first, int64_t first_of_other, int64_t n)
{
    sighting made;
    made.samples = n;
    core::check(gpudsp_delay_estimator_estimate(
        d_estimator.get(),
        static_cast<const char*>(d_reference.get()) + first * d_sample_bytes,
        static_cast<const char*>(d_other.get()) + first_of_other * d_sample_bytes,
        n,
        &made.found));
    gpudsp_internal_delay_estimator_powers(d_estimator.get(), made.powers.data());
    return made;
}

sighting input_gauge::measure(const gpudsp_xcorr* correlator, int input)
{
    core::check(gpudsp_internal_xcorr_peek(correlator, input, d_samples, d_other.get()));
    sighting made = estimate(0, 0, d_samples);
    d_lag = std::llround(made.found.delay_samples);
    made.samples = std::max<int64_t>(d_samples - std::abs(d_lag), 1);
    made.found.delay_samples += static_cast<double>(
        gpudsp_internal_xcorr_place_of(correlator, input).whole_delay -
        gpudsp_internal_xcorr_place_of(correlator, 0).whole_delay);
    return made;
}

// It compares the first half with the half that starts a quarter later. A turn of whole
// cycles would pass, but leaves nothing to lock on. A signal too weak for a half passes.
bool input_gauge::holds_still(double expected_turn)
{
    constexpr double most_rad = 0.1;
    const int64_t n = (d_samples - std::abs(d_lag)) / 4;
    const int64_t first = std::max<int64_t>(-d_lag, 0);
    const gpudsp_delay early = estimate(first, first + d_lag, 2 * n).found,
                       late = estimate(first + n, first + n + d_lag, 2 * n).found;
    if (!early.locked || !late.locked ||
        std::abs(late.delay_samples - early.delay_samples) > 0.5)
        return true;
    const double turn = std::remainder(late.phase_rad - early.phase_rad -
                                           expected_turn * static_cast<double>(n),
                                       2 * M_PI);
    // The phase is that of the band's centre, so the delay's error bounds its own.
    const double deviation =
        M_PI * std::hypot(early.delay_error_samples, late.delay_error_samples);
    return std::abs(turn) < std::max(most_rad, 5 * deviation);
}

void input_gauge::compare_halves(sighting& whole, double expected_turn)
{
    const int64_t n = (d_samples - std::abs(d_lag)) / 2;
    const int64_t first = std::max<int64_t>(-d_lag, 0);
    const sighting early = estimate(first, first + d_lag, n);
    whole.compare_halves(early, estimate(first + n, first + n + d_lag, n), expected_turn);
}

} // namespace gr::gpudsp

#include "blocks/tuner/core_config.h"

#include "tags/tuning.h"

#include <algorithm>

extern "C" const gpudsp_internal_operation gpudsp_internal_tuner_operation;

namespace gr::gpudsp {

template <class Tap>
void tuner_core_config::take(const std::vector<Tap>& taps)
{
    const bool is_complex = std::any_of(
        taps.begin(), taps.end(), [](gr_complex tap) { return tap.imag() != 0.0f; });
    for (const gr_complex tap : taps) {
        d_taps.push_back(tap.real());
        if (is_complex)
            d_taps.push_back(tap.imag());
    }
    d_core.taps = taps.empty() ? nullptr : d_taps.data();
    d_core.n_taps = taps.size();
    d_core.tap_type = is_complex ? GPUDSP_COMPLEX_TAPS : GPUDSP_REAL_TAPS;
}

tuner_core_config::tuner_core_config(const tuner_config& config, double rate_hz)
    : d_zeros(config.freqs_hz.size())
{
    std::visit([this](const auto& taps) { take(taps); }, config.taps);
    if (d_taps.empty() && config.atten == 0.0) // which to the core means its default
        refuse("tuner: atten is 0; use 20 to 120 dB");
    d_core.freqs_hz = d_zeros.data();
    d_core.n_freqs_hz = d_zeros.size();
    d_core.samp_rate = rate_hz;
    d_core.out_rate_hz =
        d_taps.empty() || rate_hz == *config.samp_rate
            ? config.out_rate_hz
            : rate_hz / std::round(*config.samp_rate / config.out_rate_hz);
    d_core.n_bandwidth_hz = config.bandwidth_hz.size();
    d_core.bandwidth_hz = d_core.n_bandwidth_hz ? config.bandwidth_hz.data() : nullptr;
    d_core.atten = config.atten;
    d_core.input_type = core::sample_type(config.input_type);
}

core::stream tuner_core_config::make(const core::queue& queue) const
{
    return { queue, gpudsp_internal_tuner_operation, &d_core };
}

void tuner_core_config::check() const
{
    gpudsp_internal_format format;
    core::check(gpudsp_internal_stream_preview(
        &gpudsp_internal_tuner_operation, &d_core, nullptr, false, &format, nullptr, 0));
}

bool has_taps(const tuner_config& config)
{
    return std::visit([](const auto& taps) { return !taps.empty(); }, config.taps);
}

// Its impulse response falls as a Gaussian, which is longest for the steepest edge.
double designed_reach(const tuner_config& config, double rate_hz)
{
    double edge_hz = config.bandwidth_hz.empty() ? 0.2 * config.out_rate_hz : INFINITY;
    for (const double hz : config.bandwidth_hz)
        edge_hz = std::min({ edge_hz, hz / 4, 0.6 * config.out_rate_hz - hz / 2 });
    return config.atten * std::log(10.0) / 10 / M_PI * rate_hz / edge_hz;
}

} // namespace gr::gpudsp

#include "blocks/tuner/core_config.h"

#include "tags/tuning.h"

#include <algorithm>

extern "C" const gpudsp_internal_operation gpudsp_internal_tuner_operation;

namespace gr::gpudsp {

void tuner_core_config::take(const std::vector<gr_complexd>& taps)
{
    const bool is_complex = std::any_of(
        taps.begin(), taps.end(), [](gr_complexd tap) { return tap.imag() != 0.0; });
    std::vector<double> numbers;
    for (const gr_complexd tap : taps) {
        numbers.push_back(tap.real());
        if (is_complex)
            numbers.push_back(tap.imag());
    }
    d_taps = { std::move(numbers), core::in_double(d_core) };
    d_taps.lend_as_taps(d_core, is_complex ? 2 : 1);
    d_core.tap_type = is_complex ? GPUDSP_COMPLEX_TAPS : GPUDSP_REAL_TAPS;
}

tuner_core_config::tuner_core_config(const tuner_config& config, double rate_hz)
    : d_zeros(config.freqs_hz.size())
{
    core::set_types(d_core, config);
    if (!config.vector_output)
        core::leave_integers_to_splitter(d_core);
    take(core::taps_of<gr_complexd>("tuner", config));
    if (d_taps.size() == 0 && config.atten == 0.0) // which to the core means its default
        refuse("tuner: atten is 0; use 20 to 120 dB");
    d_core.freqs_hz = d_zeros.data();
    d_core.n_freqs_hz = d_zeros.size();
    d_core.samp_rate = rate_hz;
    d_core.out_rate_hz =
        d_taps.size() == 0 || rate_hz == *config.samp_rate
            ? config.out_rate_hz
            : rate_hz / std::round(*config.samp_rate / config.out_rate_hz);
    d_core.n_bandwidth_hz = config.bandwidth_hz.size();
    d_core.bandwidth_hz = d_core.n_bandwidth_hz ? config.bandwidth_hz.data() : nullptr;
    d_core.atten = config.atten;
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
    const auto has_any = [](const auto& taps) { return !taps.empty(); };
    return std::visit(has_any, config.taps) || std::visit(has_any, config.taps_f64);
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

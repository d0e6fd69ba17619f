#include "blocks.h"

#include <gnuradio/gpudsp/signal_source.h>

namespace {

using config = signal_source_config;

const char* const help =
    R"(Complex tones and noise, made on the device as fast as they are taken.

It acts as a radio would: frequencies are absolute, it sends rx_rate and rx_freq tags,
and a tone that a retune leaves outside the band falls silent.

Args:
    samp_rate: in Hz.
    freqs_hz: up to 128 tones, each within samp_rate / 2 of center_freq.
    amplitudes: one for each tone, or one for all.
    noise_power: the mean |x|**2 of complex Gaussian noise.
    seed: the same seed gives the same noise, on any device.
    n_samples: where the stream ends. None is never.
)";

const binding bound([](py::module& m) {
    block_class<signal_source, config>(m, "signal_source", help)
        .arguments(std::tuple{ required("samp_rate", &config::samp_rate),
                               defaulted("freqs_hz", &config::freqs_hz),
                               defaulted("amplitudes", &config::amplitudes),
                               defaulted("noise_power", &config::noise_power) },
                   std::tuple{ defaulted("seed", &config::seed),
                               defaulted("n_samples", &config::n_samples) })
        .setter("freqs_hz",
                &signal_source::set_freqs_hz,
                "Moves the tones, with no jump in phase.")
        .setter("amplitudes",
                &signal_source::set_amplitudes,
                "One for each tone, or one for all.")
        .setter("noise_power",
                &signal_source::set_noise_power,
                "The mean |x|**2 of the noise.");
});

} // namespace

#include "blocks.h"

#include <gnuradio/gpudsp/signal_source.h>

using namespace py::literals;
using gr::gpudsp::signal_source;

namespace {

const char* const summary =
    R"(Complex tones and noise, made on the device as fast as they are taken.

It acts as a radio would: frequencies are absolute, it sends rx_rate and rx_freq tags, and
a tone that a retune leaves outside the band falls silent. Every setter is safe while
running, and also works as a dictionary sent to the "cmd" port, keyed by argument name.

Args:
    samp_rate: in Hz.
    freqs_hz: up to 128 tones, each within samp_rate / 2 of center_freq.
    amplitudes: one for each tone, or one for all.
    noise_power: the mean |x|**2 of complex Gaussian noise.
    seed: the same seed gives the same noise, on any device.
    n_samples: where the stream ends. None is never.
    device: "auto", "cpu", "cuda" or "cuda:N".
    center_freq: in Hz.
    buffer_bytes: the ring to a CPU block. None sizes it from samp_rate.
)";

signal_source::sptr make(double samp_rate,
                         const py::object& freqs_hz,
                         const py::object& amplitudes,
                         double noise_power,
                         uint64_t seed,
                         std::optional<int64_t> n_samples,
                         const std::string& device,
                         double center_freq,
                         std::optional<int64_t> buffer_bytes)
{
    const gr::gpudsp::signal_source_config config{
        { device, samp_rate, center_freq, buffer_bytes },
        numbers<double>("freqs_hz", freqs_hz),
        numbers<double>("amplitudes", amplitudes),
        noise_power,
        seed,
        n_samples
    };
    const py::gil_scoped_release others_may_run;
    return signal_source::make(config);
}

} // namespace

void bind_signal_source(py::module& m)
{
    block_class<signal_source>(m, "signal_source", summary)
        .def(py::init(&make),
             "samp_rate"_a,
             "freqs_hz"_a = py::none(),
             "amplitudes"_a = 1.0,
             "noise_power"_a = 0.0,
             py::kw_only(),
             "seed"_a = 0,
             "n_samples"_a = py::none(),
             "device"_a = "auto",
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_freqs_hz",
             sequence_setter("freqs_hz", &signal_source::set_freqs_hz),
             "freqs_hz"_a,
             "Moves the tones, with no jump in phase.")
        .def("set_amplitudes",
             sequence_setter("amplitudes", &signal_source::set_amplitudes),
             "amplitudes"_a,
             "One for each tone, or one for all.")
        .def("set_noise_power",
             &signal_source::set_noise_power,
             "noise_power"_a,
             without_gil(),
             "The mean |x|**2 of the noise.")
        .def("set_samp_rate",
             &signal_source::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "Changes the rate, in Hz, and sends tags.")
        .def("set_center_freq",
             &signal_source::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "Retunes, in Hz, and sends tags.");
}

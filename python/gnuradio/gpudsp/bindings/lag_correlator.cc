#include "blocks.h"

#include <gnuradio/gpudsp/lag_correlator.h>

using namespace py::literals;
using gr::gpudsp::lag_correlator;

namespace {

const char* const summary =
    R"(Each input's correlation with input 0, from -max_lag to max_lag.

An output item is complex, [ninputs - 1][2 * max_lag + 1], with the numbers of
scipy.signal.correlate. A late input peaks at a positive lag. Each item's peaks go out on
the "peak" port. Every setter also works as a dictionary sent to the "cmd" port, keyed by
argument name.

Args:
    ninputs: 2 to 64.
    length: samples of each input that give one item.
    max_lag: in samples, under length.
    band_hz: the two ends of the frequencies that count. None is all.
    whiten: keeps only each frequency's phase (GCC-PHAT), so a perfect match reads 1.
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8".
    samp_rate: of an input, in Hz. None takes it from rx_rate tags.
    center_freq: of the inputs, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

lag_correlator::sptr make(int64_t ninputs,
                          int64_t length,
                          int64_t max_lag,
                          const py::object& band_hz,
                          bool whiten,
                          const std::string& device,
                          const std::string& input_type,
                          std::optional<double> samp_rate,
                          double center_freq,
                          std::optional<int64_t> buffer_bytes)
{
    gr::gpudsp::lag_correlator_config config;
    config.ninputs = narrow("ninputs", ninputs);
    config.length = narrow("length", length);
    config.max_lag = narrow("max_lag", max_lag);
    config.band_hz = numbers<double>("band_hz", band_hz);
    config.whiten = whiten;
    config.device = device;
    config.input_type = input_type;
    config.samp_rate = samp_rate;
    config.center_freq = center_freq;
    config.buffer_bytes = buffer_bytes;
    const py::gil_scoped_release others_may_run;
    return lag_correlator::make(config);
}

} // namespace

void bind_lag_correlator(py::module& m)
{
    block_class<lag_correlator>(m, "lag_correlator", summary)
        .def(py::init(&make),
             "ninputs"_a,
             "length"_a,
             "max_lag"_a,
             py::kw_only(),
             "band_hz"_a = py::none(),
             "whiten"_a = false,
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_band_hz",
             sequence_setter("band_hz", &lag_correlator::set_band_hz),
             "band_hz"_a,
             "The two ends in Hz, or None for all.")
        .def("set_whiten",
             &lag_correlator::set_whiten,
             "whiten"_a,
             without_gil(),
             "Whether only each frequency's phase is kept.")
        .def("set_samp_rate",
             &lag_correlator::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The inputs' rate in Hz, from now on.")
        .def("set_center_freq",
             &lag_correlator::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "The inputs' centre in Hz, from now on.")
        .def("flush", &lag_correlator::flush, without_gil(), flush_help)
        .def("plan",
             &lag_correlator::plan,
             without_gil(),
             "The device and the method chosen, for people to read.");
}

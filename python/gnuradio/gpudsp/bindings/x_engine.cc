#include "blocks.h"

#include <gnuradio/gpudsp/x_engine.h>

using namespace py::literals;
using gr::gpudsp::x_engine;

namespace {

const char* const summary =
    R"(The X stage of a correlator, for inputs that are vectors of channels.

An output item is as for xcorr, with the channels in the order that they came. Every setter
also works as a dictionary sent to the "cmd" port, keyed by argument name.

Args:
    ninputs: 2 to 64.
    numchans: values in an input item.
    averages: items in an integration.
    mode: "spectrum", or "continuum", which is the sum of the channels.
    normalize: gives the coherence, V[i,j] / sqrt(V[i,i] V[j,j]).
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8".
    samp_rate: of an input, in Hz. None takes it from rx_rate tags.
    center_freq: of the inputs, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

x_engine::sptr make(int64_t ninputs,
                    int64_t numchans,
                    int64_t averages,
                    const std::string& mode,
                    bool normalize,
                    const std::string& device,
                    const std::string& input_type,
                    std::optional<double> samp_rate,
                    double center_freq,
                    std::optional<int64_t> buffer_bytes)
{
    gr::gpudsp::x_engine_config config;
    config.ninputs = narrow("ninputs", ninputs);
    config.numchans = narrow("numchans", numchans);
    config.averages = averages;
    config.mode = mode;
    config.normalize = normalize;
    config.device = device;
    config.input_type = input_type;
    config.samp_rate = samp_rate;
    config.center_freq = center_freq;
    config.buffer_bytes = buffer_bytes;
    const py::gil_scoped_release others_may_run;
    return x_engine::make(config);
}

} // namespace

void bind_x_engine(py::module& m)
{
    block_class<x_engine>(m, "x_engine", summary)
        .def(py::init(&make),
             "ninputs"_a,
             "numchans"_a,
             "averages"_a,
             py::kw_only(),
             "mode"_a = "spectrum",
             "normalize"_a = false,
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_samp_rate",
             &x_engine::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The inputs' rate in Hz, from now on.")
        .def("set_center_freq",
             &x_engine::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "The inputs' centre in Hz, from now on.")
        .def("bins", &x_engine::bins, without_gil(), "For each baseline.")
        .def("flush", &x_engine::flush, without_gil(), flush_help)
        .def("plan",
             &x_engine::plan,
             without_gil(),
             "The device and the method chosen, for people to read.");
}

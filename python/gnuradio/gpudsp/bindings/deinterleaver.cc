// For the command alone.
#include "blocks/deinterleaver.h"

#include "blocks.h"

namespace {

const binding bound([](py::module& m) {
    py::class_<deinterleaver, gr::block, gr::basic_block, deinterleaver::sptr>(
        m, "_Deinterleaver")
        .def(py::init([](int n_streams,
                         const std::string& input_type,
                         const std::string& device,
                         std::optional<double> samp_rate,
                         double center_freq,
                         std::optional<int64_t> buffer_bytes) {
                 return call_without_gil([&] {
                     return deinterleaver::make(
                         n_streams,
                         input_type,
                         { device, samp_rate, center_freq, buffer_bytes });
                 });
             }),
             py::arg("n_streams"),
             py::kw_only(),
             py::arg("input_type"),
             py::arg("device"),
             py::arg("samp_rate") = py::none(),
             py::arg("center_freq") = 0.0,
             py::arg("buffer_bytes") = py::none());
});

} // namespace

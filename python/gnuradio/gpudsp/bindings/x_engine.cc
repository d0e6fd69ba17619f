#include "blocks.h"

#include <gnuradio/gpudsp/x_engine.h>

namespace {

using config = x_engine_config;

const char* const help =
    R"(The X stage of a correlator, for inputs that are vectors of channels.

An output item is as for xcorr, with the channels in the order that they came.

Args:
    ninputs: 2 to 64.
    numchans: values in an input item.
    averages: items in an integration.
    mode: "spectrum", or "continuum", which is the sum of the channels.
    normalize: gives the coherence, V[i,j] / sqrt(V[i,i] V[j,j]).
)";

const binding bound([](py::module& m) {
    block_class<x_engine, config>(m, "x_engine", help)
        .arguments(std::tuple{ required("ninputs", &config::ninputs),
                               required("numchans", &config::numchans),
                               required("averages", &config::averages) },
                   std::tuple{ defaulted("mode", &config::mode),
                               defaulted("normalize", &config::normalize) })
        .method("bins", &x_engine::bins, "For each baseline.");
});

} // namespace

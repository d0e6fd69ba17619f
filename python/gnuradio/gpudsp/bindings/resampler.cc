#include "blocks.h"

#include <gnuradio/gpudsp/resampler.h>

namespace {

using config = resampler_config;

const char* const help =
    R"(Resamples by interpolation / decimation, as filter.rational_resampler_* does.

The output is real if the input and tap_type are both real, and else complex. A finite
stream of N items gives ceil(N * interpolation / decimation). rx_rate and rx_time tags
are made true for the output.

Args:
    interpolation, decimation: whole numbers, up to 2**24 in lowest terms.
    taps: a low-pass filter at the interpolated rate, whose sum is the interpolation for
        unit gain. None reduces the ratio, and designs the stock block's filter.
    fractional_bw: where the designed pass band ends, over the lower of the two rates.
    vlen: streams in an item. Each is resampled by itself.
    align: "stock" gives the stock block's samples, which are early by half the filter.
        "causal" gives scipy.signal.upfirdn's, which are late by as much. "centered"
        gives resample_poly's, which are on time.
    tap_type: "real" or "complex".
)";

resampler_taps_f64 taps_of(const py::object& given)
{
    return numbers<gr_complexd>("taps", given, 1 << 24);
}

void store_taps(config& c, const py::object& given) { c.taps_f64 = taps_of(given); }

void set_taps(resampler& block, const py::object& given)
{
    const resampler_taps_f64 taps = taps_of(given);
    call_without_gil([&] { block.set_taps_f64(taps); });
}

const binding bound([](py::module& m) {
    block_class<resampler, config>(m, "resampler", help)
        .arguments(std::tuple{ required("interpolation", &config::interpolation),
                               required("decimation", &config::decimation),
                               custom(py::arg("taps") = py::none(), store_taps),
                               defaulted("fractional_bw", &config::fractional_bw) },
                   std::tuple{ defaulted("vlen", &config::vlen),
                               defaulted("align", &config::align),
                               defaulted("tap_type", &config::tap_type) })
        .method("interpolation",
                &resampler::interpolation,
                "As given, or in lowest terms if the block was made with no taps.")
        .method("decimation", &resampler::decimation, "Likewise.")
        .def("set_taps",
             &set_taps,
             py::arg("taps"),
             "Changes the filter and loses no sample. None or [] gives the designed one.")
        .method(
            "taps",
            &resampler::taps_f64,
            "The taps in use. The stock alignment pads them, as the stock block does.")
        .method("delay_samples",
                &resampler::delay_samples,
                "How late the signal comes out, in input samples. Negative is early.");
});

} // namespace

#include "blocks.h"

#include <gnuradio/gpudsp/resampler.h>

using namespace py::literals;
using gr::gpudsp::resampler;

namespace {

const char* const summary =
    R"(Resamples by interpolation / decimation, as filter.rational_resampler_* does.

The output is float if the input and tap_type are both real, and else complex. A finite
stream of N items gives ceil(N * interpolation / decimation). rx_rate and rx_time tags
are made true for the output. Every setter is safe while running, and also works as a
dictionary sent to the "cmd" port, keyed by argument name.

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
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8".
    samp_rate: of the input, in Hz. None takes it from rx_rate tags.
    center_freq: in Hz, sent on as an rx_freq tag. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

constexpr py::ssize_t max_taps = 1 << 24;

resampler::sptr make(int64_t interpolation,
                     int64_t decimation,
                     const py::object& taps,
                     double fractional_bw,
                     int64_t vlen,
                     const std::string& align,
                     const std::string& tap_type,
                     const std::string& device,
                     const std::string& input_type,
                     std::optional<double> samp_rate,
                     double center_freq,
                     std::optional<int64_t> buffer_bytes)
{
    const gr::gpudsp::resampler_config config{
        { device, samp_rate, center_freq, buffer_bytes },
        interpolation,
        decimation,
        numbers<gr_complex>("taps", taps, max_taps),
        fractional_bw,
        narrow("vlen", vlen),
        align,
        tap_type,
        input_type
    };
    const py::gil_scoped_release others_may_run;
    return resampler::make(config);
}

void set_taps(resampler& block, const py::object& given)
{
    const gr::gpudsp::resampler_taps taps = numbers<gr_complex>("taps", given, max_taps);
    const py::gil_scoped_release others_may_run;
    block.set_taps(taps);
}

} // namespace

void bind_resampler(py::module& m)
{
    block_class<resampler>(m, "resampler", summary)
        .def(py::init(&make),
             "interpolation"_a,
             "decimation"_a,
             "taps"_a = py::none(),
             "fractional_bw"_a = 0.4,
             py::kw_only(),
             "vlen"_a = 1,
             "align"_a = "stock",
             "tap_type"_a = "real",
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("interpolation",
             &resampler::interpolation,
             "As given, or in lowest terms if the block was made with no taps.")
        .def("decimation", &resampler::decimation, "Likewise.")
        .def("set_taps",
             &set_taps,
             "taps"_a,
             "Changes the filter and loses no sample. None or [] gives the designed one.")
        .def("taps",
             &resampler::taps,
             without_gil(),
             "The taps in use. The stock alignment pads them, as the stock block does.")
        .def("delay_samples",
             &resampler::delay_samples,
             without_gil(),
             "How late the signal comes out, in input samples. Negative is early.")
        .def("set_samp_rate",
             &resampler::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The input's rate in Hz, from now on.")
        .def("set_center_freq",
             &resampler::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "The centre in Hz, from now on.")
        .def("plan",
             &resampler::plan,
             without_gil(),
             "The device and the method chosen, for people to read.");
}

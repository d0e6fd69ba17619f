#include "blocks.h"

#include <gnuradio/gpudsp/channelizer.h>

using namespace py::literals;
using gr::gpudsp::channelizer;

namespace {

const char* const summary =
    R"(Splits a stream into equal channels, with the samples of pfb.channelizer_ccf.

Channel k is centred on k / numchans of the input rate, and the upper half are the
negative frequencies. Each comes out as complex floats, at oversample_rate / numchans of
the input rate, (len(taps) - 1) / 2 input samples late. rx_rate, rx_freq and rx_time tags
are made true for each channel. Every setter is safe while running, and also works as a
dictionary sent to the "cmd" port, keyed by argument name.

Args:
    numchans: 1 to 2**20.
    taps: a real low-pass filter at the input rate. None designs one with unit gain, flat
        to 0.4 of the channel spacing and atten dB down from 0.6.
    oversample_rate: numchans / i, for a whole i from 1 to numchans.
    atten: the designed filter's stop band in dB, up to 140.
    channel_map: the channel for each output. There are only that many outputs.
    channel_freqs_hz: or a frequency for each, which needs samp_rate.
    vector_output: one port of vectors, instead of a port for each channel.
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8". An item is one sample.
    samp_rate: of the input, in Hz. None takes it from rx_rate tags.
    center_freq: of the input, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

constexpr py::ssize_t max_taps = 1 << 27;

channelizer::sptr make(int64_t numchans,
                       const py::object& taps,
                       double oversample_rate,
                       double atten,
                       const py::object& channel_map,
                       const py::object& channel_freqs_hz,
                       bool vector_output,
                       const std::string& device,
                       const std::string& input_type,
                       std::optional<double> samp_rate,
                       double center_freq,
                       std::optional<int64_t> buffer_bytes)
{
    const gr::gpudsp::channelizer_config config{
        { device, samp_rate, center_freq, buffer_bytes },
        narrow("numchans", numchans),
        numbers<float>("taps", taps, max_taps),
        oversample_rate,
        atten,
        numbers<int>("channel_map", channel_map),
        numbers<double>("channel_freqs_hz", channel_freqs_hz),
        vector_output,
        input_type
    };
    const py::gil_scoped_release others_may_run;
    return channelizer::make(config);
}

} // namespace

void bind_channelizer(py::module& m)
{
    block_class<channelizer>(m, "channelizer", summary)
        .def(py::init(&make),
             "numchans"_a,
             "taps"_a = py::none(),
             "oversample_rate"_a = 1,
             "atten"_a = 100,
             py::kw_only(),
             "channel_map"_a = py::none(),
             "channel_freqs_hz"_a = py::none(),
             "vector_output"_a = false,
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_taps",
             sequence_setter("taps", &channelizer::set_taps, max_taps),
             "taps"_a,
             "Changes the filter and loses no sample. None or [] gives the designed one.")
        .def("taps",
             &channelizer::taps,
             without_gil(),
             "The taps as the stock block gives them: a list for each branch.")
        .def("delay_samples",
             &channelizer::delay_samples,
             without_gil(),
             "How late the output is with symmetric taps, in input samples.")
        .def("set_channel_map",
             sequence_setter("channel_map", &channelizer::set_channel_map),
             "channel_map"_a,
             "Output i carries channel channel_map[i]. [] changes nothing.")
        .def("channel_map",
             &channelizer::channel_map,
             without_gil(),
             "The channel that each output carries.")
        .def("set_channel_freqs_hz",
             sequence_setter("channel_freqs_hz", &channelizer::set_channel_freqs_hz),
             "channel_freqs_hz"_a,
             "Output i carries the channel nearest frequency i, also after a retune.")
        .def("channel_freqs_hz",
             &channelizer::channel_freqs_hz,
             without_gil(),
             "The centre of each output's channel, or [] while the rate is not known.")
        .def("set_samp_rate",
             &channelizer::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The input's rate in Hz, from now on.")
        .def("set_center_freq",
             &channelizer::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "The input's centre in Hz, from now on.")
        .def("declare_sample_delay",
             &channelizer::declare_sample_delay,
             "delay"_a,
             without_gil(),
             "Moves tags later by delay * numchans input samples, as the stock block "
             "does.")
        .def("plan",
             &channelizer::plan,
             without_gil(),
             "The device and the method chosen, for people to read.");
}

#include "blocks.h"

#include <gnuradio/gpudsp/channelizer.h>

namespace {

using config = channelizer_config;

const char* const help =
    R"(Splits a stream into equal channels, with the samples of pfb.channelizer_ccf.

Channel k is centred on k / numchans of the input rate, and the upper half are the
negative frequencies. Each comes out as complex samples, at oversample_rate / numchans of
the input rate, (len(taps) - 1) / 2 input samples late. rx_rate, rx_freq and rx_time
tags are made true for each channel.

Args:
    numchans: 1 to 2**20.
    taps: a real low-pass filter at the input rate. None designs one with unit gain, flat
        to passband and atten dB down from passband + 0.2.
    oversample_rate: numchans / i, for a whole i from 1 to numchans.
    atten: the designed filter's stop band in dB, up to 140.
    passband: where its pass band ends, in channel spacings from the channel's centre. Up
        to oversample_rate / 2 - 0.1.
    channel_map: the channel for each output. There are only that many outputs.
    channel_freqs_hz: or a frequency for each, which needs samp_rate.
    vector_output: one port of vectors, instead of a port for each channel.
)";

constexpr py::ssize_t max_taps = 1 << 27;

const binding bound([](py::module& m) {
    block_class<channelizer, config>(m, "channelizer", help)
        .arguments(std::tuple{ required("numchans", &config::numchans),
                               defaulted("taps", &config::taps_f64, max_taps),
                               defaulted("oversample_rate", &config::oversample_rate),
                               defaulted("atten", &config::atten) },
                   std::tuple{ defaulted("passband", &config::passband),
                               defaulted("channel_map", &config::channel_map),
                               defaulted("channel_freqs_hz", &config::channel_freqs_hz),
                               defaulted("vector_output", &config::vector_output) })
        .setter(
            "taps",
            &channelizer::set_taps_f64,
            "Changes the filter and loses no sample. None or [] gives the designed one.",
            max_taps)
        .method("taps",
                &channelizer::taps_f64,
                "The taps as the stock block gives them: a list for each branch.")
        .method("delay_samples",
                &channelizer::delay_samples,
                "How late the output is with symmetric taps, in input samples.")
        .setter("channel_map",
                &channelizer::set_channel_map,
                "Output i carries channel channel_map[i]. [] changes nothing.")
        .method("channel_map",
                &channelizer::channel_map,
                "The channel that each output carries.")
        .setter("channel_freqs_hz",
                &channelizer::set_channel_freqs_hz,
                "Output i carries the channel nearest frequency i, also after a retune.")
        .method("channel_freqs_hz",
                &channelizer::channel_freqs_hz,
                "The centre of each output's channel, or [] while the rate is not known.")
        .method("declare_sample_delay",
                &channelizer::declare_sample_delay,
                py::arg("delay"),
                "Moves tags later by delay * numchans input samples, as the stock block "
                "does.");
});

} // namespace

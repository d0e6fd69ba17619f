#include "blocks.h"

#include <gnuradio/gpudsp/synthesizer.h>

namespace {

using config = synthesizer_config;

const char* const help =
    R"(Joins equal channels into one stream, with the samples of pfb_synthesizer_ccf.

Channel k is centred on k / numchans of the output rate, and the upper half are the
negative frequencies. The output is complex, at numchans / oversample_rate times
the input rate, (len(taps) - 1) / 2 output samples late. samp_rate is a channel's rate,
and center_freq the centre of the whole band.

Args:
    numchans: 1 to 2**20.
    taps: a real low-pass filter at the output rate. None designs one with unit gain, flat
        to 0.4 of the channel spacing and atten dB down from 0.6. If oversampled, it
        inverts a channelizer with the same numchans, oversample_rate, atten and passband.
    oversample_rate: numchans / i, for a whole i from 1 to numchans.
    atten: the designed filter's stop band in dB, up to 140.
    passband: that of the channelizer to invert.
    channel_map: the channel for each input. There are only that many inputs, and those
        of one channel are added.
    channel_freqs_hz: or a frequency for each, which needs samp_rate.
    vector_input: one port of vectors, instead of a port for each channel.
)";

constexpr py::ssize_t max_taps = 1 << 27;

const binding bound([](py::module& m) {
    block_class<synthesizer, config>(m, "synthesizer", help)
        .arguments(std::tuple{ required("numchans", &config::numchans),
                               defaulted("taps", &config::taps_f64, max_taps),
                               defaulted("oversample_rate", &config::oversample_rate),
                               defaulted("atten", &config::atten) },
                   std::tuple{ defaulted("passband", &config::passband),
                               defaulted("channel_map", &config::channel_map),
                               defaulted("channel_freqs_hz", &config::channel_freqs_hz),
                               defaulted("vector_input", &config::vector_input) })
        .setter(
            "taps",
            &synthesizer::set_taps_f64,
            "Changes the filter and loses no sample. None or [] gives the designed one.",
            max_taps)
        .method("taps",
                &synthesizer::taps_f64,
                "The taps as the stock block gives them: a list for each branch.")
        .method("delay_samples",
                &synthesizer::delay_samples,
                "How late the output is with symmetric taps, in input samples.")
        .setter("channel_map",
                &synthesizer::set_channel_map,
                "Input i goes to channel channel_map[i]. [] changes nothing.")
        .method("channel_map",
                &synthesizer::channel_map,
                "The channel that each input goes to.")
        .setter("channel_freqs_hz",
                &synthesizer::set_channel_freqs_hz,
                "Input i goes to the channel nearest frequency i.")
        .method("channel_freqs_hz",
                &synthesizer::channel_freqs_hz,
                "The centre of each input's channel, or [] while the rate is not known.");
});

} // namespace

#include "blocks.h"

#include <gnuradio/gpudsp/arb_resampler.h>

namespace {

using config = arb_resampler_config;

constexpr py::ssize_t most_taps = 1 << 22;

const char* const help =
    R"(Resamples by any rate, as filter.pfb.arb_resampler_* does, with exact time.

The output is real for a real input, and else complex. At one rate, a finite stream of N
items gives ceil(N * rate). No tag is lost, and rx_rate and rx_time are made true for the
output.

Args:
    rate: outputs for each input, from 1e-6 to 1e6.
    taps: a real low-pass filter at flt_size times the input's rate, whose sum is flt_size
        for unit gain. It gives the stock block's samples and delay. None designs a filter
        that has no delay, and is flat to 0.4 of the lower rate, whatever set_rate says.
    flt_size: given taps for each input sample.
    atten: the designed filter's stop band in dB, from 0.6 of the lower rate.
    vlen: streams in an item. Each is resampled by itself.
)";

const binding bound([](py::module& m) {
    block_class<arb_resampler, config>(m, "arb_resampler", help)
        .arguments(std::tuple{ required("rate", &config::rate),
                               defaulted("taps", &config::taps_f64, most_taps),
                               defaulted("flt_size", &config::flt_size),
                               defaulted("atten", &config::atten) },
                   std::tuple{ defaulted("vlen", &config::vlen) })
        .setter("rate",
                &arb_resampler::set_rate,
                "Goes on at another rate, with no jump in time, and loses no tag.")
        .method("rate", &arb_resampler::rate, "The one that was last set.")
        .setter(
            "taps",
            &arb_resampler::set_taps_f64,
            "Changes the filter and loses no sample. None or [] gives the designed one.",
            most_taps)
        .method(
            "taps", &arb_resampler::taps_f64, "As given, so [] for the designed filter.")
        .method("delay_samples",
                &arb_resampler::delay_samples,
                "How late the signal comes out, in input samples.");
});

} // namespace

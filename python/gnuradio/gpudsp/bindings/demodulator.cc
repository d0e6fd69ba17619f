#include "blocks.h"

#include <gnuradio/gpudsp/demodulator.h>

namespace {

using config = demodulator_config;

const char* const help = R"(Turns complex channels that are centred on 0 Hz into audio.

Full modulation gives 0.9. With a squelch, the tags squelch_sob and squelch_eob mark each
transmission, and their value is the stream's place in the item.

Args:
    mode: "nfm", "wfm", "am", "usb", "lsb" or "cw". Or "fm", the bare discriminator, which
        gives 1 at deviation_hz and suits data decoders.
    samp_rate: of the input, in Hz.
    audio_rate_hz: any rate. None is samp_rate.
    deviation_hz: what full modulation is in FM. None is 75e3 for "wfm", and else 5e3.
    deemphasis_s: FM's time constant, or 0. None is 75e-6, but 0 for "fm".
    squelch_db: the power, in dB of full scale, under which the audio is zeros. One value,
        or one for each stream.
    squelch_hysteresis_db, squelch_hang_s: the squelch closes this long after the power
        has fallen this far under squelch_db.
    audio_bandwidth_hz: where the flat band ends, or its width for "cw".
    agc: whether "am", "usb", "lsb" and "cw" are brought to full scale.
    stereo: whether "wfm" has two ports, left and right.
    vlen: streams in an item. Each is demodulated by itself.
)";

const binding bound([](py::module& m) {
    block_class<demodulator, config, samp_rate_is::required>(m, "demodulator", help)
        .arguments(std::tuple{ required("mode", &config::mode),
                               required("samp_rate", &config::samp_rate),
                               defaulted("audio_rate_hz", &config::audio_rate_hz) },
                   std::tuple{
                       defaulted("deviation_hz", &config::deviation_hz),
                       defaulted("deemphasis_s", &config::deemphasis_s),
                       defaulted("squelch_db", &config::squelch_db),
                       defaulted("squelch_hysteresis_db", &config::squelch_hysteresis_db),
                       defaulted("squelch_hang_s", &config::squelch_hang_s),
                       defaulted("audio_bandwidth_hz", &config::audio_bandwidth_hz),
                       defaulted("agc", &config::agc),
                       defaulted("stereo", &config::stereo),
                       defaulted("vlen", &config::vlen) })
        .setter("mode", &demodulator::set_mode, "Changes the mode and loses no sample.")
        .setter("squelch_db",
                &demodulator::set_squelch_db,
                "One level, or one for each stream, or None. It compiles nothing.");
});

} // namespace

#include "blocks.h"

#include <gnuradio/gpudsp/tuner.h>

// Python reads the table, since it may be an array of any library, or a file.
template <>
struct from_python<doppler_table> {
    using given = py::object;
    static doppler_table convert(const char*, const given& value, py::ssize_t)
    {
        const py::object read = py::module::import("gpudsp._doppler").attr("table_of");
        return read(value).attr("tolist")().cast<doppler_table>();
    }
    static py::object shown(const doppler_table&) { return py::none(); }
};

namespace {

using config = tuner_config;

const char* const help =
    R"(Moves each of many frequencies to 0 Hz, filters, and resamples to any rate.

Each comes out as complex samples, with true rx_rate, rx_freq and rx_time tags. When the
radio is retuned, the tuners stay where they are. One that is then outside the band gives
zeros.

Args:
    freqs_hz: 1 to 65536. They are absolute if a centre is known, and else offsets.
    samp_rate: of the input, in Hz.
    out_rate_hz: any rate up to samp_rate.
    bandwidth_hz: the flat, two-sided pass band, for all tuners or for each. None is 0.8
        out_rate_hz.
    taps: a low-pass filter at samp_rate in place of that, for a whole decimation. The
        samples are then those of filter.freq_xlating_fir_filter_ccf.
    atten: the designed filter's stop band, 20 to 120 dB.
    doppler: rows of a time in seconds, and then the Hz to add to all the frequencies or to
        each; or the path of a text file of those.
    start_time: of the first sample, for that table: seconds, a datetime or ISO text. None
        takes it from rx_time tags.
    vector_output: one port of vectors, instead of a port for each tuner.
)";

constexpr py::ssize_t max_tuners = 1 << 16, max_taps = 1 << 24;

void store_taps(config& to, const py::object& given)
{
    to.taps_f64 = numbers<gr_complexd>("taps", given, max_taps);
}

void store_start_time(config& to, const py::object& given)
{
    to.start_time = py::module::import("gpudsp._doppler")
                        .attr("start_of")(given)
                        .cast<std::optional<double>>();
}

const binding bound([](py::module& m) {
    block_class<tuner, config, samp_rate_is::required>(m, "tuner", help)
        .arguments(
            std::tuple{ required("freqs_hz", &config::freqs_hz, max_tuners),
                        required("samp_rate", &config::samp_rate),
                        required("out_rate_hz", &config::out_rate_hz) },
            std::tuple{ defaulted("bandwidth_hz", &config::bandwidth_hz, max_tuners),
                        custom(py::arg("taps") = py::none(), store_taps),
                        defaulted("atten", &config::atten),
                        defaulted("doppler", &config::doppler),
                        custom(py::arg("start_time") = py::none(), store_start_time),
                        defaulted("vector_output", &config::vector_output) })
        .setter("freqs_hz",
                &tuner::set_freqs_hz,
                "Retunes from the next input sample on, and keeps each phase.")
        .method("freqs_hz",
                &tuner::freqs_hz,
                "Each tuner's frequency, with the centre, and without the Doppler table.")
        .setter("doppler",
                &tuner::set_doppler,
                "Another table or file, or None. It keeps each phase.")
        .method("delay_samples",
                &tuner::delay_samples,
                "How late the output is with symmetric taps, in input samples.");
});

} // namespace

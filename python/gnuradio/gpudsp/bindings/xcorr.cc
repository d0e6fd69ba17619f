#include "blocks.h"

#include <gnuradio/gpudsp/xcorr.h>

using namespace py::literals;

namespace {

using config = xcorr_config;

const char* const help =
    R"(An FX correlator, with delay correction and calibration.

An output item is V[i,j] = mean(X_i conj(X_j)) as [baseline][bin], for the baselines
(0,0), (0,1) ... (1,1) ... There are numchans bins, or numchans // 2 + 1 for real input.
Results of calibrations go out on the "calibration" port. The "cmd" port also takes
{"calibrate": True} and {"flush": True}.

Args:
    ninputs: 2 to 64.
    numchans: the FFT's length.
    averages: frames of numchans samples in an integration.
    taps, taps_per_channel: a real low-pass filter, or the length of the block's own.
    offset_samples: how late each input is through buffering, which leaves the carrier.
    delay_s: how late each is through a cable or the geometry, which turns the carrier.
    calibrate: whether to find offset_samples, phase_rad and gain at the start.
    shift: ascending frequencies, instead of FFT order. Only for complex input.
    delay_rate, phase_rad, phase_rate_rad_s, gain: more of each input's errors to undo.
    remove_dc: takes the mean out of each frame's window.
    mode, band_hz: "spectrum", or "continuum", which is one bin: the sum of those from one
        frequency to another, or of all.
    normalize: gives the coherence, V[i,j] / sqrt(V[i,i] V[j,j]).
    calibration_samples: of each input, in one calibration.
    calibration_period_s: calibrates at the start, and then this often.
    max_lag: how far a calibration looks, either way. None is half of its samples.
    false_alarm: the chance that a calibration locks on an unrelated input.
    max_skew_samples: that an input may run ahead of the others. None is 2**23, or with
        more than 8 inputs, 2**26 among them.
)";

const char* const for_each_input = "One for each input, from the next frame on.";

py::dict corrections(const xcorr& block)
{
    const auto c = call_without_gil([&] { return block.corrections(); });
    return py::dict("offset_samples"_a = c.offset_samples,
                    "delay_s"_a = c.delay_s,
                    "delay_rate"_a = c.delay_rate,
                    "phase_rad"_a = c.phase_rad,
                    "phase_rate_rad_s"_a = c.phase_rate_rad_s,
                    "gain"_a = c.gain);
}

py::dict calibration(const xcorr& block)
{
    const auto c = call_without_gil([&] { return block.calibration(); });
    return py::dict("offset_samples"_a = c.offset_samples,
                    "phase_rad"_a = c.phase_rad,
                    "gain"_a = c.gain,
                    "samp_rate"_a = c.samp_rate,
                    "center_freq"_a = c.center_freq);
}

void set_calibration(xcorr& block,
                     const py::object& offset_samples,
                     const py::object& phase_rad,
                     const py::object& gain,
                     std::optional<double> samp_rate,
                     std::optional<double> center_freq)
{
    const xcorr_calibration given{ numbers<double>("offset_samples", offset_samples),
                                   numbers<double>("phase_rad", phase_rad),
                                   numbers<double>("gain", gain),
                                   samp_rate,
                                   center_freq };
    call_without_gil([&] { block.set_calibration(given); });
}

auto on_file(const char* function)
{
    return [function](const py::object& block, const py::object& path) {
        py::module::import("gnuradio.gpudsp._calibration_file")
            .attr(function)(block, path);
    };
}

const binding bound([](py::module& m) {
    block_class<xcorr, config>(m, "xcorr", help)
        .arguments(
            std::tuple{ required("ninputs", &config::ninputs),
                        required("numchans", &config::numchans),
                        required("averages", &config::averages) },
            std::tuple{ defaulted("taps", &config::taps_f64, 1 << 26),
                        defaulted("taps_per_channel", &config::taps_per_channel),
                        defaulted("offset_samples", &config::offset_samples),
                        defaulted("delay_s", &config::delay_s),
                        defaulted("calibrate", &config::calibrate),
                        defaulted("shift", &config::shift),
                        defaulted("delay_rate", &config::delay_rate),
                        defaulted("phase_rad", &config::phase_rad),
                        defaulted("phase_rate_rad_s", &config::phase_rate_rad_s),
                        defaulted("gain", &config::gain),
                        defaulted("remove_dc", &config::remove_dc),
                        defaulted("mode", &config::mode),
                        defaulted("band_hz", &config::band_hz),
                        defaulted("normalize", &config::normalize),
                        defaulted("calibration_samples", &config::calibration_samples),
                        defaulted("calibration_period_s", &config::calibration_period_s),
                        defaulted("max_lag", &config::max_lag),
                        defaulted("false_alarm", &config::false_alarm),
                        defaulted("max_skew_samples", &config::max_skew_samples) })
        .setter("offset_samples", &xcorr::set_offset_samples, for_each_input)
        .setter("delay_s", &xcorr::set_delay_s, for_each_input)
        .setter("delay_rate", &xcorr::set_delay_rate, for_each_input)
        .setter("phase_rad", &xcorr::set_phase_rad, for_each_input)
        .setter("phase_rate_rad_s", &xcorr::set_phase_rate_rad_s, for_each_input)
        .setter("gain", &xcorr::set_gain, for_each_input)
        .setter("band_hz", &xcorr::set_band_hz, "The two ends in Hz, or None for all.")
        .method("calibrate", &xcorr::calibrate, "Calibrates on the next samples.")
        .method("locked",
                &xcorr::locked,
                "Whether every input has a calibration that still holds.")
        .def("corrections",
             &corrections,
             "As they stand now, by name, apart from any tracker's delays.")
        .def("_calibration", &calibration)
        .def("_set_calibration",
             &set_calibration,
             "offset_samples"_a,
             "phase_rad"_a,
             "gain"_a,
             "samp_rate"_a = py::none(),
             "center_freq"_a = py::none())
        .def("save_calibration",
             on_file("save"),
             "path"_a,
             "Writes offset_samples, phase_rad and gain as JSON, with their tuning.")
        .def("load_calibration",
             on_file("load"),
             "path"_a,
             "Sets what save_calibration wrote.")
        .method("bins", &xcorr::bins, "For each baseline.");
});

} // namespace

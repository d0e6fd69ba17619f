#include "blocks.h"

#include <gnuradio/gpudsp/xcorr.h>

using namespace py::literals;
using gr::gpudsp::xcorr;

namespace {

const char* const summary =
    R"(An FX correlator, with delay correction and calibration.

An output item is V[i,j] = mean(X_i conj(X_j)) as [baseline][bin], for the baselines (0,0),
(0,1) ... (1,1) ... There are numchans bins, or numchans // 2 + 1 for real input. Results of
calibrations go out on the "calibration" port. Every setter also works as a dictionary sent
to the "cmd" port, keyed by argument name, and so do {"calibrate": True} and
{"flush": True}.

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
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8".
    samp_rate: of an input, in Hz. None takes it from rx_rate tags.
    center_freq: of the inputs, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

xcorr::sptr make(int64_t ninputs,
                 int64_t numchans,
                 int64_t averages,
                 const py::object& taps,
                 int64_t taps_per_channel,
                 const py::object& offset_samples,
                 const py::object& delay_s,
                 bool calibrate,
                 bool shift,
                 const py::object& delay_rate,
                 const py::object& phase_rad,
                 const py::object& phase_rate_rad_s,
                 const py::object& gain,
                 bool remove_dc,
                 const std::string& mode,
                 const py::object& band_hz,
                 bool normalize,
                 int64_t calibration_samples,
                 std::optional<double> calibration_period_s,
                 std::optional<int64_t> max_lag,
                 double false_alarm,
                 std::optional<int64_t> max_skew_samples,
                 const std::string& device,
                 const std::string& input_type,
                 std::optional<double> samp_rate,
                 double center_freq,
                 std::optional<int64_t> buffer_bytes)
{
    gr::gpudsp::xcorr_config config;
    config.ninputs = narrow("ninputs", ninputs);
    config.numchans = narrow("numchans", numchans);
    config.averages = averages;
    config.taps = numbers<float>("taps", taps, 1 << 26);
    config.taps_per_channel = narrow("taps_per_channel", taps_per_channel);
    config.offset_samples = numbers<double>("offset_samples", offset_samples);
    config.delay_s = numbers<double>("delay_s", delay_s);
    config.calibrate = calibrate;
    config.shift = shift;
    config.delay_rate = numbers<double>("delay_rate", delay_rate);
    config.phase_rad = numbers<double>("phase_rad", phase_rad);
    config.phase_rate_rad_s = numbers<double>("phase_rate_rad_s", phase_rate_rad_s);
    config.gain = numbers<double>("gain", gain);
    config.remove_dc = remove_dc;
    config.mode = mode;
    config.band_hz = numbers<double>("band_hz", band_hz);
    config.normalize = normalize;
    config.calibration_samples = narrow("calibration_samples", calibration_samples);
    config.calibration_period_s = calibration_period_s;
    config.max_lag = narrow("max_lag", max_lag);
    config.false_alarm = false_alarm;
    config.max_skew_samples = narrow("max_skew_samples", max_skew_samples);
    config.device = device;
    config.input_type = input_type;
    config.samp_rate = samp_rate;
    config.center_freq = center_freq;
    config.buffer_bytes = buffer_bytes;
    const py::gil_scoped_release others_may_run;
    return xcorr::make(config);
}

py::dict corrections(const xcorr& block)
{
    const auto c = [&] {
        const py::gil_scoped_release others_may_run;
        return block.corrections();
    }();
    return py::dict("offset_samples"_a = c.offset_samples,
                    "delay_s"_a = c.delay_s,
                    "delay_rate"_a = c.delay_rate,
                    "phase_rad"_a = c.phase_rad,
                    "phase_rate_rad_s"_a = c.phase_rate_rad_s,
                    "gain"_a = c.gain);
}

py::dict calibration(const xcorr& block)
{
    const auto c = [&] {
        const py::gil_scoped_release others_may_run;
        return block.calibration();
    }();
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
    const gr::gpudsp::xcorr_calibration given{ numbers<double>("offset_samples",
                                                               offset_samples),
                                               numbers<double>("phase_rad", phase_rad),
                                               numbers<double>("gain", gain),
                                               samp_rate,
                                               center_freq };
    const py::gil_scoped_release others_may_run;
    block.set_calibration(given);
}

auto on_file(const char* function)
{
    return [function](const py::object& block, const py::object& path) {
        py::module::import("gnuradio.gpudsp._calibration_file")
            .attr(function)(block, path);
    };
}

} // namespace

void bind_xcorr(py::module& m)
{
    block_class<xcorr>(m, "xcorr", summary)
        .def(py::init(&make),
             "ninputs"_a,
             "numchans"_a,
             "averages"_a,
             py::kw_only(),
             "taps"_a = py::none(),
             "taps_per_channel"_a = 4,
             "offset_samples"_a = py::none(),
             "delay_s"_a = py::none(),
             "calibrate"_a = false,
             "shift"_a = false,
             "delay_rate"_a = py::none(),
             "phase_rad"_a = py::none(),
             "phase_rate_rad_s"_a = py::none(),
             "gain"_a = py::none(),
             "remove_dc"_a = false,
             "mode"_a = "spectrum",
             "band_hz"_a = py::none(),
             "normalize"_a = false,
             "calibration_samples"_a = 1 << 18,
             "calibration_period_s"_a = py::none(),
             "max_lag"_a = py::none(),
             "false_alarm"_a = 1e-6,
             "max_skew_samples"_a = py::none(),
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_offset_samples",
             sequence_setter("offset_samples", &xcorr::set_offset_samples),
             "offset_samples"_a,
             "One for each input, from the next frame on.")
        .def("set_delay_s",
             sequence_setter("delay_s", &xcorr::set_delay_s),
             "delay_s"_a,
             "One for each input, from the next frame on.")
        .def("set_delay_rate",
             sequence_setter("delay_rate", &xcorr::set_delay_rate),
             "delay_rate"_a,
             "One for each input, from the next frame on.")
        .def("set_phase_rad",
             sequence_setter("phase_rad", &xcorr::set_phase_rad),
             "phase_rad"_a,
             "One for each input, from the next frame on.")
        .def("set_phase_rate_rad_s",
             sequence_setter("phase_rate_rad_s", &xcorr::set_phase_rate_rad_s),
             "phase_rate_rad_s"_a,
             "One for each input, from the next frame on.")
        .def("set_gain",
             sequence_setter("gain", &xcorr::set_gain),
             "gain"_a,
             "One for each input, from the next frame on.")
        .def("set_band_hz",
             sequence_setter("band_hz", &xcorr::set_band_hz),
             "band_hz"_a,
             "The two ends in Hz, or None for all.")
        .def("set_samp_rate",
             &xcorr::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The inputs' rate in Hz, from now on.")
        .def("set_center_freq",
             &xcorr::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "The inputs' centre in Hz, from now on.")
        .def("calibrate",
             &xcorr::calibrate,
             without_gil(),
             "Calibrates on the next samples.")
        .def("locked",
             &xcorr::locked,
             without_gil(),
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
        .def("bins", &xcorr::bins, without_gil(), "For each baseline.")
        .def("flush", &xcorr::flush, without_gil(), flush_help)
        .def("plan",
             &xcorr::plan,
             without_gil(),
             "The device and the method chosen, for people to read.");
}

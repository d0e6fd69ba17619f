#include "blocks.h"

#include <gnuradio/gpudsp/pwelch.h>

namespace {

using config = pwelch_config;

const char* const help =
    R"(Averaged power spectra, with the numbers of scipy.signal.welch.

An output item is vlen real spectra, each of nfft bins, or nfft // 2 + 1 for real
input. It carries the tags averages, rx_freq, and where known rx_time, rx_rate and
bin_width_hz. A retune, or a setter, ends the open average early and starts afresh. A
rate that is not known counts as 1.

Args:
    nperseg: samples in a segment, 1 to 2**24.
    averages: segments from one spectrum to the next.
    noverlap: samples that segments share. None is half of nperseg.
    nfft: the FFT's length. None is nperseg.
    window: as for scipy.signal.get_window, an fft.window type, or nperseg values.
    scaling: "density" is power per hertz, under "spectrum" a unit tone reads 1, and
        "raw" is the mean of |FFT|**2.
    detrend: True or "constant" removes each segment's mean, and "linear" its
        least-squares line.
    mode: "mean" or "median" of each spectrum's own segments, or "max" or "exponential"
        over all segments since the last retune or setter. "kurtosis" gives no power, but
        1 for Gaussian noise, near 0 for a carrier, and more than 1 for pulses.
    alpha: the newest segment's weight, if exponential.
    db: 10 log10 of the power, and no less than -300.
    shift: ascending frequencies, instead of FFT order. Only for complex input.
    vlen: streams in an item. Each has its own spectrum.
)";

std::vector<double> window_of(const py::object& given, int nperseg)
{
    if (nperseg < 1 || nperseg > 1 << 24) // the block refuses that, and says why
        return {};
    const py::object values_of = py::module::import("gpudsp._windows").attr("values");
    return numbers<double>("window", values_of(given, nperseg), 1 << 24);
}

void store_window(config& c, const py::object& given)
{
    c.window = std::vector<float>(); // so that one with no values is refused
    c.window_f64 = window_of(given, c.nperseg);
}

void set_window(pwelch& block, const py::object& given)
{
    const std::vector<double> window = window_of(given, block.nperseg());
    call_without_gil([&] { block.set_window_f64(window); });
}

const binding bound([](py::module& m) {
    block_class<pwelch, config>(m, "pwelch", help)
        .arguments(std::tuple{ required("nperseg", &config::nperseg),
                               required("averages", &config::averages) },
                   std::tuple{ defaulted("noverlap", &config::noverlap),
                               defaulted("nfft", &config::nfft),
                               custom(py::arg("window") = "hann", store_window),
                               defaulted("scaling", &config::scaling),
                               defaulted("detrend", &config::detrend),
                               defaulted("mode", &config::mode),
                               defaulted("alpha", &config::alpha),
                               defaulted("db", &config::db),
                               defaulted("shift", &config::shift),
                               defaulted("vlen", &config::vlen) })
        .def("set_window",
             &set_window,
             py::arg("window"),
             "In any of the constructor's forms.")
        .setter(
            "averages", &pwelch::set_averages, "Segments from one spectrum to the next.")
        .setter("mode",
                &pwelch::set_mode,
                "Setting it again clears what max or exponential holds.")
        .setter(
            "alpha", &pwelch::set_alpha, "The newest segment's weight, if exponential.")
        .method("kurtosis_thresholds",
                &pwelch::kurtosis_thresholds,
                py::arg("false_alarm_rate"),
                "The kurtosis of Gaussian noise is below the first or above the second "
                "in that share of the bins, half on each side.")
        .method("nperseg", &pwelch::nperseg, "Samples in a segment.")
        .method("bins", &pwelch::bins, "In each of an item's spectra.");
});

} // namespace

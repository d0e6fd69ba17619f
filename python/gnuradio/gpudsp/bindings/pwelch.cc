#include "blocks.h"

#include <gnuradio/gpudsp/pwelch.h>

using namespace py::literals;
using gr::gpudsp::pwelch;

namespace {

const char* const summary =
    R"(Averaged power spectra, with the numbers of scipy.signal.welch.

An output item is vlen spectra of floats, each of nfft bins, or nfft // 2 + 1 for real
input. It carries the tags averages, rx_freq, and where known rx_time, rx_rate and
bin_width_hz. A retune, or a setter, ends the open average early and starts afresh. Every
setter also works as a dictionary sent to the "cmd" port, keyed by argument name.

Args:
    nperseg: samples in a segment, 1 to 2**24.
    averages: segments from one spectrum to the next.
    noverlap: samples that segments share. None is half of nperseg.
    nfft: the FFT's length. None is nperseg.
    window: as for scipy.signal.get_window, an fft.window type, or nperseg values.
    scaling: "density" is power per hertz, under "spectrum" a unit tone reads 1, and
        "raw" is the mean of |FFT|**2.
    detrend: whether each segment's mean is removed.
    mode: "mean" of each spectrum's own segments, or "max" or "exponential" over all
        segments since the last retune or setter.
    alpha: the newest segment's weight, if exponential.
    db: 10 log10 of the power, and no less than -300.
    shift: ascending frequencies, instead of FFT order. Only for complex input.
    vlen: streams in an item. Each has its own spectrum.
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8".
    samp_rate: of the input, in Hz. None takes it from rx_rate tags. With neither, it is 1.
    center_freq: of the input, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

gr::gpudsp::pwelch_window window_of(const py::object& given, int64_t nperseg)
{
    if (nperseg < 1 || nperseg > 1 << 24) // the block refuses that, and says why
        return {};
    const py::object values_of = py::module::import("gpudsp._windows").attr("values");
    return numbers<float>("window", values_of(given, nperseg), 1 << 24);
}

pwelch::sptr make(int64_t nperseg,
                  int64_t averages,
                  std::optional<int64_t> noverlap,
                  std::optional<int64_t> nfft,
                  const py::object& window,
                  const std::string& scaling,
                  bool detrend,
                  const std::string& mode,
                  double alpha,
                  bool db,
                  bool shift,
                  int64_t vlen,
                  const std::string& device,
                  const std::string& input_type,
                  std::optional<double> samp_rate,
                  double center_freq,
                  std::optional<int64_t> buffer_bytes)
{
    const gr::gpudsp::pwelch_config config{
        { device, samp_rate, center_freq, buffer_bytes },
        narrow("nperseg", nperseg),
        averages,
        narrow("noverlap", noverlap),
        narrow("nfft", nfft),
        window_of(window, nperseg),
        scaling,
        detrend,
        mode,
        alpha,
        db,
        shift,
        narrow("vlen", vlen),
        input_type
    };
    const py::gil_scoped_release others_may_run;
    return pwelch::make(config);
}

void set_window(pwelch& block, const py::object& given)
{
    const auto window = window_of(given, block.nperseg());
    const py::gil_scoped_release others_may_run;
    block.set_window(window);
}

} // namespace

void bind_pwelch(py::module& m)
{
    block_class<pwelch>(m, "pwelch", summary)
        .def(py::init(&make),
             "nperseg"_a,
             "averages"_a,
             py::kw_only(),
             "noverlap"_a = py::none(),
             "nfft"_a = py::none(),
             "window"_a = "hann",
             "scaling"_a = "density",
             "detrend"_a = false,
             "mode"_a = "mean",
             "alpha"_a = 0.1,
             "db"_a = false,
             "shift"_a = false,
             "vlen"_a = 1,
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_window", &set_window, "window"_a, "In any of the constructor's forms.")
        .def("set_averages",
             &pwelch::set_averages,
             "averages"_a,
             without_gil(),
             "Segments from one spectrum to the next.")
        .def("set_mode",
             &pwelch::set_mode,
             "mode"_a,
             without_gil(),
             "Setting it again clears what max or exponential holds.")
        .def("set_alpha",
             &pwelch::set_alpha,
             "alpha"_a,
             without_gil(),
             "The newest segment's weight, if exponential.")
        .def("set_samp_rate",
             &pwelch::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The input's rate in Hz, from now on.")
        .def("set_center_freq",
             &pwelch::set_center_freq,
             "center_freq"_a,
             without_gil(),
             "The input's centre in Hz, from now on.")
        .def("nperseg", &pwelch::nperseg, "Samples in a segment.")
        .def("bins", &pwelch::bins, without_gil(), "In each of an item's spectra.")
        .def("flush", &pwelch::flush, without_gil(), flush_help)
        .def("plan",
             &pwelch::plan,
             without_gil(),
             "The device and the method chosen, for people to read.");
}

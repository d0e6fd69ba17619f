#include "blocks.h"

namespace {

std::vector<void (*)(py::module&)>& all_bindings()
{
    static std::vector<void (*)(py::module&)> all;
    return all;
}

} // namespace

binding::binding(void (*define)(py::module&)) { all_bindings().push_back(define); }

int narrow(const char* name, int64_t count)
{
    if (count != static_cast<int>(count))
        throw py::value_error(std::string(name) + " is " + std::to_string(count) +
                              "; use a count within its limit, which is under 2^31");
    return static_cast<int>(count);
}

// NumPy's own cast would drop an imaginary part or a fraction in silence.
template <class Number>
std::vector<Number> numbers(const char* name, const py::object& given, py::ssize_t most)
{
    if (given.is_none())
        return {};
    if (const auto length = static_cast<py::ssize_t>(py::len_hint(given)); length > most)
        throw py::value_error(std::string(name) + " has " + std::to_string(length) +
                              " values, which is over the limit of " +
                              std::to_string(most));
    constexpr bool whole = std::is_integral_v<Number>,
                   real = std::is_arithmetic_v<Number>;
    const auto array = py::array::ensure(given);
    const bool is_flat = array && array.ndim() <= 1 &&
                         std::string(real ? "iuf" : "iufc").find(array.dtype().kind()) !=
                             std::string::npos;
    if (is_flat) {
        const auto cast =
            py::array_t<Number, py::array::c_style | py::array::forcecast>(array);
        if (!whole || cast.attr("__eq__")(array).attr("all")().template cast<bool>())
            return { cast.data(), cast.data() + cast.size() };
    }
    throw py::value_error(std::string(name) + " is " +
                          std::string(py::repr(given)).substr(0, 60) +
                          "; use a flat list of " +
                          (whole  ? "integers"
                           : real ? "real numbers"
                                  : "numbers"));
}

template std::vector<int> numbers(const char*, const py::object&, py::ssize_t);
template std::vector<double> numbers(const char*, const py::object&, py::ssize_t);
template std::vector<gr_complexd> numbers(const char*, const py::object&, py::ssize_t);

std::string shared_help(bool has_input, bool has_samp_rate)
{
    const std::string device = R"(    device: "auto", "cpu", "cuda" or "cuda:N".
)";
    const std::string samp_rate =
        "    samp_rate: of the input, in Hz. None takes it from rx_rate tags.\n";
    const std::string with_input =
        R"(    input_type: "cf32", "cf64", "cf16", "cbf16", "ci16", "ci8" or "cu8", or the real
        "f32", "f64", "f16", "bf16", "i16" or "i8".
)" + (has_samp_rate ? samp_rate : "") +
        R"(    center_freq: of the input, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";
    const char* const without_input = R"(    center_freq: in Hz.
    buffer_bytes: the ring to a CPU block. None sizes it from samp_rate.
)";
    return device + (has_input ? with_input : without_input) +
           R"(    output_type: one of the sample types, complex or real as the results are. "auto" is
        doubles for an input of doubles, and else floats. With doubles on either side, the
        block computes in double.

Every setter is safe while running, and also works as a dictionary sent to the "cmd" port,
keyed by argument name.
)";
}

PYBIND11_MODULE(gpudsp_python, m)
{
    py::module::import("gnuradio.gr"); // for the base classes
    for (const auto define : all_bindings())
        define(m);
}

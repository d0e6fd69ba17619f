// The module gpudsp_python: the GNU Radio blocks.
#pragma once

#include <gnuradio/gpudsp/fallible_block.h>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;

// A setter may wait for work(), and a Python block downstream needs the interpreter.
using without_gil = py::call_guard<py::gil_scoped_release>;

// A count that is too large for an int is refused by name, as any other bad one is.
inline int narrow(const char* name, int64_t count)
{
    if (count != static_cast<int>(count))
        throw py::value_error(std::string(name) + " is " + std::to_string(count) +
                              "; use a count within its limit, which is under 2^31");
    return static_cast<int>(count);
}

inline std::optional<int> narrow(const char* name, std::optional<int64_t> count)
{
    return count ? std::optional(narrow(name, *count)) : std::nullopt;
}

constexpr py::ssize_t longest_list = 1 << 20; // but for taps and windows

// None, a number or a flat sequence. NumPy's own cast would drop an imaginary part or a
// fraction in silence.
template <class Number>
std::vector<Number>
numbers(const char* name, const py::object& given, py::ssize_t most = longest_list)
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

// A setter that takes such a sequence.
template <class Block, class Number>
auto sequence_setter(const char* name,
                     void (Block::*set)(const std::vector<Number>&),
                     py::ssize_t most = longest_list)
{
    return [name, set, most](Block& block, const py::object& given) {
        const auto values = numbers<Number>(name, given, most);
        const py::gil_scoped_release others_may_run;
        (block.*set)(values);
    };
}

// The class of a block, with what all of them have.
template <class Block>
auto block_class(py::module& m, const char* name, const char* summary)
{
    return py::class_<Block, gr::block, gr::basic_block, typename Block::sptr>(
               m, name, summary)
        .def(
            "error",
            [](const Block& block) { return block.error(); },
            "Why the block's latest run failed, or None.");
}

constexpr const char* flush_help =
    "Ends the open average now. Waits until the readers have it, for a second at most.";

void bind_bench(py::module& m);
void bind_channelizer(py::module& m);
void bind_feed_rotation(py::module& m);
void bind_lag_correlator(py::module& m);
void bind_pwelch(py::module& m);
void bind_python_blocks(py::module& m);
void bind_resampler(py::module& m);
void bind_signal_source(py::module& m);
void bind_x_engine(py::module& m);
void bind_xcorr(py::module& m);

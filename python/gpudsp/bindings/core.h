// The private module _core: libgpudsp on plain addresses, with no GNU Radio in it.
#pragma once

#include "internal/stopwatch.h"
#include "runtime/core.h"

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
namespace core = gr::gpudsp::core;

using without_gil = py::call_guard<py::gil_scoped_release>;

struct queue_handle {
    core::queue queue;
};

inline void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

inline std::vector<const void*> pointers(const std::vector<uintptr_t>& addresses)
{
    std::vector<const void*> all(addresses.size());
    std::transform(addresses.begin(), addresses.end(), all.begin(), pointer);
    return all;
}

inline void point_at_rows(std::vector<const void*>& rows, const void* first, size_t pitch)
{
    for (size_t i = 0; i < rows.size(); i++)
        rows[i] = static_cast<const char*>(first) + i * pitch;
}

template <class Value>
const std::vector<Value>& one_each(const std::vector<Value>& values, size_t inputs)
{
    if (values.size() != inputs)
        throw std::invalid_argument("give one value for each input");
    return values;
}

inline const char* or_null(const std::string& text)
{
    return text.empty() ? nullptr : text.c_str();
}

using floats = py::array_t<float, py::array::c_style>;
using optional_limits = std::optional<gpudsp_internal_limits>;

// The fields that every filter's config has. It points into `taps`.
template <class Config>
void set_taps_and_streams(Config& config,
                          const std::optional<floats>& taps,
                          bool complex_taps,
                          const std::string& input_type,
                          size_t batch,
                          bool interleaved)
{
    config.taps = taps ? taps->data() : nullptr;
    config.n_taps = taps ? static_cast<size_t>(taps->size()) / (complex_taps ? 2 : 1) : 0;
    config.tap_type = complex_taps ? GPUDSP_COMPLEX_TAPS : GPUDSP_REAL_TAPS;
    config.input_type = core::sample_type(input_type);
    config.batch = batch;
    config.layout = interleaved ? GPUDSP_INTERLEAVED : GPUDSP_SEQUENTIAL;
}

using buffer_pairs = std::vector<std::pair<uintptr_t, uintptr_t>>;

// The median microseconds of a process call. The calls take the (in, out) pairs in turn.
template <class Process, class Object>
double time_process(const core::queue& queue,
                    Process process,
                    Object* object,
                    const buffer_pairs& buffers,
                    size_t n_in,
                    size_t out_capacity,
                    int groups)
{
    auto call = [&](size_t index) {
        const auto [in, out] = buffers[index % buffers.size()];
        size_t n_out = 0;
        return process(object, pointer(in), n_in, pointer(out), out_capacity, &n_out);
    };
    const auto trampoline = [](void* context, size_t index) {
        return (*static_cast<decltype(call)*>(context))(index);
    };
    double us = 0.0;
    core::check(gpudsp_internal_time(queue.get(), trampoline, &call, groups, &us));
    return us;
}

void bind_core_channelizer(py::module& m);
void bind_core_feed_rotation(py::module& m);
void bind_core_lag(py::module& m);
void bind_core_resampler(py::module& m);
void bind_core_welch(py::module& m);
void bind_core_xcorr(py::module& m);

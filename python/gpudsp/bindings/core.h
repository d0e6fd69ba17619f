// The private module _core: libgpudsp on plain addresses, with no GNU Radio in it.
#pragma once

#include "internal/stopwatch.h"
#include "lib/core.h"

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

// Times call(index), which returns a status.
template <class Call>
double median_us(const core::queue& queue, Call call, int groups)
{
    const auto trampoline = [](void* context, size_t index) {
        return (*static_cast<Call*>(context))(index);
    };
    double us = 0.0;
    core::check(gpudsp_internal_time(queue.get(), trampoline, &call, groups, &us));
    return us;
}

void bind_core_channelizer(py::module& m);

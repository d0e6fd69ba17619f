// The C core from C++: handles that free themselves, and failures as exceptions.
#pragma once

#include "internal/device.h"

#include <gpudsp/gpudsp.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace gr::gpudsp::core {

// A bad argument throws std::invalid_argument, which Python sees as ValueError.
inline void check(gpudsp_status status)
{
    if (status == GPUDSP_INVALID_ARGUMENT)
        throw std::invalid_argument(gpudsp_last_error());
    if (status != GPUDSP_OK)
        throw std::runtime_error(gpudsp_last_error());
}

// Calls a create function. The handle keeps the object's queue alive.
template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> make(const std::shared_ptr<gpudsp_queue>& on,
                             Create create,
                             void (*destroy)(Object*),
                             Arguments... arguments)
{
    Object* made = nullptr;
    check(create(on.get(), arguments..., &made));
    return { made, [on, destroy](Object* object) { destroy(object); } };
}

using queue = std::shared_ptr<gpudsp_queue>;

inline queue open_queue(const std::string& device)
{
    gpudsp_queue* made = nullptr;
    check(gpudsp_queue_create(device.c_str(), &made));
    return { made, gpudsp_queue_destroy };
}

inline std::string device_name(const queue& q) { return gpudsp_queue_device(q.get()); }
inline bool is_cpu(const queue& q) { return device_name(q) == "cpu"; }

// Device memory.
using memory = std::shared_ptr<void>;

inline memory allocate(const queue& on, size_t bytes)
{
    void* made = nullptr;
    check(gpudsp_queue_alloc(on.get(), bytes, &made));
    return { made, [on](void* address) { gpudsp_queue_free(on.get(), address); } };
}

inline gpudsp_sample_type sample_type(const std::string& name)
{
    gpudsp_sample_type type = GPUDSP_CF32;
    check(gpudsp_internal_sample_type(name.c_str(), &type));
    return type;
}

// The names are in the order of the enumeration.
template <class Enum>
Enum named(const std::string& argument,
           const std::string& given,
           const std::vector<std::string>& names)
{
    std::string choices;
    for (size_t i = 0; i < names.size(); i++) {
        if (given == names[i])
            return static_cast<Enum>(i);
        choices += (i == 0 ? "" : i + 1 < names.size() ? ", " : " or ") + names[i];
    }
    throw std::invalid_argument(argument + " is '" + given + "'; use " + choices);
}

inline gpudsp_alignment alignment(const std::string& name)
{
    return named<gpudsp_alignment>("align", name, { "stock", "causal", "centered" });
}

inline gpudsp_scaling scaling(const std::string& name)
{
    return named<gpudsp_scaling>("scaling", name, { "density", "spectrum", "raw" });
}

inline gpudsp_averaging averaging(const std::string& name)
{
    return named<gpudsp_averaging>(
        "mode", name, { "mean", "max", "exponential", "median", "kurtosis" });
}

} // namespace gr::gpudsp::core

// The C core from C++: handles that free themselves, and failures as exceptions.
#pragma once

#include "internal/device.h"

#include <gpudsp/resampler.h>

#include <memory>
#include <stdexcept>
#include <string>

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

inline gpudsp_alignment alignment(const std::string& name)
{
    if (name == "stock")
        return GPUDSP_ALIGN_STOCK;
    if (name == "causal")
        return GPUDSP_ALIGN_CAUSAL;
    if (name == "centered")
        return GPUDSP_ALIGN_CENTERED;
    throw std::invalid_argument("align is '" + name + "'; use stock, causal or centered");
}

} // namespace gr::gpudsp::core

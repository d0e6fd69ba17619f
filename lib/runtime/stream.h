#pragma once

#include "internal/stream.h"
#include "runtime/core.h"

namespace gr::gpudsp::core {

// The object of any of the core's operations. Copies of a handle share the object.
class stream
{
public:
    // `config` is the operation's public one. With `least_history`, in samples, a filter
    // that long can later take over with no break.
    stream(core::queue on,
           const gpudsp_internal_operation& operation,
           const void* config,
           int least_history = 0)
        : d_queue(std::move(on)), d_least_history(least_history)
    {
        gpudsp_internal_options options{};
        options.least_history = least_history;
        d_object = make(d_queue,
                        gpudsp_internal_stream_create,
                        gpudsp_internal_stream_destroy,
                        &operation,
                        config,
                        &options);
    }

    gpudsp_internal_stream* get() const { return d_object.get(); }
    // For the calls of its own operation, such as those on a gpudsp_welch.
    template <class Object>
    Object* as() const
    {
        return reinterpret_cast<Object*>(get());
    }

    const core::queue& queue() const { return d_queue; }
    int least_history() const { return d_least_history; }
    const gpudsp_internal_format& format() const
    {
        return *gpudsp_internal_stream_format(get());
    }
    // A block's item holds a sample, or a result, of every stream in the batch.
    int item_bytes(const gpudsp_internal_ports& ports) const
    {
        return static_cast<int>(format().batch * ports.width *
                                gpudsp_internal_sample_bytes(ports.type));
    }

private:
    core::queue d_queue;
    int d_least_history;
    std::shared_ptr<gpudsp_internal_stream> d_object;
};

} // namespace gr::gpudsp::core

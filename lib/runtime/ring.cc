#include "runtime/ring.h"

#include <map>
#include <mutex>

namespace gr::gpudsp {

ring::ring(core::queue on, size_t item_bytes, int64_t min_items)
    : d_queue(std::move(on)), d_item_bytes(item_bytes)
{
    const size_t bytes = item_bytes * static_cast<size_t>(min_items);
    core::check(d_queue ? gpudsp_internal_ring_create(d_queue.get(), bytes, &d_memory)
                        : gpudsp_internal_host_ring_create(bytes, &d_memory));
}

ring::~ring()
{
    if (d_queue)
        gpudsp_internal_ring_destroy(d_queue.get(), &d_memory);
    else
        gpudsp_internal_host_ring_destroy(&d_memory);
}

char* ring::at(int64_t position) const
{
    const auto bytes = static_cast<int64_t>(d_memory.bytes);
    return d_memory.base +
           (position % bytes + bytes) * static_cast<int64_t>(d_item_bytes) % bytes;
}

void ring::commit(const core::queue& queue, int64_t position, int64_t n) const
{
    core::check(gpudsp_internal_ring_commit(
        queue.get(), &d_memory, at(position) - d_memory.base, n * d_item_bytes));
}

pin pin_memory(const core::queue& queue, const void* memory, size_t bytes)
{
    struct pinned {
        core::queue by;
        int holders;
    };
    struct registry {
        std::mutex mutex;
        std::map<std::pair<void*, bool>, pinned> ranges;
    };
    // Each pin holds it too, since a flowgraph may outlive this function's statics.
    static const auto pins = std::make_shared<registry>();

    // All GPUs share a pin, but the fake device has its own. One left behind would give a
    // later ring at this address the old ring's pages.
    void* base = const_cast<void*>(memory);
    const std::pair key(base, core::device_name(queue) == "fake");
    const std::lock_guard lock(pins->mutex);
    if (pins->ranges.count(key) == 0 &&
        gpudsp_internal_pin(queue.get(), base, bytes) != GPUDSP_OK)
        return {};
    pins->ranges.try_emplace(key, pinned{ queue, 0 }).first->second.holders++;
    return { base, [key, all = pins](void* start) {
                const std::lock_guard lock(all->mutex);
                pinned& range = all->ranges.at(key);
                if (--range.holders == 0) {
                    gpudsp_internal_unpin(range.by.get(), start);
                    all->ranges.erase(key);
                }
            } };
}

} // namespace gr::gpudsp

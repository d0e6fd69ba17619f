#include "ring.h"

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
    struct registry {
        std::mutex mutex;
        std::map<void*, int> holders;
    };
    // Each pin holds it too, since a flowgraph may outlive this function's statics.
    static const auto pins = std::make_shared<registry>();

    void* base = const_cast<void*>(memory);
    const std::lock_guard lock(pins->mutex);
    if (pins->holders.count(base) == 0 &&
        gpudsp_internal_pin(queue.get(), base, bytes) != GPUDSP_OK)
        return {};
    pins->holders[base]++;
    return { base, [queue, all = pins](void* pinned) {
                const std::lock_guard lock(all->mutex);
                if (--all->holders[pinned] == 0) {
                    all->holders.erase(pinned);
                    gpudsp_internal_unpin(queue.get(), pinned);
                }
            } };
}

} // namespace gr::gpudsp

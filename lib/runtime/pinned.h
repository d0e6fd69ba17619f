#pragma once

#include "runtime/ring.h"

#include <unistd.h>

#include <cstdlib>

namespace gr::gpudsp {

// An array in page-locked host memory. A GPU's copy to or from any other may hold up the
// thread that queues it. No copy may still be queued when the array goes.
template <class Item>
class pinned
{
public:
    pinned() = default;
    pinned(const core::queue& queue, size_t capacity)
        : d_queue(queue), d_capacity(capacity)
    {
        // Whole pages, since no two locked ranges may share one.
        const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
        const size_t bytes = (capacity * sizeof(Item) / page + 1) * page;
        auto* const items = static_cast<Item*>(std::aligned_alloc(page, bytes));
        if (!items)
            throw std::bad_alloc();
        pin lock = core::is_cpu(queue) ? pin() : pin_memory(queue, items, bytes);
        d_items = { items, [lock](Item* memory) mutable {
                       lock.reset();
                       std::free(memory);
                   } };
    }

    size_t capacity() const { return d_capacity; }
    Item* data() const { return d_items.get(); }

    // Queues a copy of so many items, to the array's start.
    void download(const void* from_device, size_t n) const
    {
        if (n > d_capacity)
            throw std::logic_error("more results have come than there is room for");
        core::check(
            gpudsp_queue_download(d_queue.get(), data(), from_device, n * sizeof(Item)));
    }

private:
    core::queue d_queue;
    size_t d_capacity = 0;
    std::shared_ptr<Item> d_items;
};

} // namespace gr::gpudsp

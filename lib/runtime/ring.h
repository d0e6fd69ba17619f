#pragma once

#include "runtime/core.h"

namespace gr::gpudsp {

// Items in memory that is mapped twice, so that no run of items wraps round. An item's
// place follows from its position in the stream, so its size need not divide the ring's.
class ring
{
public:
    // In the memory of the queue's device, or of the host if there is no queue.
    ring(core::queue on, size_t item_bytes, int64_t min_items);
    ~ring();
    ring(const ring&) = delete;
    ring& operator=(const ring&) = delete;

    // A reader's history lies at negative positions.
    char* at(int64_t position) const;

    // Call after queuing a write on `queue`.
    void commit(const core::queue& queue, int64_t position, int64_t n) const;

    int64_t capacity() const
    {
        return static_cast<int64_t>(d_memory.bytes / d_item_bytes);
    }
    const gpudsp_internal_ring& memory() const { return d_memory; }

private:
    core::queue d_queue;
    size_t d_item_bytes;
    gpudsp_internal_ring d_memory{};
};

// Keeps host memory page-locked until its last holder lets go. Empty if that cannot be
// done: copies then still work, at about half the speed.
using pin = std::shared_ptr<void>;
pin pin_memory(const core::queue& queue, const void* memory, size_t bytes);

} // namespace gr::gpudsp

#pragma once

#include "runtime/scheduler/edge.h"

namespace gr::gpudsp {

// An input port during one run: brings items to the block's device, wherever they are.
class inlet
{
public:
    inlet(const device_block& block, int port, buffer_sptr upstream);

    // Half a ring, so that the writer can fill the other half meanwhile. Uploads take a
    // quarter, so that the next one is already queued when one ends.
    int largest_read() const
    {
        return static_cast<int>(d_upstream->bufsize() / (d_upload ? 4 : 2));
    }

    // The device address of n items, ready for work queued on the block's queue. The
    // scheduler has shown `available` of them, at its pointer.
    const void*
    read(int64_t position, int n, int available, const void* scheduler_pointer);

    // Waits until the writer may overwrite what was read.
    void release(int64_t end) const;

private:
    void upload(const char* host, int n);

    core::queue d_queue;
    std::shared_ptr<const timeline> d_consumed;
    buffer_sptr d_upstream;
    const edge* d_edge; // the same, if it is ours
    bool d_direct;

    pin d_pin;
    std::optional<ring> d_ring;
    core::queue d_upload;
    std::optional<timeline> d_uploaded;
    int64_t d_uploads_end = 0;
};

} // namespace gr::gpudsp

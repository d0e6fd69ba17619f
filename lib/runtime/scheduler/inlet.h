#pragma once

#include "runtime/scheduler/edge.h"

namespace gr::gpudsp {

// An input port during one run. It brings the items to the block's device: in place from
// an edge on that device, and else by uploading each item once to a ring of its own.
class inlet
{
public:
    inlet(const block_runner& block, int port);

    // The length of the ring that the block before this port writes to.
    int ring_items() const
    {
        return d_edge ? d_edge->length() : static_cast<int>(d_upstream->bufsize());
    }
    // Half of that, so that the writer can fill the other half meanwhile. Uploads take a
    // quarter, so that the next one is already queued when one ends.
    int largest_read() const { return ring_items() / (d_upload ? 4 : 2); }

    // The device address of n items, ready for work on the block's queue. The scheduler
    // has shown `available` of them, at its own address.
    const void* read(int64_t position, int n, int available, const void* host_address);

    // Waits until the writer may overwrite the items before `end`.
    void release(int64_t end) const;

private:
    void upload(const char* host, int n);

    core::queue d_queue;
    std::shared_ptr<const timeline> d_consumed;
    buffer_sptr d_upstream;
    const edge* d_edge; // the same, if it is ours
    bool d_reads_in_place;
    int d_leading_zeros;

    pin d_pin;
    std::optional<ring> d_ring;
    core::queue d_upload;
    std::optional<timeline> d_uploaded;
    int64_t d_uploads_end = 0;
};

} // namespace gr::gpudsp

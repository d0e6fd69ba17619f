#include "runtime/inlet.h"

#include "runtime/device_block.h"

#include <gnuradio/buffer_double_mapped.h>

#include <algorithm>

namespace gr::gpudsp {

inlet::inlet(const device_block& block, int port, buffer_sptr upstream)
    : d_queue(block.queue()),
      d_consumed(block.consumed(port)),
      d_upstream(std::move(upstream)),
      d_edge(dynamic_cast<const edge*>(d_upstream.get())),
      d_direct(d_edge && d_edge->shares_device_with(block))
{
    if (d_direct || core::is_cpu(d_queue))
        return;
    const size_t item_bytes = d_upstream->get_sizeof_item();
    if (dynamic_cast<const buffer_double_mapped*>(d_upstream.get()))
        d_pin = pin_memory(
            d_queue, d_upstream->base(), 2 * item_bytes * d_upstream->bufsize());
    d_ring.emplace(d_queue, item_bytes, d_upstream->bufsize());
    d_upload = block.queue_for_copies();
    d_uploaded.emplace(d_upload);
}

const void*
inlet::read(int64_t position, int n, int available, const void* scheduler_pointer)
{
    if (d_direct)
        return d_edge->device_items(d_queue, position, n);
    const void* host = d_edge ? d_edge->host_items(position, n) : scheduler_pointer;
    if (!d_upload)
        return host;

    // Items for later calls go too, in whole pieces, so that the bus never waits for us.
    // Another device's may not have landed yet.
    const int64_t end = position + (d_edge ? n : available), piece = largest_read();
    d_uploads_end = std::max(d_uploads_end, position);
    while (d_uploads_end < position + n || end - d_uploads_end >= piece)
        upload(static_cast<const char*>(host) +
                   (d_uploads_end - position) * d_upstream->get_sizeof_item(),
               static_cast<int>(std::min(end - d_uploads_end, piece)));
    d_uploaded->hold(d_queue, position + n);
    return d_ring->at(position);
}

void inlet::upload(const char* host, int n)
{
    const int64_t position = d_uploads_end;
    d_consumed->hold(d_upload, position + n - d_ring->capacity());
    core::check(gpudsp_queue_upload(
        d_upload.get(), d_ring->at(position), host, n * d_upstream->get_sizeof_item()));
    d_ring->commit(d_upload, position, n);
    d_uploads_end += n;
    d_uploaded->mark(d_uploads_end);
}

void inlet::release(int64_t end) const
{
    if (d_uploaded)
        d_uploaded->wait(end);
}

} // namespace gr::gpudsp

#include "runtime/scheduler/inlet.h"

#include "runtime/scheduler/block_runner.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>

namespace gr::gpudsp {

inlet::inlet(const block_runner& block, int port)
    : d_queue(block.queue()),
      d_consumed(block.consumed(port)),
      d_upstream(block.host().detail()->input(port)->buffer()),
      d_edge(dynamic_cast<const edge*>(d_upstream.get())),
      d_reads_in_place(d_edge && d_edge->shares_device_with(block)),
      d_leading_zeros(leading_zeros(*block.host().detail()->input(port), block.host()))
{
    if (d_reads_in_place || core::is_cpu(d_queue))
        return;
    const size_t item_bytes = d_upstream->get_sizeof_item();
    if (dynamic_cast<const buffer_double_mapped*>(d_upstream.get()))
        d_pin = pin_memory(
            d_queue, d_upstream->base(), 2 * item_bytes * d_upstream->bufsize());
    d_ring.emplace(d_queue, item_bytes, ring_items());
    d_upload = block.queue_for_copies();
    d_uploaded.emplace(d_upload);
}

const void* inlet::read(int64_t position, int n, int available, const void* host_address)
{
    if (d_reads_in_place)
        return d_edge->device_items(d_queue, position - d_leading_zeros, n);
    const void* host =
        d_edge ? d_edge->host_items(position - d_leading_zeros, n) : host_address;
    if (!d_upload)
        return host;

    // Items for later calls are uploaded too, so that the bus never waits for us. Not so
    // from an edge on another device, whose later items may not have reached the host.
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

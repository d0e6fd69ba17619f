#include "runtime/scheduler/edge.h"

#include "runtime/device_block.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_double_mapped.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <cstring>

namespace gr::gpudsp {

namespace {
thread_local bool skip_read_pointers = false;
}

void edge::skip_read_pointers_in_this_thread(bool skip) { skip_read_pointers = skip; }

// A declared custom type breaks fan-out and history in every GNU Radio 3.10 so far.
buffer_type edge::type()
{
    static const buftype<buffer_double_mapped, edge> disguised;
    return disguised;
}

buffer_sptr edge::make_buffer(int nitems,
                              size_t sizeof_item,
                              uint64_t,
                              uint32_t,
                              const block_sptr& link,
                              const block_sptr&)
{
    auto made = std::make_shared<edge>(nitems, sizeof_item, link);
    // The runtime would cap each call at the size that it asked for.
    if (!link->is_set_max_noutput_items())
        link->set_max_noutput_items(static_cast<int>(made->bufsize() / 2));
    return made;
}

edge::edge(int requested_items, size_t sizeof_item, const block_sptr& link)
    : buffer(buffer_mapping_type::double_mapped, requested_items, sizeof_item, 1, 1, link)
{
    const auto& writer = dynamic_cast<const device_block&>(*link);
    d_queue = writer.queue();
    d_written = writer.written();
    d_bufsize = std::max(requested_items, writer.sizes().device_items(sizeof_item));
}

edge::~edge() { close(); }

// Writer and readers have drained their queues in stop().
void edge::close()
{
    d_landed.reset();
    d_download.reset(); // waits for its copies, unless it is the writer's
    d_pin.reset();
    d_host.reset();
    d_device.reset();
    d_consumed.clear();
}

bool edge::shares_device_with(const device_block& reader) const
{
    return !core::is_cpu(d_queue) &&
           core::device_name(d_queue) == core::device_name(reader.queue());
}

void edge::open(bool scatters)
{
    close();
    d_scatters = scatters;
    for (const buffer_reader* reader : d_readers) {
        const auto ours = std::dynamic_pointer_cast<device_block>(reader->link());
        if (!ours || !shares_device_with(*ours))
            continue;
        int port = 0;
        while (port + 1 < ours->detail()->ninputs() &&
               ours->detail()->input(port).get() != reader)
            port++;
        d_consumed.push_back(ours->consumed(port));
    }
    const bool on_cpu = core::is_cpu(d_queue);
    const bool for_host = on_cpu || d_consumed.size() < d_readers.size();
    const auto& writer = dynamic_cast<const device_block&>(*link());
    d_backlog.emplace(*this);
    d_items = std::clamp(for_host ? writer.sizes().host_items(d_sizeof_item)
                                  : writer.sizes().device_items(d_sizeof_item),
                         d_backlog->least_items(),
                         static_cast<int>(d_bufsize));

    if (for_host)
        d_host.emplace(nullptr, d_sizeof_item, d_items);
    if (on_cpu)
        return;
    if (for_host)
        d_pin = pin_memory(d_queue, d_host->memory().base, 2 * d_host->memory().bytes);
    // A kernel can write straight into host memory only if that is page-locked.
    const bool downloads = for_host && !(scatters && d_pin);
    if (downloads || !d_consumed.empty())
        d_device.emplace(d_queue, d_sizeof_item, d_items);
    if (downloads) {
        d_download = writer.queue_for_copies();
        d_landed.emplace(d_download);
    }
}

void edge::add_targets(uint32_t port,
                       std::vector<gpudsp_internal_splitter_target>& targets) const
{
    if (is_written_on_host()) {
        void* base = d_host->memory().base;
        if (d_pin)
            core::check(gpudsp_internal_mapped_address(d_queue.get(), base, &base));
        targets.push_back(
            { base, static_cast<uint32_t>(d_host->capacity()), port, true });
    }
    if (d_device) {
        const gpudsp_internal_ring& memory = d_device->memory();
        const auto items = static_cast<uint32_t>(d_device->capacity());
        targets.push_back({ memory.base, items, port, false });
        if (memory.mirrored)
            targets.push_back({ memory.base + memory.bytes, items, port, false });
    }
}

// The scheduler has seen readers consume what this overwrites. A host reader is then done
// with it, and so is its download, but a device reader has only queued its kernel.
void* edge::begin_write(int n)
{
    if (!d_device)
        return d_host->at(position());
    for (const auto& consumed : d_consumed)
        consumed->hold(d_queue, position() + n - d_device->capacity());
    return d_device->at(position());
}

const void* edge::last_written() const
{
    return (d_device ? *d_device : *d_host).at(position() - 1);
}

void edge::publish(int n)
{
    if (!d_download)
        return;
    d_written->hold(d_download, position() + n);
    core::check(gpudsp_queue_download(d_download.get(),
                                      d_host->at(position()),
                                      d_device->at(position()),
                                      n * d_sizeof_item));
    d_landed->mark(position() + n);
}

void edge::end_write(int n)
{
    if (d_device && !d_scatters)
        d_device->commit(d_queue, position(), n);
}

const void* edge::device_items(const core::queue& reader, int64_t position, int n) const
{
    d_written->hold(reader, position + n);
    return d_device->at(position);
}

const void* edge::host_items(int64_t position, int n) const
{
    if (d_landed)
        d_landed->wait(position + n);
    return d_host->at(position);
}

// Runs in the reader's thread, after the scheduler has counted its items.
const void* edge::_read_pointer(unsigned int read_index)
{
    if (skip_read_pointers || !d_host)
        return nullptr;
    gr::thread::scoped_lock lock(d_mutex);
    const auto n = static_cast<int>(index_sub(d_write_index, read_index));
    const int64_t first = position() - n;
    lock.unlock();
    try {
        return host_items(first, n);
    } catch (const std::exception& error) {
        // Throwing would hang the graph, so the writer ends it.
        dynamic_cast<device_block&>(*link()).fail(std::runtime_error(fmt::format(
            "a download failed, so {} items read as zeros: {}", n, error.what())));
        add_item_tag(make_tag(keys::spoiled, pmt::PMT_T, first));
        return std::memset(d_host->at(first), 0, n * d_sizeof_item);
    }
}

// prune_tags() would keep a whole bufsize() of them. For short items with tags on each,
// such as spectra, that is hundreds of megabytes, gathered over days.
void edge::drop_old_tags(uint64_t slowest)
{
    const uint64_t kept = uint64_t{ d_max_reader_delay } + d_backlog->least_items();
    if (slowest > kept)
        d_item_tags.erase(d_item_tags.begin(), d_item_tags.lower_bound(slowest - kept));
}

// The scheduler holds the mutex.
int edge::space_available()
{
    // A writer that could not open us needs a call, in which to end the flowgraph.
    if (d_items == 0)
        return 1;
    int waiting = 0;
    uint64_t slowest = d_abs_write_offset;
    for (const buffer_reader* reader : d_readers) {
        waiting = std::max(waiting, reader->items_available());
        slowest = std::min(slowest, reader->nitems_read());
    }
    drop_old_tags(slowest);
    return std::clamp(d_items - waiting - 1, 0, d_backlog->room());
}

} // namespace gr::gpudsp

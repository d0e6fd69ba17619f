#include "runtime/scheduler/edge.h"

#include "runtime/clip_watch.h"
#include "runtime/scheduler/block_runner.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <cstring>

namespace gr::gpudsp {

namespace {
thread_local bool skip_read_pointers = false;
}

void edge::skip_read_pointers_in_this_thread(bool skip) { skip_read_pointers = skip; }

int leading_zeros(const buffer_reader& reader, const gr::block& its_block)
{
    return std::min(static_cast<int>(its_block.history()) - 1, reader.items_available());
}

edge::edge(int requested_items, size_t sizeof_item, const block_sptr& writer)
    : buffer(
          buffer_mapping_type::double_mapped, requested_items, sizeof_item, 1, 1, writer),
      d_queue(block_runner::of(*writer)->queue()),
      d_writer(*block_runner::of(*writer)),
      d_written(d_writer.written()),
      d_clipping(d_writer.clipping()),
      d_usual_length(
          std::max(requested_items, d_writer.sizes().device_items(sizeof_item))),
      d_length(d_usual_length)
{
    d_bufsize = std::max(d_usual_length, d_writer.sizes().long_device_items(sizeof_item));
    // GNU Radio would cap each call at the size that it asked for.
    if (!writer->is_set_max_noutput_items())
        writer->set_max_noutput_items(static_cast<int>(d_bufsize / 2));
}

edge::~edge() { close(); }

buffer_type edge::get_buffer_type() const { return edge_type<edge>(); }

// The writer and the readers have drained their queues in stop().
void edge::close()
{
    d_landed.reset();
    d_download.reset(); // waits for its copies, unless it is the writer's
    d_pin.reset();
    d_host.reset();
    d_device.reset();
    d_device_readers.clear();
}

bool edge::shares_device_with(const block_runner& reader) const
{
    return !core::is_cpu(d_queue) &&
           core::device_name(d_queue) == core::device_name(reader.queue());
}

void edge::find_device_readers()
{
    for (const buffer_reader* reader : d_readers) {
        const block_sptr block = reader->link();
        const block_runner* ours = block_runner::of(*block);
        if (!ours || !shares_device_with(*ours))
            continue;
        int port = 0;
        while (port + 1 < block->detail()->ninputs() &&
               block->detail()->input(port).get() != reader)
            port++;
        d_device_readers.push_back({ ours->consumed(port),
                                     leading_zeros(*reader, *block),
                                     ours->sizes().wants_long_calls() });
    }
}

void edge::open()
{
    close();
    withhold_from(nowhere);
    find_device_readers();
    const ring_sizes& sizes = d_writer.sizes();
    const bool on_cpu = core::is_cpu(d_queue);
    const bool for_host = on_cpu || d_device_readers.size() < d_readers.size();
    const bool is_long =
        !for_host && (sizes.wants_long_calls() ||
                      std::any_of(d_device_readers.begin(),
                                  d_device_readers.end(),
                                  std::mem_fn(&device_reader::wants_long_calls)));
    d_length = is_long ? static_cast<int>(d_bufsize) : d_usual_length;
    d_backlog.emplace(*this, d_length);
    d_items = std::clamp(is_long    ? d_length
                         : for_host ? sizes.host_items(d_sizeof_item)
                                    : sizes.device_items(d_sizeof_item),
                         d_backlog->least_items(),
                         d_length);

    if (for_host)
        d_host.emplace(nullptr, d_sizeof_item, d_items);
    if (on_cpu)
        return;
    if (for_host)
        d_pin = pin_memory(d_queue, d_host->memory().base, 2 * d_host->memory().bytes);
    const bool downloads = for_host && !(kernels_reach_host() && d_pin);
    if (downloads || !d_device_readers.empty())
        d_device.emplace(d_queue, d_sizeof_item, d_items);
    if (downloads) {
        d_download = d_writer.queue_for_copies();
        d_landed.emplace(d_download);
    }
    write_leading_zeros();
}

// A new host ring is all zeros, but a device ring is not.
void edge::write_leading_zeros()
{
    int count = 0;
    for (const device_reader& reader : d_device_readers)
        count = std::max(count, reader.leading_zeros);
    if (count == 0)
        return;
    const std::vector<char> zeros(count * d_sizeof_item);
    core::check(gpudsp_queue_upload(
        d_queue.get(), d_device->at(-count), zeros.data(), zeros.size()));
    core::check(gpudsp_queue_wait(d_queue.get()));
    d_device->commit(d_queue, -count, count);
    core::check(gpudsp_queue_wait(d_queue.get()));
}

void scattered_edge::add_targets(
    uint32_t port, std::vector<gpudsp_internal_splitter_target>& targets) const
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
    const int64_t overwritten = position() + n - d_device->capacity();
    for (const device_reader& reader : d_device_readers)
        reader.consumed->hold(d_queue, overwritten + reader.leading_zeros);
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
    if (d_device)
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

void edge::tag_clipping()
{
    gr::thread::scoped_lock lock(d_mutex);
    const int64_t end = told_position();
    lock.unlock();
    try {
        d_clipping->settle(end);
    } catch (const std::exception& error) {
        block_runner::of(*link())->fail(error);
    }
}

// Runs in the reader's thread, after the scheduler has counted its items.
const void* edge::_read_pointer(unsigned int read_index)
{
    if (d_clipping)
        tag_clipping();
    if (skip_read_pointers || !d_host)
        return nullptr;
    gr::thread::scoped_lock lock(d_mutex);
    const int64_t first = position() - distance(d_write_index, read_index);
    const auto n = static_cast<int>(told_position() - first);
    lock.unlock();
    try {
        return host_items(first, n);
    } catch (const std::exception& error) {
        // Throwing would hang the graph, so the writer ends it.
        block_runner::of(*link())->fail(std::runtime_error(fmt::format(
            "a download failed, so {} items read as zeros: {}", n, error.what())));
        add_item_tag(make_tag(keys::spoiled, pmt::PMT_T, first));
        return std::memset(d_host->at(first), 0, n * d_sizeof_item);
    }
}

// The stock prune_tags() would keep the tags of a whole bufsize() of items. For short
// items with tags on each, such as spectra, that grows to hundreds of megabytes.
void edge::drop_old_tags(uint64_t slowest)
{
    const uint64_t kept = uint64_t{ d_max_reader_delay } + d_backlog->least_items();
    if (slowest > kept)
        d_item_tags.erase(d_item_tags.begin(), d_item_tags.lower_bound(slowest - kept));
}

// The scheduler holds the mutex.
int edge::space_available()
{
    // If open() has failed, the writer still needs one call, to end the flowgraph.
    if (d_items == 0)
        return 1;
    int waiting = 0;
    uint64_t slowest = d_abs_write_offset;
    for (const buffer_reader* reader : d_readers) {
        waiting = std::max(waiting, distance(d_write_index, reader->get_read_index()));
        slowest = std::min(slowest, reader->nitems_read());
    }
    drop_old_tags(slowest);
    return std::clamp(d_items - waiting - 1, 0, d_backlog->room());
}

} // namespace gr::gpudsp

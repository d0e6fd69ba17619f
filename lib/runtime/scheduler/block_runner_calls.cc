// What a block_runner does in each of the scheduler's calls, flushes included.
#include "runtime/clip_watch.h"
#include "runtime/scheduler/block_runner.h"
#include "runtime/scheduler/inlet.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gr::gpudsp {

// Both are read under one lock, or the writer could add its last items between the two.
bool block_runner::ends_after(int port, int n_items) const
{
    const buffer_reader_sptr reader = d_host.detail()->input(port);
    const gr::thread::scoped_lock lock(*reader->mutex());
    return reader->done() && reader->items_available() <= n_items;
}

int block_runner::run_once(int room,
                           const gr_vector_int& counts,
                           const gr_vector_const_void_star& host_addresses)
{
    const std::lock_guard lock(d_mutex);
    d_counts = &counts;
    d_host_addresses = &host_addresses;
    try {
        if (!d_failed)
            return run_turn(counts, room);
    } catch (const std::exception& error) {
        fail(error);
    }
    // What was made before the failure is sound, if the device got that far.
    if (d_withholds && gpudsp_queue_wait(d_queue.get()) == GPUDSP_OK)
        withhold_from(edge::nowhere);
    return gr::block::WORK_DONE;
}

int block_runner::run_turn(const gr_vector_int& counts, int room)
{
    const progress made = turn_or_flush(counts, room);
    // Neighbours act on consume() and produce() at once, so the marks on the timelines,
    // and any waits, come before those.
    publish_outputs(made.n_out);
    consume_inputs(made);
    if (std::any_of(
            d_outputs.begin(), d_outputs.end(), std::mem_fn(&edge::is_written_on_host)))
        await_host_rings(made, room);

    d_flush_is_due = !d_flush_at.empty() && has_read_to_flush(made);
    d_needs_input = made.then == next::input && d_flush_at.empty() &&
                    !d_flush_is_unsent && !d_withholds;
    if (made.then != next::end)
        return made.n_out; // the performance counters take this for the count
    d_host.detail()->produce_each(made.n_out);
    return gr::block::WORK_DONE;
}

// Whether another long call can follow at once.
bool block_runner::has_more_to_do(const progress& made, int room) const
{
    return made.then != next::end && made.n_out > 0 && made.n_out < room &&
           n_inputs() > 0 && (*d_counts)[0] - made.n_in > largest_read(0) / 2;
}

// A kernel that writes to host rings must finish before their readers are told. One wait
// here is far cheaper than one in each of a thousand readers. Waking them all takes about
// as long as the kernel, so where another call follows, they are told only of the call
// before this one, and wake while this one's kernel runs.
void block_runner::await_host_rings(const progress& made, int room)
{
    const auto first = static_cast<int64_t>(d_host.nitems_written(0));
    const bool overlaps = !core::is_cpu(d_queue) && has_more_to_do(made, room);
    d_written->wait(overlaps ? first : first + made.n_out);
    const bool withheld = d_withholds;
    if (overlaps || withheld)
        withhold_from(overlaps ? first : edge::nowhere);
    if (withheld && made.n_out == 0) // which the scheduler takes for no news
        d_host.detail()->d_tpb.notify_downstream(d_host.detail().get());
}

void block_runner::withhold_from(int64_t position)
{
    d_withholds = position != edge::nowhere;
    for (edge* output : d_outputs)
        output->withhold_from(position);
}

void block_runner::publish_outputs(int n)
{
    if (n == 0 || d_outputs.empty())
        return;
    for (edge* output : d_outputs)
        output->end_write(n);
    const auto first = static_cast<int64_t>(d_host.nitems_written(0));
    if (d_clipping)
        d_clipping->follow(first, first + n, outputs_unsent());
    d_written->mark(first + n);
    for (edge* output : d_outputs)
        output->publish(n);
}

void block_runner::consume_inputs(const progress& made)
{
    const auto count = [&](int port) {
        return made.n_each.empty() ? made.n_in : made.n_each[port];
    };
    const auto end = [&](int port) {
        return static_cast<int64_t>(d_host.nitems_read(port)) + count(port);
    };
    for (int port = 0; port < static_cast<int>(d_consumed.size()); port++)
        if (count(port) > 0)
            d_consumed[port]->mark(end(port));
    for (int port = 0; port < n_inputs(); port++) {
        if (count(port) == 0)
            continue;
        d_inputs[port]->release(end(port));
        d_host.consume(port, count(port));
    }
}

const void* block_runner::read(int port, int n)
{
    return d_inputs[port]->read(static_cast<int64_t>(d_host.nitems_read(port)),
                                n,
                                (*d_counts)[port],
                                (*d_host_addresses)[port]);
}

void* block_runner::write(int port, int n) { return d_outputs[port]->begin_write(n); }

int block_runner::largest_read(int port) const { return d_inputs[port]->largest_read(); }

std::vector<gpudsp_internal_splitter_target> block_runner::targets() const
{
    std::vector<gpudsp_internal_splitter_target> all;
    for (int port = 0; port < n_outputs(); port++)
        dynamic_cast<const scattered_edge&>(*d_outputs[port]).add_targets(port, all);
    return all;
}

std::vector<tag_t> block_runner::input_tags(int port, uint64_t first, uint64_t end) const
{
    std::vector<tag_t> tags;
    if (first < end)
        d_host.detail()->get_tags_in_range(tags, port, first, end, d_host.unique_id());
    return tags;
}

void block_runner::send_tag(int port, const tag_t& tag) const
{
    d_host.detail()->add_item_tag(port, tag);
}

block_runner::progress block_runner::turn_or_flush(const gr_vector_int& counts, int room)
{
    // The scheduler has passed on the last call's items by now.
    if (std::exchange(d_flush_is_unsent, false))
        d_flushes++;
    if (!d_flush_is_due)
        return take_turn(counts, room);
    d_flush_at.clear();
    d_flush_is_unsent = true;
    return close_early(room);
}

void block_runner::take_flushes()
{
    d_gives_averages = true;
    d_commands.add("flush", [this](const auto& value) {
        const std::lock_guard lock(d_mutex);
        if (!to_switch(value) || !d_flush_at.empty())
            return;
        for (int port = 0; port < d_host.detail()->ninputs(); port++) {
            const buffer_reader_sptr reader = d_host.detail()->input(port);
            const gr::thread::scoped_lock counting(*reader->mutex());
            d_flush_at.push_back(reader->nitems_read() + reader->items_available());
        }
        d_needs_input = false;
    });
}

// A call that could do nothing counts too: one input may be waiting for another.
bool block_runner::has_read_to_flush(const progress& made) const
{
    if (made.then == next::input && made.n_in == 0 && made.n_out == 0)
        return true;
    for (size_t port = 0; port < d_flush_at.size(); port++)
        if (d_host.nitems_read(port) < d_flush_at[port])
            return false;
    return true;
}

bool block_runner::readers_have_all() const
{
    const std::lock_guard lock(d_mutex);
    if (!d_running_as || d_outputs.empty())
        return true;
    edge& output = *d_outputs[0];
    const gr::thread::scoped_lock counting(*output.mutex());
    for (size_t i = 0; i < output.nreaders(); i++)
        if (output.reader(i)->items_available() > 0)
            return false;
    return true;
}

void block_runner::flush_and_wait()
{
    using namespace std::chrono_literals;
    const uint64_t run = d_running_as, flushes = d_flushes;
    if (!run)
        return;
    d_host._post(pmt::mp("cmd"), dictionary({ { "flush", pmt::PMT_T } }));
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    while (d_running_as == run && (d_flushes == flushes || !readers_have_all()) &&
           std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(1ms);
}

int block_runner::carry_last_tags(const std::vector<tag_t>& tags)
{
    const uint64_t item = d_host.nitems_written(0);
    if (tags.empty() || item == 0)
        return 0;
    send_tag(0, make_tag(keys::averages, pmt::from_long(0), item));
    send_tag(0, make_tag(keys::flagged, pmt::PMT_T, item));
    for (tag_t tag : tags) {
        tag.offset = item;
        send_tag(0, tag);
    }
    core::check(gpudsp_internal_copy(d_queue.get(),
                                     write(0, 1),
                                     d_outputs[0]->last_written(),
                                     d_outputs[0]->get_sizeof_item()));
    return 1;
}

} // namespace gr::gpudsp

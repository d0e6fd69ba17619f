#include "runtime/scheduler/block_runner.h"

#include "runtime/clip_watch.h"
#include "runtime/precision.h"
#include "runtime/scheduler/inlet.h"
#include "runtime/scheduler/request_limit.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/constants.h>
#include <gnuradio/gpudsp/device_block.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr int64_t mebibyte = 1 << 20;

// This folder rests on how one version's scheduler happens to work. On another it might
// give wrong samples, and no error. version.cmake makes the same check for a build.
void check_gnuradio_version()
{
    const std::string version = gr::major_version() + "." + gr::api_version();
    if (version != "3.10")
        throw std::runtime_error("this is GNU Radio " + version +
                                 ", and gpudsp's blocks know only the scheduler of "
                                 "3.10; use GNU Radio 3.10");
}

void log_choice_once(const core::queue& queue)
{
    static std::once_flag logged;
    std::call_once(logged, [&] {
        gr::logger logger("gpudsp");
        const char* why = core::is_cpu(queue) ? gpudsp_internal_why_no_gpu() : nullptr;
        if (why)
            logger.info("using the CPU: {:s}", why);
        else
            logger.info("using {:s} ({:s})",
                        core::device_name(queue),
                        gpudsp_internal_queue_card(queue.get()));
    });
}

bool is_source(const gr::block& block)
{
    return block.input_signature()->max_streams() == 0;
}

// A source's own ring is the first of a chain, and is sized as an input's is.
int largest_item_bytes(const gr::block& block)
{
    const std::vector<int> sizes =
        (is_source(block) ? block.output_signature() : block.input_signature())
            ->sizeof_stream_items();
    return *std::max_element(sizes.begin(), sizes.end());
}

// A block that weaves many inputs into one faster stream gets the rings that one vector
// of those inputs would, and not such a ring for each.
int64_t ring_item_bytes(const gr::block& block, rate_ratio ratio)
{
    const int64_t woven =
        std::clamp<int64_t>(block.input_signature()->max_streams(),
                            1,
                            std::max(ratio.interpolation / ratio.decimation, 1U));
    return largest_item_bytes(block) * woven;
}

} // namespace

block_runner* block_runner::of(gr::block& block)
{
    if (const auto* users = dynamic_cast<device_block*>(&block))
        return users->d_runner.get();
    return dynamic_cast<block_runner*>(&block);
}

core::queue block_runner::queue_for(const block_options& options)
{
    check_gnuradio_version();
    if (options.samp_rate)
        check_samp_rate(*options.samp_rate);
    check_center_freq(options.center_freq);
    if (options.buffer_bytes &&
        (*options.buffer_bytes < 1 || *options.buffer_bytes > 512 * mebibyte))
        refuse("buffer_bytes is {}; use 1 to {}", *options.buffer_bytes, 512 * mebibyte);
    core::queue queue = core::open_queue(options.device);
    if (options.device == "auto")
        log_choice_once(queue);
    return queue;
}

block_runner::block_runner(gr::block& host,
                           const logger_ptr& logger,
                           const block_options& options,
                           rate_ratio ratio,
                           core::queue queue)
    : d_host(host),
      d_host_logger(logger),
      d_options(options),
      d_ratio(ratio),
      d_queue(queue ? std::move(queue) : queue_for(options)),
      d_written(std::make_shared<timeline>(d_queue)),
      d_sizes(options,
              d_queue,
              ring_item_bytes(host, ratio),
              outputs_per_input(),
              is_source(host))
{
    if (!is_source(host))
        d_consumed.push_back(std::make_shared<timeline>(d_queue));
    host.set_relative_rate(ratio.interpolation, ratio.decimation);
}

block_runner::~block_runner() = default;

io_signature::sptr
block_runner::device_outputs(int min_ports, int max_ports, size_t item_bytes)
{
    return io_signature::make(
        min_ports, max_ports, static_cast<int>(item_bytes), edge_type<edge>());
}

io_signature::sptr
block_runner::scattered_outputs(int min_ports, int max_ports, size_t item_bytes)
{
    return io_signature::make(
        min_ports, max_ports, static_cast<int>(item_bytes), edge_type<scattered_edge>());
}

core::queue block_runner::queue_for_copies() const
{
    constexpr int most_queues = 64;
    const bool has_many_inputs = d_host.detail()->ninputs() > most_queues;
    return d_sizes.is_crowded() || has_many_inputs
               ? d_queue
               : core::open_queue(core::device_name(d_queue));
}

std::shared_ptr<const timeline> block_runner::consumed(int port) const
{
    return d_consumed[d_consumed.size() > 1 ? port : 0];
}

void block_runner::separate_inputs()
{
    for (int port = 1; port < d_host.input_signature()->max_streams(); port++)
        d_consumed.push_back(std::make_shared<timeline>(d_queue));
}

void block_runner::watch_clipping(gpudsp_sample_type output_type, size_t n_counts)
{
    if (core::is_integer(output_type))
        d_clipping =
            std::make_shared<clip_watch>(d_queue, d_written, d_host_logger, n_counts);
}

uint64_t* block_runner::clip_counts() const
{
    return d_clipping ? d_clipping->counts() : nullptr;
}

// Between calls, every one that the watch has followed is marked on the timeline.
uint64_t block_runner::count_clipped() const
{
    if (!d_clipping)
        return 0;
    const std::lock_guard lock(d_mutex);
    if (!d_failed)
        d_clipping->settle_all();
    return d_clipping->total();
}

std::string block_runner::on_device(const std::string& plan) const
{
    return core::is_cpu(d_queue) ? plan : core::device_name(d_queue) + ", " + plan;
}

void block_runner::reserve_unread(int items)
{
    d_most_unread = items;
    d_sizes.reserve_lookahead(items);
}

void block_runner::set_filter_smear(const smear& own)
{
    d_smear_before = own.before;
    d_smear_after = own.after;
}

// GNU Radio gives the block before a decimator a ring of twice the decimation, and calls
// to match. Posing as a decimator is the only way to ask for such a ring. start_run()
// puts the true rate back.
void block_runner::ask_for_rings(int ninputs, int noutputs)
{
    d_sizes.settle(noutputs);
    if (ninputs > 0)
        d_host.set_relative_rate(d_host.output_multiple(), d_sizes.input_items() / 2 - 1);
}

void block_runner::open_ports()
{
    // All blocks start at once, and here each reads and changes its neighbours' ports.
    static std::mutex wiring;
    const std::lock_guard one_block(wiring);
    const block_detail_sptr ports = d_host.detail();
    d_upstream = upstream::of_inputs(*this);
    d_written->restart();
    for (const auto& consumed : d_consumed)
        consumed->restart();
    d_outputs.clear();
    for (int port = 0; port < ports->noutputs(); port++) {
        d_outputs.push_back(&dynamic_cast<edge&>(*ports->output(port)));
        d_outputs.back()->open();
    }
    if (d_clipping)
        d_clipping->open({ d_outputs.begin(), d_outputs.end() });
    for (int port = 0; port < ports->ninputs(); port++) {
        d_inputs.push_back(std::make_unique<inlet>(*this, port));
        limit_requests(*this, port);
        const int64_t ring_items = d_inputs.back()->ring_items();
        if (ring_items <= d_most_unread + 1)
            throw std::runtime_error("the input's ring is too small; stop and start the "
                                     "flowgraph, instead of locking it");
        if (ring_items < d_sizes.timely_input_items() / 2)
            logger()->warn("joined a running block's small ring; stop and start the "
                           "flowgraph for full speed");
    }
}

bool block_runner::start_run()
{
    if (!d_host.detail())
        return false;
    const std::lock_guard lock(d_mutex);
    edge::skip_read_pointers_in_this_thread(true);
    d_host.set_relative_rate(ratio().interpolation, ratio().decimation);
    const bool resumed = d_last_run.lock() == d_host.detail() && !d_failed;
    d_last_run = d_host.detail();
    d_needs_input = true;
    d_withholds = false;
    d_flush_at.clear();
    d_flush_is_due = d_flush_is_unsent = false;
    d_failed = false;
    d_failure.forget();
    d_running_as = ++d_starts;
    try {
        open_ports();
        opened(resumed);
        begin(resumed);
    } catch (const std::exception& error) {
        fail(error, true);
    }
    return !d_failed;
}

bool block_runner::stop_run()
{
    const std::lock_guard lock(d_mutex);
    edge::skip_read_pointers_in_this_thread(false);
    if (gpudsp_queue_wait(d_queue.get()) != GPUDSP_OK)
        fail(std::runtime_error(gpudsp_last_error()));
    else if (d_withholds)
        withhold_from(edge::nowhere);
    try {
        closed();
    } catch (const std::exception& error) {
        fail(error);
    }
    if (d_clipping)
        d_clipping->close(d_failed);
    d_inputs.clear();
    d_running_as = 0;
    return !d_failed;
}

// An exception that left start() or general_work() would hang the flowgraph.
void block_runner::fail(const std::exception& error, bool is_of_start)
{
    if (d_failure.keep({ d_host.alias(), error.what(), is_of_start }))
        logger()->error("ending the flowgraph: {:s}", error.what());
    d_failed = true;
}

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

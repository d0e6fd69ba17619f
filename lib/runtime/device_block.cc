#include "runtime/device_block.h"

#include "runtime/scheduler/request_limit.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr int64_t mebibyte = 1 << 20;

const block_options& checked(const block_options& options)
{
    if (options.samp_rate)
        check_samp_rate(*options.samp_rate);
    check_center_freq(options.center_freq);
    if (options.buffer_bytes &&
        (*options.buffer_bytes < 1 || *options.buffer_bytes > 512 * mebibyte))
        refuse("buffer_bytes is {}; use 1 to {}", *options.buffer_bytes, 512 * mebibyte);
    return options;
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

} // namespace

device_block::device_block(const block_options& options, const stream_shape& shape)
    : d_options(checked(options)),
      d_shape(shape),
      d_queue(core::open_queue(options.device)),
      d_written(std::make_shared<timeline>(d_queue)),
      // A source's own ring is the first of a chain, and is sized as an input's is.
      d_sizes(
          options,
          d_queue,
          (is_source() ? output_signature() : input_signature())->sizeof_stream_item(0),
          outputs_per_input(),
          is_source())
{
    for (int port = 0; port < input_signature()->max_streams(); port++)
        d_consumed.push_back(port == 0 || shape.own_paces
                                 ? std::make_shared<timeline>(d_queue)
                                 : d_consumed[0]);
    if (options.device == "auto")
        log_choice_once(d_queue);
    set_relative_rate(shape.interpolation, shape.decimation);
    set_tag_propagation_policy(TPP_DONT);

    const pmt::pmt_t port = pmt::mp("cmd");
    message_port_register_in(port);
    set_msg_handler(
        port, [this](const pmt::pmt_t& message) { d_commands.run(message, *d_logger); });
}

io_signature::sptr
device_block::device_outputs(int min_ports, int max_ports, size_t item_bytes)
{
    return io_signature::make(
        min_ports, max_ports, static_cast<int>(item_bytes), edge::type());
}

std::string device_block::on_device(const std::string& plan) const
{
    return core::is_cpu(d_queue) ? plan : core::device_name(d_queue) + ", " + plan;
}

void device_block::reserve_lookahead(int items)
{
    d_lookahead = d_most_lookahead = items;
    d_sizes.reserve_lookahead(items);
}

void device_block::set_filter_smear(const smear& own)
{
    d_smear_before = own.before;
    d_smear_after = own.after;
}

// The runtime gives a decimator's source a ring of twice its decimation, and calls to
// match. Posing as one is the only way to ask for that ring; start() ends the pose.
bool device_block::check_topology(int ninputs, int noutputs)
{
    d_sizes.settle(noutputs);
    // In unlock(), every block has stopped by now, and the rings are not yet emptied.
    d_on_the_way.assign(ninputs, std::nullopt);
    if (d_shape.own_paces && detail() && !d_running_as)
        for (int port = 0; port < std::min(ninputs, detail()->ninputs()); port++)
            d_on_the_way[port] = upstream::items_on_the_way(detail()->input(port));
    if (ninputs > 0)
        set_relative_rate(1, d_sizes.input_items() / 2 - 1);
    return true;
}

void device_block::open_ports()
{
    // Blocks start all at once, and here they look at each other's inputs and change
    // them.
    static std::mutex wiring;
    const std::lock_guard one_block(wiring);
    const std::vector<upstream> earlier =
        std::exchange(d_upstream, upstream::of_inputs(*this));
    for (size_t port = 0; port < std::min(earlier.size(), d_upstream.size()); port++)
        if (earlier[port].writer != d_upstream[port].writer ||
            earlier[port].source != d_upstream[port].source)
            d_on_the_way[port].reset(); // it has been rewired
    d_written->restart();
    for (const auto& consumed : d_consumed)
        consumed->restart();
    d_empty_inputs.clear();
    d_outputs.clear();
    for (int port = 0; port < detail()->noutputs(); port++) {
        d_outputs.push_back(&dynamic_cast<edge&>(*detail()->output(port)));
        d_outputs.back()->open(d_shape.scatters);
    }
    for (int port = 0; port < detail()->ninputs(); port++) {
        const buffer_sptr upstream = detail()->input(port)->buffer();
        d_inputs.emplace_back(*this, port, upstream);
        limit_requests(*this, port);
        if (upstream->bufsize() <= d_most_lookahead + 1U)
            throw std::runtime_error("the input's ring is too small; stop and start the "
                                     "flowgraph, instead of locking it");
        if (upstream->bufsize() < d_sizes.timely_input_items() / 2)
            d_logger->warn("joined a running block's small ring; stop and start the "
                           "flowgraph for full speed");
    }
}

bool device_block::start()
{
    if (!detail())
        return false;
    const std::lock_guard lock(d_mutex);
    edge::skip_read_pointers_in_this_thread(true);
    set_relative_rate(d_shape.interpolation, d_shape.decimation);
    const bool resumed = d_last_run.lock() == detail() && !d_failed;
    d_last_run = detail();
    if (!resumed)
        d_taken_by_stop.assign(detail()->ninputs(), 0);
    d_taken_before_start = d_taken_by_stop;
    d_needs_input = true;
    d_flush_at.clear();
    d_flush_is_due = d_flush_is_unsent = false;
    d_failed = false;
    d_failure.forget();
    d_running_as = ++d_starts;
    try {
        open_ports();
        begin(resumed);
    } catch (const std::exception& error) {
        fail(error, true);
    }
    return !d_failed;
}

bool device_block::stop()
{
    const std::lock_guard lock(d_mutex);
    edge::skip_read_pointers_in_this_thread(false);
    if (gpudsp_queue_wait(d_queue.get()) != GPUDSP_OK)
        fail(std::runtime_error(gpudsp_last_error()));
    for (size_t port = 0; port < d_taken_by_stop.size(); port++)
        d_taken_by_stop[port] = items_taken(static_cast<int>(port));
    d_inputs.clear();
    d_running_as = 0;
    return !d_failed;
}

// An exception that left start() or general_work() would hang the flowgraph.
void device_block::fail(const std::exception& error, bool is_of_start)
{
    if (d_failure.keep({ alias(), error.what(), is_of_start }))
        d_logger->error("ending the flowgraph: {:s}", error.what());
    d_failed = true;
}

// Both under one lock: the writer may add its last items between the two.
bool device_block::ends_after(int port, int n_items) const
{
    const buffer_reader_sptr reader = detail()->input(port);
    const gr::thread::scoped_lock lock(*reader->mutex());
    return reader->done() && reader->items_available() <= n_items;
}

bool device_block::input_ends_after(int n_items) const
{
    for (int port = 0; port < detail()->ninputs(); port++)
        if (ends_after(port, n_items))
            return true;
    return false;
}

bool device_block::is_still_empty(int port) const
{
    const buffer_reader_sptr reader = detail()->input(port);
    const gr::thread::scoped_lock lock(*reader->mutex());
    return !reader->done() && reader->items_available() == 0;
}

// Never noutput_items / rate, which would leave a short input waiting.
void device_block::forecast(int noutput_items, gr_vector_int& required)
{
    if (d_shape.own_paces) {
        // The scheduler can wait only for all inputs, but it asks again when any changes.
        std::fill(required.begin(), required.end(), 0);
        if (d_needs_input && !d_failed && !d_empty_inputs.empty() &&
            std::all_of(d_empty_inputs.begin(), d_empty_inputs.end(), [this](int port) {
                return is_still_empty(port);
            }))
            required[d_empty_inputs[0]] = 1;
        return;
    }
    const int lookahead = d_lookahead;
    const bool waits = d_needs_input && !d_failed && !input_ends_after(lookahead);
    std::fill(required.begin(), required.end(), waits ? lookahead + 1 : 0);
}

device_block::progress device_block::work_in_step(const gr_vector_int& ninput_items,
                                                  int room)
{
    int available = 0;
    if (!d_inputs.empty()) {
        available = *std::min_element(ninput_items.begin(), ninput_items.end());
        const bool has_ended = d_lookahead > 0 && input_ends_after(available);
        d_items_left = has_ended ? std::optional(available) : std::nullopt;
        if (!has_ended)
            available = std::max(available - d_lookahead, 0);
        for (const inlet& input : d_inputs)
            available = std::min(available, input.largest_read());
    }
    return available == 0 && input_ends_after(0) ? finish(room)
                                                 : process(available, room);
}

device_block::progress device_block::work_at_own_paces(const gr_vector_int& ninput_items,
                                                       int room)
{
    std::vector<offer> offers;
    d_empty_inputs.clear();
    for (int port = 0; port < static_cast<int>(d_inputs.size()); port++) {
        const int available = std::min(ninput_items[port], d_inputs[port].largest_read());
        offers.push_back({ available, ends_after(port, available) });
        if (available == 0 && !offers.back().is_last)
            d_empty_inputs.push_back(port);
    }
    return process_each(offers, room);
}

device_block::progress device_block::work(const gr_vector_int& ninput_items, int room)
{
    // The scheduler has passed on the last call's items by now.
    if (std::exchange(d_flush_is_unsent, false))
        d_flushes++;
    if (!d_flush_is_due)
        return d_shape.own_paces ? work_at_own_paces(ninput_items, room)
                                 : work_in_step(ninput_items, room);
    d_flush_at.clear();
    d_flush_is_unsent = true;
    return close_early(room);
}

void device_block::take_flushes()
{
    d_gives_averages = true;
    on_command("flush", [this](const auto& value) {
        const std::lock_guard lock(d_mutex);
        if (!to_switch(value) || !d_flush_at.empty())
            return;
        for (int port = 0; port < detail()->ninputs(); port++) {
            const buffer_reader_sptr reader = detail()->input(port);
            const gr::thread::scoped_lock counting(*reader->mutex());
            d_flush_at.push_back(reader->nitems_read() + reader->items_available());
        }
        d_needs_input = false;
    });
}

// An input that waits for another is read no further.
bool device_block::has_read_to_flush(const progress& made) const
{
    if (made.then == next::input && made.n_in == 0 && made.n_out == 0)
        return true;
    for (size_t port = 0; port < d_flush_at.size(); port++)
        if (detail()->nitems_read(port) < d_flush_at[port])
            return false;
    return true;
}

bool device_block::readers_have_all() const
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

void device_block::flush_and_wait()
{
    using namespace std::chrono_literals;
    const uint64_t run = d_running_as, flushes = d_flushes;
    if (!run)
        return;
    _post(pmt::mp("cmd"), dictionary({ { "flush", pmt::PMT_T } }));
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    while (d_running_as == run && (d_flushes == flushes || !readers_have_all()) &&
           std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(1ms);
}

int device_block::carry_last_tags(const std::vector<tag_t>& tags)
{
    const uint64_t item = nitems_written(0);
    if (tags.empty() || item == 0)
        return 0;
    add_item_tag(0, item, keys::averages, pmt::from_long(0));
    add_item_tag(0, item, keys::flagged, pmt::PMT_T);
    for (const tag_t& tag : tags)
        add_item_tag(0, item, tag.key, tag.value, tag.srcid);
    core::check(gpudsp_internal_copy(d_queue.get(),
                                     write(0, 1),
                                     d_outputs[0]->last_written(),
                                     d_outputs[0]->get_sizeof_item()));
    return 1;
}

int device_block::general_work(int noutput_items,
                               gr_vector_int& ninput_items,
                               gr_vector_const_void_star& input_items,
                               gr_vector_void_star&)
{
    const std::lock_guard lock(d_mutex);
    if (d_failed)
        return WORK_DONE;
    d_scheduler_counts = &ninput_items;
    d_scheduler_pointers = &input_items;
    try {
        const progress made = work(ninput_items, noutput_items);
        advance(made);
        d_flush_is_due = !d_flush_at.empty() && has_read_to_flush(made);
        d_needs_input =
            made.then == next::input && d_flush_at.empty() && !d_flush_is_unsent;
        if (made.then != next::end)
            return made.n_out; // the performance counters take this for the count
        detail()->produce_each(made.n_out);
        return WORK_DONE;
    } catch (const std::exception& error) {
        fail(error);
        return WORK_DONE;
    }
}

int64_t device_block::items_taken(int port)
{
    return d_taken_before_start[port] + static_cast<int64_t>(nitems_read(port));
}

std::vector<tag_t> device_block::tags_between(int port, int64_t first, int64_t end)
{
    const int64_t origin = d_taken_before_start[port];
    std::vector<tag_t> tags;
    if (std::max(first, origin) < end)
        get_tags_in_range(tags, port, std::max(first, origin) - origin, end - origin);
    for (tag_t& tag : tags)
        tag.offset += origin;
    return tags;
}

const void* device_block::read(int port, int n)
{
    return d_inputs[port].read(static_cast<int64_t>(nitems_read(port)),
                               n,
                               (*d_scheduler_counts)[port],
                               (*d_scheduler_pointers)[port]);
}

std::vector<gpudsp_internal_splitter_target> device_block::targets() const
{
    std::vector<gpudsp_internal_splitter_target> all;
    for (size_t port = 0; port < d_outputs.size(); port++)
        d_outputs[port]->add_targets(static_cast<uint32_t>(port), all);
    return all;
}

void device_block::consume_inputs(const progress& made)
{
    const int ports = static_cast<int>(d_inputs.size());
    const auto count = [&](int port) {
        return made.n_each.empty() ? made.n_in : made.n_each[port];
    };
    const auto end = [&](int port) {
        return static_cast<int64_t>(nitems_read(port)) + count(port);
    };
    for (int port = 0; port < ports; port++)
        if (count(port) > 0 && (port == 0 || d_shape.own_paces))
            d_consumed[port]->mark(end(port));
    for (int port = 0; port < ports; port++) {
        if (count(port) == 0)
            continue;
        d_inputs[port].release(end(port));
        consume(port, count(port));
    }
}

// Neighbours act on consume() and produce() at once, so every mark and wait goes first.
void device_block::advance(const progress& made)
{
    if (made.n_out > 0) {
        const auto end = static_cast<int64_t>(nitems_written(0)) + made.n_out;
        for (edge* output : d_outputs)
            output->end_write(made.n_out);
        d_written->mark(end);
        for (edge* output : d_outputs)
            output->publish(made.n_out);
    }
    consume_inputs(made);
    // One wait here is far cheaper than one in each of a thousand readers.
    if (d_shape.scatters && std::any_of(d_outputs.begin(),
                                        d_outputs.end(),
                                        std::mem_fn(&edge::is_written_on_host)))
        d_written->wait(static_cast<int64_t>(nitems_written(0)) + made.n_out);
}

} // namespace gr::gpudsp

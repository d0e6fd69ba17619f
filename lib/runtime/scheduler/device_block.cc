#include "runtime/scheduler/block_runner.h"
#include "runtime/scheduler/edge.h"
#include "tags/tag_mapper.h"

#include <gnuradio/gpudsp/device_block.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace gr::gpudsp {

namespace {

// A ring has to hold four of a block's shortest calls, and GNU Radio counts in ints.
constexpr int64_t most_call_items = 1 << 26, most_call_bytes = 1 << 28;

io_signature::sptr as_edges(const io_signature& outputs)
{
    std::vector<int> sizes = outputs.sizeof_stream_items();
    if (sizes.empty()) // a sink's, in later releases of 3.10, whose makev() needs one
        sizes = { 0 };
    return io_signature::makev(outputs.min_streams(),
                               outputs.max_streams(),
                               sizes,
                               gr_vector_buffer_type(sizes.size(), edge_type<edge>()));
}

void check_items(const gr::block& block, const io_signature& ports, int64_t shortest_call)
{
    if (ports.max_streams() == 0)
        return;
    for (const int bytes : ports.sizeof_stream_items()) {
        if (bytes < 1)
            refuse(
                "{}: a port's items have {} bytes; use 1 or more", block.name(), bytes);
        if (shortest_call > std::min(most_call_items, most_call_bytes / bytes))
            refuse("{}: a call needs {} items of {} bytes on a port; use a decimation, "
                   "interpolation, history and output multiple that need at most 2^26 "
                   "items and 256 MiB",
                   block.name(),
                   shortest_call,
                   bytes);
    }
}

rate_ratio checked_ratio(const gr::block& block, const device_block_config& config)
{
    const bool has_inputs = block.input_signature()->max_streams() != 0,
               has_outputs = block.output_signature()->max_streams() != 0;
    if (!has_inputs && !has_outputs)
        refuse("{}: there are no ports; give it an input or an output", block.name());
    for (const auto& [name, factor] : { std::pair("interpolation", config.interpolation),
                                        std::pair("decimation", config.decimation) }) {
        if (factor < 1)
            refuse("{}: {} is {}; use 1 or more", block.name(), name, factor);
        if (factor > 1 && !(has_inputs && has_outputs))
            refuse(
                "{}: {} is {}; use 1 in a source or a sink", block.name(), name, factor);
    }
    check_items(block, *block.input_signature(), config.decimation);
    check_items(block, *block.output_signature(), config.interpolation);
    return { static_cast<uint32_t>(config.interpolation),
             static_cast<uint32_t>(config.decimation) };
}

} // namespace

// Calls work() on whole steps: the fewest items that suit the block's ratio and its
// output multiple.
class device_block::sync_runner : public block_runner
{
public:
    sync_runner(device_block& block, const device_block_config& config)
        : block_runner(block, block.d_logger, config, checked_ratio(block, config), {}),
          d_block(block),
          d_tags(*this, resampled_tags::landing::own_group)
    {
        ask_for_long_calls(); // we cannot know what a call costs, and in Python it is
                              // much
        block.set_output_multiple(config.interpolation);
    }

    void ask_for_rings(int ninputs, int noutputs) override
    {
        const int64_t step_out =
            std::lcm<int64_t>(d_block.output_multiple(), ratio().interpolation);
        check_items(d_block, *d_block.output_signature(), step_out);
        const int64_t step_in = step_out / ratio().interpolation * ratio().decimation;
        check_items(d_block, *d_block.input_signature(), step_in + d_block.history() - 1);
        d_step_out = static_cast<int>(step_out);
        d_step_in = static_cast<int>(step_in);
        d_older = static_cast<int>(d_block.history()) - 1;
        d_block.set_output_multiple(d_step_out);
        if (ninputs > 0)
            reserve_unread(d_older + d_step_in);
        set_filter_smear({ 0.0, static_cast<double>(d_older) });
        block_runner::ask_for_rings(ninputs, noutputs);
    }

    void ask_for_items(gr_vector_int& required) override
    {
        std::fill(
            required.begin(), required.end(), has_failed() ? 0 : d_older + d_step_in);
    }

private:
    void begin(bool resumed) override
    {
        d_tags.restart(resumed);
        d_policy = d_block.tag_propagation_policy();
        d_has_begun = true;
        d_block.on_start();
    }

    void closed() override
    {
        if (!std::exchange(d_has_begun, false))
            return;
        take_over_tags();
        d_block.set_tag_propagation_policy(d_policy);
        d_block.on_stop();
    }

    // The scheduler would pass on rx_rate and rx_time unchanged. So during a run it sees
    // a policy under which it does nothing, and we carry out the block's own.
    void take_over_tags()
    {
        if (d_block.tag_propagation_policy() != TPP_CUSTOM)
            d_policy = d_block.tag_propagation_policy();
        d_block.set_tag_propagation_policy(TPP_CUSTOM);
    }

    // The scheduler has made sure of one step, whatever max_noutput_items says.
    int steps_for(const gr_vector_int& counts, int room) const
    {
        int steps = room / d_step_out;
        for (int port = 0; port < n_inputs(); port++)
            steps = std::min(steps,
                             (std::min(counts[port], largest_read(port)) - d_older) /
                                 d_step_in);
        return std::max(steps, 1);
    }

    // It changes if work() has consumed or produced items by itself.
    uint64_t items_moved() const
    {
        uint64_t items = 0;
        for (int port = 0; port < n_inputs(); port++)
            items += d_block.nitems_read(port);
        for (int port = 0; port < n_outputs(); port++)
            items += d_block.nitems_written(port);
        return items;
    }

    progress take_turn(const gr_vector_int& counts, int room) override
    {
        if (static_cast<int>(d_block.history()) - 1 != d_older)
            refuse("the history has changed during the run; set it before the start");
        const int steps = steps_for(counts, room);
        const int shown = d_older + steps * d_step_in, offered = steps * d_step_out;
        d_in.resize(n_inputs());
        d_out.resize(n_outputs());
        for (int port = 0; port < n_inputs(); port++)
            d_in[port] = read(port, shown);
        for (int port = 0; port < n_outputs(); port++)
            d_out[port] = write(port, offered);

        const uint64_t moved = items_moved();
        const bool is_fake = !d_block.cuda_stream() && !core::is_cpu(queue());
        const int made =
            is_fake ? work_on_copies(shown, offered) : d_block.work(offered, d_in, d_out);
        take_over_tags();
        if (items_moved() != moved)
            refuse("work() has called consume() or produce(); return the count instead");
        if (made == WORK_DONE)
            return { 0, 0, next::end };
        const auto group = static_cast<int>(ratio().interpolation);
        if (made < 0 || made > offered || made % group != 0)
            refuse("work() returned {}; return 0 to {}{}, or -1 to end the stream",
                   made,
                   offered,
                   group > 1 ? fmt::format(" in multiples of {}", group) : "");

        const int n_in =
            n_inputs() > 0 ? made / group * static_cast<int>(ratio().decimation) : 0;
        d_tags.read_ahead(n_in);
        d_tags.advance(n_in, made, d_block.sample_delay(0), d_policy);
        return { n_in, made };
    }

    // The tests' fake device has no stream to offer, and the host cannot reach its
    // memory.
    int work_on_copies(int shown, int offered)
    {
        const auto copy = [this](void* to, const void* from, size_t bytes) {
            core::check(gpudsp_internal_copy(queue().get(), to, from, bytes));
            core::check(gpudsp_queue_wait(queue().get()));
        };
        const auto make_room = [this](size_t index, size_t bytes) {
            d_copies[index].resize(bytes);
            return d_copies[index].data();
        };
        d_copies.resize(d_in.size() + d_out.size());
        gr_vector_const_void_star in;
        gr_vector_void_star out;
        for (int port = 0; port < n_inputs(); port++) {
            const size_t bytes = d_block.input_signature()->sizeof_stream_item(port);
            in.push_back(make_room(port, shown * bytes));
            copy(d_copies[port].data(), d_in[port], shown * bytes);
        }
        for (int port = 0; port < n_outputs(); port++) {
            const size_t bytes = d_block.output_signature()->sizeof_stream_item(port);
            out.push_back(make_room(d_in.size() + port, offered * bytes));
        }
        const int made = d_block.work(offered, in, out);
        for (int port = 0; port < n_outputs(); port++)
            copy(d_out[port], out[port], d_copies[d_in.size() + port].size());
        return made;
    }

    device_block& d_block;
    tag_mapper d_tags;
    tag_propagation_policy_t d_policy = TPP_ALL_TO_ALL;
    int d_step_in = 1, d_step_out = 1;
    int d_older = 0; // items of history
    bool d_has_begun = false;
    gr_vector_const_void_star d_in;
    gr_vector_void_star d_out;
    std::vector<std::vector<char>> d_copies; // of each input, and then each output
};

device_block::device_block() = default;

device_block::device_block(const std::string& name,
                           const io_signature::sptr& inputs,
                           const io_signature::sptr& outputs,
                           const device_block_config& config)
    : gr::block(name, inputs, as_edges(*outputs)),
      d_runner(std::make_unique<sync_runner>(*this, config))
{
}

device_block::~device_block() = default;

int device_block::cuda_device() const
{
    const std::string name = core::device_name(d_runner->queue());
    return cuda_stream() ? std::stoi(name.substr(name.find(':') + 1)) : -1;
}

void* device_block::cuda_stream() const
{
    return gpudsp_internal_queue_stream(d_runner->queue().get());
}

std::optional<std::string> device_block::error() const
{
    return d_runner->tell_failure();
}

bool device_block::check_topology(int ninputs, int noutputs)
{
    d_runner->ask_for_rings(ninputs, noutputs);
    return true;
}

bool device_block::start() { return d_runner->start_run(); }

bool device_block::stop() { return d_runner->stop_run(); }

void device_block::forecast(int, gr_vector_int& ninput_items_required)
{
    d_runner->ask_for_items(ninput_items_required);
}

int device_block::general_work(int noutput_items,
                               gr_vector_int& ninput_items,
                               gr_vector_const_void_star& input_items,
                               gr_vector_void_star&)
{
    return d_runner->run_once(noutput_items, ninput_items, input_items);
}

void device_block::dispatch_msg(pmt::pmt_t which_port, pmt::pmt_t msg)
{
    try {
        gr::block::dispatch_msg(which_port, msg);
    } catch (const std::exception& error) {
        d_runner->fail(error);
    }
}

} // namespace gr::gpudsp

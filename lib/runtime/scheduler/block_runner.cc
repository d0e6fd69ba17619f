// How a block_runner is made, starts, stops and fails.
#include "runtime/scheduler/block_runner.h"

#include "runtime/clip_watch.h"
#include "runtime/precision.h"
#include "runtime/scheduler/inlet.h"
#include "runtime/scheduler/request_limit.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/constants.h>
#include <gnuradio/gpudsp/device_block.h>

#include <algorithm>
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

} // namespace gr::gpudsp

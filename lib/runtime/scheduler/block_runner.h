#pragma once

#include "internal/splitter.h"
#include "runtime/commands.h"
#include "runtime/failure.h"
#include "runtime/ring_sizes.h"
#include "runtime/scheduler/upstream.h"
#include "runtime/timeline.h"

#include <atomic>

namespace gr::gpudsp {

class clip_watch;
class edge;
class inlet;

// So many output items come of so many input items.
struct alignas(8) rate_ratio {
    uint32_t interpolation = 1, decimation = 1;
};

// Stands between GNU Radio's scheduler and a block that computes on a device. It owns the
// block's queue and rings, makes the copies to and from the host, and puts all that work
// in order, so that the block sees only device addresses.
//
// Each subclass takes input in its own way: lockstep_runner, paced_runner, and the one
// behind the public device_block. In all of them, every output gets the same number of
// items in a call.
class block_runner
{
public:
    // Null if the block is not one of ours, nor built on device_block.
    static block_runner* of(gr::block& block);
    // Checks the options, and opens their device.
    static core::queue queue_for(const block_options& options);
    virtual ~block_runner();

    // The block passes on these calls of the scheduler's: check_topology(), start(),
    // stop(), forecast() and general_work().
    virtual void ask_for_rings(int ninputs, int noutputs);
    bool start_run();
    bool stop_run();
    virtual void ask_for_items(gr_vector_int& required) = 0;
    int run_once(int room,
                 const gr_vector_int& counts,
                 const gr_vector_const_void_star& host_addresses);

    // Logs the error, keeps it, and ends the stream. Any thread may call it.
    void fail(const std::exception& error, bool is_of_start = false);
    std::optional<std::string> tell_failure() const { return d_failure.tell(); }
    // The integer outputs that have clipped. It waits for the device.
    uint64_t count_clipped() const;
    // Each start has a number of its own, from 1. This is 0 while the block is stopped.
    uint64_t running_as() const { return d_running_as; }

    // What the block's ports and its neighbours need to know of it.
    gr::block& host() const { return d_host; }
    const logger_ptr& logger() const { return d_host_logger; }
    const block_options& options() const { return d_options; }
    const ring_sizes& sizes() const { return d_sizes; }
    const core::queue& queue() const { return d_queue; }
    // A second queue lets a port's copies run beside the kernels, but takes memory on the
    // card. So where many blocks share a card, this is the block's own queue.
    core::queue queue_for_copies() const;
    std::shared_ptr<const timeline> written() const { return d_written; }
    std::shared_ptr<const timeline> consumed(int port) const;
    // Null unless the outputs are integers.
    const std::shared_ptr<clip_watch>& clipping() const { return d_clipping; }
    // Unlike relative_rate(), these are also true while the flowgraph starts.
    rate_ratio ratio() const { return d_ratio; }
    double outputs_per_input() const
    {
        const rate_ratio now = d_ratio;
        return static_cast<double>(now.interpolation) / now.decimation;
    }
    // In input items.
    smear filter_smear() const { return { d_smear_before, d_smear_after }; }
    bool gives_averages() const { return d_gives_averages; }
    // Whether it shifts frequencies, with an oscillator that counts its outputs.
    virtual bool mixes() const { return false; }
    // The items that it has taken, but would make nothing of after an unlock().
    virtual double inputs_lost_at_unlock() const { return 0.0; }

    // The rest of these are valid from begin() on.
    int n_inputs() const { return static_cast<int>(d_inputs.size()); }
    int n_outputs() const { return static_cast<int>(d_outputs.size()); }
    const std::vector<upstream>& before() const { return d_upstream; }
    const upstream& before(int port) const { return d_upstream[port]; }
    // gr::block's calls for tags, which only its subclasses could make.
    std::vector<tag_t> input_tags(int port, uint64_t first, uint64_t end) const;
    void send_tag(int port, const tag_t& tag) const;

protected:
    // When the next call is due: once there is new input, at once, or never.
    enum class next { input, more, end };

    // What a call has done.
    struct progress {
        int n_in = 0;
        int n_out = 0;
        next then = next::input;
        std::vector<int> n_each = {}; // in place of n_in, if the inputs' counts differ
    };

    // The queue must come from queue_for(). With none, it opens one.
    block_runner(gr::block& host,
                 const logger_ptr& logger,
                 const block_options& options,
                 rate_ratio ratio,
                 core::queue queue);

    // Every block's output signature must be one of these two. With the second, the block
    // writes to each ring in targets() itself, and what write() returns is of no use.
    static io_signature::sptr
    device_outputs(int min_ports, int max_ports, size_t item_bytes);
    static io_signature::sptr
    scattered_outputs(int min_ports, int max_ports, size_t item_bytes);

    // The hooks below run in the block's thread, with d_mutex held. An exception in one
    // is logged, and ends the flowgraph.

    // `resumed` is true after unlock(), and false on a new run. The scheduler numbers
    // items from 0 in both cases.
    virtual void begin(bool resumed) = 0;
    // For the subclasses: before begin(), for each call, and once the queue is drained.
    virtual void opened(bool resumed) {}
    virtual progress take_turn(const gr_vector_int& counts, int room) = 0;
    virtual void closed() {}
    // The items that are made but have not gone out, and whose clipping is counted.
    virtual size_t outputs_unsent() const { return 0; }

    // The device address of the port's next n items. Call it once for each port and call.
    const void* read(int port, int n);
    void* write(int port, int n);
    std::vector<gpudsp_internal_splitter_target> targets() const;
    // The most items that one call should read.
    int largest_read(int port) const;
    // Whether the input has ended, with no more than so many items left to read.
    bool ends_after(int port, int n_items) const;
    // Whether the next call has nothing to do without new input.
    bool needs_input() const { return d_needs_input && !d_failed; }
    bool has_failed() const { return d_failed; }

    // Makes the input rings long enough to leave so many items unread. It must come
    // before the rings are made.
    void reserve_unread(int items);
    // Lets each input be consumed by a count of its own. For a constructor.
    void separate_inputs();
    void ask_for_long_calls() { d_sizes.ask_for_long_calls(); }
    // For a constructor. If the type is an integer one, kernels must count what clips at
    // clip_counts(): in a count for each of so many ports, or with 1, in one for all.
    void watch_clipping(gpudsp_sample_type output_type, size_t n_counts = 1);
    uint64_t* clip_counts() const; // null for any other type
    // For a block whose rate can be set. Its rings keep their sizes.
    void set_ratio(rate_ratio ratio) { d_ratio = ratio; }
    void set_filter_smear(const smear& own);
    // The core's plan, after the device's name.
    std::string on_device(const std::string& plan) const;

    // For the constructor of a block that averages. It adds the key "flush" to the "cmd"
    // port. After that message, close_early() is called once, as soon as the block has
    // taken the items that had arrived by then.
    void take_flushes();
    virtual progress close_early(int room) { return {}; }
    // Sends that message, and waits until the readers have the result, or for a second.
    void flush_and_wait();
    // For tags that came after the last average had gone. If there are any, that item is
    // written again to carry them, flagged and with 0 averages. Returns 1 if so, else 0.
    int carry_last_tags(const std::vector<tag_t>& tags);

    commands d_commands;
    mutable std::mutex d_mutex; // setters take it

private:
    progress turn_or_flush(const gr_vector_int& counts, int room);
    bool has_read_to_flush(const progress& made) const;
    bool readers_have_all() const;
    void open_ports();
    void publish_outputs(int n);
    void consume_inputs(const progress& made);
    int run_turn(const gr_vector_int& counts, int room);
    bool has_more_to_do(const progress& made, int room) const;
    void await_host_rings(const progress& made, int room);
    void withhold_from(int64_t position);

    gr::block& d_host;
    const logger_ptr& d_host_logger;
    const block_options d_options;
    std::atomic<rate_ratio> d_ratio;
    const core::queue d_queue;
    const std::shared_ptr<timeline> d_written;
    std::vector<std::shared_ptr<timeline>> d_consumed; // one for all inputs, or one each
    ring_sizes d_sizes;
    failure d_failure;
    std::shared_ptr<clip_watch> d_clipping;
    std::atomic<double> d_smear_before = 0.0, d_smear_after = 0.0;
    int d_most_unread = 0;

    uint64_t d_starts = 0;
    std::atomic<uint64_t> d_running_as = 0;
    std::weak_ptr<block_detail> d_last_run;
    std::vector<upstream> d_upstream;
    std::vector<std::unique_ptr<inlet>> d_inputs;
    std::vector<edge*> d_outputs;
    const gr_vector_int* d_counts = nullptr; // as the scheduler gave them for this call
    const gr_vector_const_void_star* d_host_addresses = nullptr;
    bool d_needs_input = true;
    bool d_withholds = false; // the latest call's items, from their readers
    std::atomic<bool> d_failed = false;

    std::vector<uint64_t> d_flush_at; // an item of each input, while a flush waits
    bool d_gives_averages = false, d_flush_is_due = false, d_flush_is_unsent = false;
    std::atomic<uint64_t> d_flushes = 0; // that have been made, and sent
};

} // namespace gr::gpudsp

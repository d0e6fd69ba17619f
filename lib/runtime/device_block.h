#pragma once

#include "runtime/commands.h"
#include "runtime/failure.h"
#include "runtime/inlet.h"
#include "runtime/ring_sizes.h"
#include "runtime/scheduler/upstream.h"

#include <gnuradio/gpudsp/fallible_block.h>

#include <atomic>
#include <deque>

namespace gr::gpudsp {

// The base of every block. It owns the queue, the rings, the copies and their order, so
// that an adapter sees only device addresses. All outputs move on by one count in a call,
// and so do all inputs, unless each has its own pace.
class device_block : virtual public fallible_block
{
public:
    const core::queue& queue() const { return d_queue; }
    // For a port's copies. One of their own lets them run beside the kernels, but takes
    // memory on the card.
    core::queue queue_for_copies() const
    {
        return d_sizes.is_crowded() ? d_queue
                                    : core::open_queue(core::device_name(d_queue));
    }
    std::shared_ptr<const timeline> written() const { return d_written; }
    std::shared_ptr<const timeline> consumed(int port) const { return d_consumed[port]; }

    const block_options& options() const { return d_options; }
    // Unlike relative_rate(), true while the flowgraph starts.
    double outputs_per_input() const
    {
        return static_cast<double>(d_shape.interpolation) / d_shape.decimation;
    }

    const ring_sizes& sizes() const { return d_sizes; }
    // Of its own filter, in input items.
    smear filter_smear() const { return { d_smear_before, d_smear_after }; }

    bool gives_averages() const { return d_gives_averages; }
    // Whether it turns its outputs by a phase that depends on their number.
    virtual bool mixes() const { return false; }
    // Those that it has taken, and will make nothing of if it is started again.
    virtual double inputs_lost_at_unlock() const { return 0.0; }

    std::optional<std::string> error() const final { return d_failure.tell(); }
    // Logs it, keeps it for error(), and ends the stream. Any thread may call it.
    void fail(const std::exception& error, bool is_of_start = false);
    // From start() to stop(). Each start has a number of its own, from 1; this is 0 in
    // between.
    uint64_t running_as() const { return d_running_as; }

    bool check_topology(int ninputs, int noutputs) override;
    bool start() final;
    bool stop() final;
    void forecast(int noutput_items, gr_vector_int& required) final;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) final;

protected:
    struct stream_shape {
        uint32_t interpolation = 1, decimation = 1; // output items, for so many inputs
        bool scatters = false;  // the adapter writes to targets(), not where write() says
        bool own_paces = false; // the adapter has process_each() in place of process()
    };

    // What follows a call: a wait for input, outputs that need none, or nothing.
    enum class next { input, more, end };

    struct progress {
        int n_in = 0;
        int n_out = 0;
        next then = next::input;
        std::vector<int> n_each = {}; // in place of n_in, at their own paces
    };

    struct offer {
        int available;
        bool is_last; // the input ends with these
    };

    device_block(const block_options& options, const stream_shape& shape);
    static io_signature::sptr
    device_outputs(int min_ports, int max_ports, size_t item_bytes);

    // Both run with d_mutex held. An exception is logged, and ends the flowgraph.
    // `resumed` is true after unlock(), and false on a new run. Positions start at 0 in
    // both.
    virtual void begin(bool resumed) = 0;
    // Queues the work for up to `available` input items and `room` output items.
    virtual progress process(int available, int room) { return {}; }
    // After next::input, it waits for any input that had nothing. It says end by itself.
    virtual progress process_each(const std::vector<offer>& offers, int room)
    {
        return {};
    }
    // Called instead once an input has ended and is all taken, until it says end.
    virtual progress finish(int room) { return { 0, 0, next::end }; }

    // For a block that averages, in its constructor. It gives "cmd" the key "flush",
    // after which close_early() is called once, when what had come by then has been
    // taken.
    void take_flushes();
    virtual progress close_early(int room) { return {}; }
    // The setter. It waits until the readers have the result, but for a second at most.
    void flush_and_wait();
    // For tags that came after the last item had gone. If there are any, that item is
    // written again to carry them, flagged and with 0 averages. Returns the items
    // written.
    int carry_last_tags(const std::vector<tag_t>& tags);

    // From begin() on.
    const std::vector<upstream>& before() const { return d_upstream; }
    const upstream& before(int port) const { return d_upstream[port]; }
    // For inputs at their own paces, whose items are numbered on through unlock(). That
    // empties the rings, and this tells begin() what each input has lost so, if it is
    // known.
    std::optional<double> lost_at_unlock(int port) const { return d_on_the_way[port]; }
    int64_t items_taken(int port);
    std::vector<tag_t> tags_between(int port, int64_t first, int64_t end);

    void set_filter_smear(const smear& own);

    // So many input items stay unread, for their tags, until the end. Only a constructor
    // may reserve, since rings are made to suit, and nothing may set more than that.
    void reserve_lookahead(int items);
    void set_lookahead(int items) { d_lookahead = items; }
    int lookahead() const { return d_lookahead; }

    bool has_failed() const { return d_failed; }

    // The device's name and the core's plan.
    std::string on_device(const std::string& plan) const;

    // For process(), with a lookahead: the items that are left, once the input has ended.
    std::optional<int> items_left() const { return d_items_left; }
    // For process(), once for each port: the device address of its next n items.
    const void* read(int port, int n);
    void* write(int port, int n) { return d_outputs[port]->begin_write(n); }

    std::vector<gpudsp_internal_splitter_target> targets() const;
    int n_outputs() const { return static_cast<int>(d_outputs.size()); }

    // The setter that a key on the "cmd" port calls.
    void on_command(const std::string& key, commands::handler handler)
    {
        d_commands.add(key, std::move(handler));
    }

    mutable std::mutex d_mutex; // setters take it

private:
    bool is_source() const { return input_signature()->max_streams() == 0; }
    bool ends_after(int port, int n_items) const;
    bool input_ends_after(int n_items) const;
    bool is_still_empty(int port) const;
    progress work_in_step(const gr_vector_int& ninput_items, int room);
    progress work_at_own_paces(const gr_vector_int& ninput_items, int room);
    progress work(const gr_vector_int& ninput_items, int room);
    bool has_read_to_flush(const progress& made) const;
    bool readers_have_all() const;
    void consume_inputs(const progress& made);
    void open_ports();
    void advance(const progress& made);

    const block_options d_options;
    const stream_shape d_shape;
    const core::queue d_queue;
    const std::shared_ptr<timeline> d_written;
    std::vector<std::shared_ptr<timeline>> d_consumed; // the same one, for inputs in step
    commands d_commands;
    ring_sizes d_sizes;
    failure d_failure;
    std::atomic<double> d_smear_before = 0.0, d_smear_after = 0.0;

    int d_most_lookahead = 0;
    std::atomic<int> d_lookahead = 0; // forecast() takes no lock
    uint64_t d_starts = 0;
    std::atomic<uint64_t> d_running_as = 0;
    std::vector<upstream> d_upstream;
    std::vector<std::optional<double>>
        d_on_the_way; // when the flowgraph was last at rest
    std::vector<int64_t> d_taken_before_start, d_taken_by_stop;
    std::weak_ptr<block_detail> d_last_run;
    std::deque<inlet> d_inputs;
    std::vector<edge*> d_outputs;
    const gr_vector_int* d_scheduler_counts = nullptr;
    const gr_vector_const_void_star* d_scheduler_pointers = nullptr;
    std::vector<int> d_empty_inputs;
    std::optional<int> d_items_left;
    bool d_needs_input = true;
    std::atomic<bool> d_failed = false;

    std::vector<uint64_t> d_flush_at; // for each input, while a flush waits
    bool d_gives_averages = false, d_flush_is_due = false;
    std::atomic<uint64_t> d_flushes = 0; // that have been made, and sent
    bool d_flush_is_unsent = false;
};

} // namespace gr::gpudsp

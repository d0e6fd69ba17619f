// The two ways in which our own blocks take input, and the base classes made of them.
#pragma once

#include "runtime/scheduler/block_runner.h"

#include <gnuradio/gpudsp/fallible_block.h>

namespace gr::gpudsp {

// Every call takes the same number of items from each input.
class lockstep_runner : public block_runner
{
public:
    void ask_for_items(gr_vector_int& required) final;

protected:
    using block_runner::block_runner;

    // Queues the work for up to `available` input items and `room` output items.
    virtual progress process(int available, int room) = 0;
    // Called instead once an input has ended and is all taken, until it says end.
    virtual progress finish(int room) { return { 0, 0, next::end }; }

    // Until the input ends, so many items stay unread, and the block can see their tags
    // in advance. The constructor reserves the most that set_lookahead() will ask for.
    void reserve_lookahead(int items) { reserve_unread(d_lookahead = items); }
    void set_lookahead(int items) { d_lookahead = items; }
    int lookahead() const { return d_lookahead; }
    // For process(), with a lookahead: the items that are left, once the input has ended.
    std::optional<int> items_left() const { return d_items_left; }

private:
    progress take_turn(const gr_vector_int& counts, int room) final;
    bool any_ends_after(int n_items) const;

    std::atomic<int> d_lookahead = 0; // ask_for_items() takes no lock
    std::optional<int> d_items_left;
};

// Each input is taken at its own pace, so that one radio need not wait for another. Items
// are numbered on through unlock(), where the scheduler starts again from 0.
class paced_runner : public block_runner
{
public:
    void ask_for_rings(int ninputs, int noutputs) final;
    void ask_for_items(gr_vector_int& required) final;

protected:
    struct offer {
        int available;
        bool is_last; // the input ends with these
    };

    paced_runner(gr::block& host,
                 const logger_ptr& logger,
                 const block_options& options,
                 rate_ratio ratio,
                 core::queue queue);

    // After next::input, the next call comes when any input that had nothing has items.
    // It must say next::end by itself.
    virtual progress process_each(const std::vector<offer>& offers, int room) = 0;

    int64_t items_taken(int port) const;
    std::vector<tag_t> tags_between(int port, int64_t first, int64_t end) const;
    // unlock() empties the rings. This tells begin() how many items the input has lost
    // by that, if it is known.
    std::optional<double> lost_at_unlock(int port) const { return d_on_the_way[port]; }

private:
    void opened(bool resumed) final;
    progress take_turn(const gr_vector_int& counts, int room) final;
    void closed() final;
    bool is_still_empty(int port) const;

    std::vector<upstream> d_earlier_upstream;
    std::vector<std::optional<double>> d_on_the_way; // when the flowgraph last paused
    std::vector<int64_t> d_taken_before_start, d_taken_by_stop;
    std::vector<int> d_empty_inputs; // in the latest call
};

// A GNU Radio block that leaves the scheduler to its runner, and has a "cmd" port. It
// passes on no tags by itself.
template <class Runner>
class block_with : virtual public fallible_block, public Runner
{
public:
    std::optional<std::string> error() const final { return Runner::tell_failure(); }
    uint64_t clipped_count() const final { return Runner::count_clipped(); }

    bool check_topology(int ninputs, int noutputs) final
    {
        Runner::ask_for_rings(ninputs, noutputs);
        return true;
    }
    bool start() final { return Runner::start_run(); }
    bool stop() final { return Runner::stop_run(); }
    void forecast(int, gr_vector_int& required) final { Runner::ask_for_items(required); }
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star&) final
    {
        return Runner::run_once(noutput_items, ninput_items, input_items);
    }

protected:
    block_with(const block_options& options, rate_ratio ratio, core::queue queue = {})
        : Runner(*this, d_logger, options, ratio, std::move(queue))
    {
        set_tag_propagation_policy(TPP_DONT);
        const pmt::pmt_t port = pmt::mp("cmd");
        message_port_register_in(port);
        set_msg_handler(port, [this](const pmt::pmt_t& message) {
            Runner::d_commands.run(message, *d_logger);
        });
    }

    // Gives the "cmd" port a key. The keys of one message act in the order of these
    // calls.
    void on_command(const std::string& key, commands::handler handler)
    {
        Runner::d_commands.add(key, std::move(handler));
    }
    // The same for a setter, whose parameter says what the value must be.
    template <class Block, class Value>
    void on_command(const std::string& key, void (Block::*set)(Value))
    {
        on_command(key, [this, set](const pmt::pmt_t& value) {
            (dynamic_cast<Block&>(*this).*set)(from_pmt<std::decay_t<Value>>(value));
        });
    }
};

using lockstep_block = block_with<lockstep_runner>;
using paced_block = block_with<paced_runner>;

} // namespace gr::gpudsp

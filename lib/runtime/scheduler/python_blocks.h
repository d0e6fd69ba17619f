// What our Python blocks need of the runtime, and cannot reach through its bindings.
#pragma once

#include "blocks/correlator/held_integrations.h"
#include "blocks/correlator/track.h"

#include <gnuradio/block.h>
#include <gnuradio/gpudsp/options.h>

namespace gr::gpudsp {

// The readers of a block's messages in one run of a flowgraph.
//
// GNU Radio knows a reader only by a name, such as gpudsp_xcorr0, which goes to the next
// block of the kind once this one is freed. These are the blocks themselves.
class GPUDSP_BLOCK_API message_readers
{
public:
    // From the sender's start().
    explicit message_readers(const basic_block_sptr& sender);

    // From the sender's stop(), by when every reader has started. It drops the runtime's
    // own list, which is made again for the next run.
    void take_over();
    // Whether any has a stream, and is still in that run.
    bool are_running() const;
    // Sends {key: timetable} to those that are still in it. Ours can also renew it.
    void send(const std::string& port,
              const std::string& key,
              const pmt::pmt_t& timetable,
              const track::renewal& renew) const;

private:
    struct reader {
        pmt::pmt_t from_port, subscription;
        std::weak_ptr<gr::block> block;
        std::weak_ptr<block_detail> run;
        std::optional<uint64_t> running_as; // if it is ours
    };

    static block_sptr if_in_run(const reader& one);

    const std::weak_ptr<basic_block> d_sender;
    std::vector<reader> d_readers;
};

// For a sink's stop(): the items that wait for it, and then those that its correlator had
// not sent.
GPUDSP_BLOCK_API std::vector<integration>
unread_integrations(const basic_block_sptr& sink, bool are_doubles);

} // namespace gr::gpudsp

#pragma once

#include "runtime/precision.h"
#include "runtime/scheduler/runners.h"
#include "runtime/stream.h"
#include "tags/tag_mapper.h"

namespace gr::gpudsp {

// A block around one of the core's streams. It feeds the stream, flushes it when the
// input ends, carries each input's tags to the output of the same number, or a single
// input's to all, and lets a setter put another stream in its place.
//
// A block whose tags say where its calls must end has its own begin(), process() and
// finish(), and keeps the rest.
class stream_block : public lockstep_block
{
protected:
    // Make the stream on queue_for(options), and give gr::block the two signatures below.
    stream_block(const block_options& options,
                 const core::stream& stream,
                 rate_ratio ratio);
    static io_signature::sptr inputs_of(const core::stream& stream);
    static io_signature::sptr outputs_of(const core::stream& stream);

    // The stream goes on through unlock(), or the outputs that it owes would be lost.
    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int room) override;
    size_t outputs_unsent() const final { return d_spilled - d_spill_sent; }

    // Before each call, which will take n of the `available` items, or as many fewer as
    // this returns.
    virtual int steer(int n, int available) { return n; }
    // After a setter has changed the stream. A filter calls set_filter_smear() here.
    virtual void follow_stream() {}

    // These take d_mutex, and are for setters and getters. The new stream carries on from
    // the old one's samples.
    void take_over_with(core::stream next);
    void state_rate(double samp_rate);
    void state_center(double center_freq);
    double stream_delay_samples() const;
    std::string stream_plan() const;

    // These need d_mutex to be held.
    void start_afresh();
    // As take_over_with. It leaves the old stream in `next`.
    void swap_stream(core::stream& next);
    // For a block that puts a stream in d_stream by itself.
    void count_clipping_of_stream();
    // Whether outputs have been made that are not yet sent.
    bool has_spill() const { return d_spill_sent < d_spilled; }
    // If a longer filter has taken over, and sees zeros where the old one kept no
    // samples, this flags the next output.
    void flag_missing_history();
    // Tags the next output, if that differs from the one before.
    void set_spoiled(bool is_spoiled);

    core::stream d_stream;
    tag_mapper d_tag_mapper;

private:
    size_t output_count(int n_in);
    int most_input(int available, int room);
    void* const* places_for(size_t n_out, int room);
    char* spill_at(int port, size_t item) const;
    progress send(int n_in, size_t n_out, int room);
    progress send_spill(int n_in, int room);
    void send_tags(int n_in, int n_out);

    // The arguments of a call, with an entry for each port.
    std::vector<const void*> d_in;
    std::vector<size_t> d_n_in;
    std::vector<void*> d_out;

    // Outputs for which the rings had no room wait here, port after port. One input of an
    // interpolator can give that many, and so can a flush.
    core::memory d_spill;
    size_t d_spill_capacity = 0, d_spilled = 0, d_spill_sent = 0; // items of each port

    bool d_has_flushed = false, d_lacks_history = false, d_is_spoiled = false;
};

} // namespace gr::gpudsp

#pragma once

#include "runtime/core.h"

#include <gnuradio/gpudsp/options.h>

namespace gr::gpudsp {

// The most of a live stream that a source may hold back.
constexpr double latency_s = 0.02;

// How long a block's rings are, in items: long enough for speed, and no longer.
//
// Long calls are what make a GPU fast. But where many blocks share one, each has only a
// part of the work, so they also share the memory that is meant for long calls.
class ring_sizes
{
public:
    // The item is the input's, or a source's own. The ratio is of outputs to inputs.
    ring_sizes(const block_options& options,
               const core::queue& queue,
               int64_t item_bytes,
               double ratio,
               bool is_source);

    void reserve_lookahead(int items) { d_lookahead = items; }
    // For a block whose calls cost far more than a launch, as those in Python do.
    void ask_for_long_calls() { d_wants_long_calls = true; }
    bool wants_long_calls() const { return d_wants_long_calls; }
    // Before the runtime makes the rings.
    void settle(int connected_outputs);

    // The ring behind a CPU block.
    int64_t input_items() const;
    // The part of that ring which a live stream needs.
    int64_t timely_input_items() const;
    // The least by which that ring's writer must be free to get ahead.
    int64_t least_input_items() const;
    // An output port's rings: with a reader on the host, and with none.
    int host_items(size_t item_bytes) const;
    int device_items(size_t item_bytes) const;
    // The same, if the block at either end wants long calls.
    int long_device_items(size_t item_bytes) const;
    // Whether there are so many blocks that their work overlaps without more queues.
    bool is_crowded() const;

private:
    int64_t share_of(int64_t bytes) const;

    const block_options d_options;
    const bool d_on_cpu, d_is_source;
    const int64_t d_item_bytes;
    const double d_ratio;
    // Every block on the device holds this, so its use count is their number.
    const std::shared_ptr<const void> d_device;
    int64_t d_blocks = 1;
    int d_outputs = 1, d_lookahead = 0;
    bool d_wants_long_calls = false;
};

} // namespace gr::gpudsp

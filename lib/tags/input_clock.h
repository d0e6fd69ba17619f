#pragma once

#include "runtime/scheduler/block_runner.h"
#include "tags/stream_clock.h"
#include "tags/stream_tuning.h"

namespace gr::gpudsp {

// The time and the rate of a block's first input, for a block whose work depends on them.
class input_clock : public stream_clock
{
public:
    explicit input_clock(const block_runner& block);

    // From the block's begin(). The clock runs on through unlock().
    void restart(bool resumed);
    void state_rate(double rate_hz) { d_tuning.state_rate(rate_hz); }

    // Sets the clock by the tags on the next item. Of the next n items, it returns how
    // many lie before another tag that would set it.
    int follow(int n);
    // After follow(): that item's number, and its tuning.
    double item() const { return static_cast<double>(d_item); }
    tuning band() const { return d_tuning.now(); }
    // The block has taken so many items.
    void pass(int n) { d_item += n; }

private:
    int read_tags(int n);

    const block_runner& d_block;
    stream_tuning d_tuning;
    int64_t d_item = 0;
};

} // namespace gr::gpudsp

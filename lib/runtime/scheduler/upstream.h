#pragma once

#include <gnuradio/block.h>

#include <algorithm>
#include <optional>

namespace gr::gpudsp {

class block_runner;

// How far a filter spreads a break in its input, such as the start or a gap. So many
// items before and after the one that gets the break's tag are mixed with the other side.
struct smear {
    double before = 0.0, after = 0.0;
};

// What can be learnt about an input's items by walking up the flowgraph.
struct upstream {
    // For start(), while no other block is changing its inputs.
    static std::vector<upstream> of_inputs(const block_runner& reader);

    // For a flowgraph at rest: the items that the reader would still get from the rings
    // and blocks before it. Nothing if that cannot be told.
    static std::optional<double> items_on_the_way(const buffer_reader_sptr& reader);

    // A time tag that is out by no more than so many items is no jump.
    double time_tolerance() const
    {
        return has_exact_times ? std::min(sample_items, 1.0) / 2 : 0.5;
    }

    const gr::block* writer = nullptr;
    // Where all the items come from. Null if that is more than one port.
    const gr::block* source = nullptr;
    int source_port = 0;
    // It gives its next sample after unlock(), as a file does. A radio runs on meanwhile.
    bool source_pauses = false;
    smear spread;              // of every filter on the way
    double sample_items = 1.0; // how many items one of the source's samples lasts
    // No block on the way has moved a time tag to another moment, as stock decimators do.
    bool has_exact_times = true;
    bool is_mixed = false; // with an oscillator, which does not run on through a gap
    bool is_throttled = false;
    // The reader was given the same samp_rate as a block of ours before it, though ours
    // change the rate in between. That is what Companion's default field gives.
    bool rate_is_misstated = false;
};

} // namespace gr::gpudsp

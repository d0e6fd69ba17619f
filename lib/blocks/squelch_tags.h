#pragma once

#include "internal/demodulator.h"
#include "runtime/stream.h"

#include <gnuradio/tags.h>

#include <deque>

namespace gr::gpudsp {

// Makes the tags squelch_sob and squelch_eob from a demodulator's records.
class squelch_tags
{
public:
    // For a new stream, in which every squelch is closed.
    void restart();
    // Until this is called there are no tags, and no call waits for its records.
    void begin_watching() { d_watches = true; }

    // Before a call that will give n_out outputs.
    void expect(const core::stream& demodulator, size_t n_out);
    // After it, or after sending outputs that had to wait. Gives the tags of the next
    // n_sent outputs, with offsets from the first.
    std::vector<tag_t> advance(const core::stream& demodulator, int n_sent);

private:
    void read_records(const core::stream& demodulator);

    bool d_watches = false;
    core::memory d_device_records;
    size_t d_capacity = 0, d_expected_frames = 0;
    std::vector<gpudsp_internal_squelch_record> d_records;
    std::vector<bool> d_is_open;

    // Counts of outputs. The held tags' offsets are from the same start.
    uint64_t d_first_expected = 0, d_made = 0, d_sent = 0;
    std::deque<tag_t> d_held;
};

} // namespace gr::gpudsp

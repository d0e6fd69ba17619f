#pragma once

#include "internal/demodulator.h"
#include "runtime/pinned.h"
#include "runtime/stream.h"
#include "runtime/timeline.h"

#include <gnuradio/tags.h>

#include <deque>

namespace gr::gpudsp {

// Makes the tags squelch_sob and squelch_eob from a demodulator's records.
//
// A tag must be on its item before a reader can see that, and only the device knows where
// a squelch opens. So a call that gives audio under a squelch waits for its records. It
// sleeps on an event, while other blocks' work goes on and its own input gathers.
class squelch_tags
{
public:
    explicit squelch_tags(const core::queue& queue) : d_downloaded(queue) {}

    // For a new stream, in which every squelch is closed.
    void restart();
    // Until there is one there are no tags. When it goes, calls wait only until every
    // stream has been told open.
    void set_has_squelch(bool has_squelch);
    // For calls of up to so many outputs. It allocates only if records will be needed.
    void reserve(const core::stream& demodulator, size_t n_out);

    // Before a call that will give n_out outputs.
    void expect(const core::stream& demodulator, size_t n_out);
    // After it, or after sending outputs that had to wait. Gives the tags of the next
    // n_sent outputs, with offsets from the first.
    std::vector<tag_t> advance(const core::stream& demodulator, int n_sent);

private:
    bool needs_records() const;
    void read_records(const core::stream& demodulator);

    bool d_has_squelch = false, d_has_had_squelch = false;
    core::memory d_device_records;
    pinned<gpudsp_internal_squelch_record> d_records;
    timeline d_downloaded; // counts calls
    int64_t d_calls = 0;
    size_t d_expected_frames = 0;
    std::vector<bool> d_is_open;

    // Counts of outputs. The held tags' offsets are from the same start.
    uint64_t d_first_expected = 0, d_made = 0, d_sent = 0;
    std::deque<tag_t> d_held;
};

} // namespace gr::gpudsp

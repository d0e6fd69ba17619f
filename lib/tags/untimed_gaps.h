#pragma once

#include "tags/tuning.h"

namespace gr::gpudsp {

// Finds the overflows of a radio that has no clock. Its only sign of one is that it sends
// rx_rate and rx_freq again, on one sample and with the values that they had. A source
// that knows of one can also say so, by a `flagged` tag with the value `gap`.
class untimed_gaps
{
public:
    // Takes every tag, in order. Returns whether samples were lost just before this one.
    bool shown_by(const tag_t& tag);
    // The stream goes on, but its samples are numbered afresh.
    void renumber() { d_rate.repeated_at = d_center.repeated_at = 0; }

private:
    struct latest {
        std::optional<double> value;
        uint64_t repeated_at = 0;
    };

    latest d_rate, d_center;
    bool d_repeats_are_normal = false;
};

} // namespace gr::gpudsp

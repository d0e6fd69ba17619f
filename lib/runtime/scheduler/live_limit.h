#pragma once

#include "runtime/commands.h"
#include "runtime/ring_sizes.h"
#include "tags/tuning.h"

#include <gnuradio/buffer.h>

#include <chrono>

namespace gr::gpudsp {

// How many items a live source may be asked for at once: those of latency_s. There is no
// limit until restart(), nor while the rate is unknown, nor once the source is so far
// ahead of the clock that it must be a file or a simulation.
class live_limit
{
public:
    // The source's own rx_rate tag wins over the rate that is given here.
    void restart(std::optional<double> given_rate_hz)
    {
        d_given_rate_hz = given_rate_hz ? given_rate_hz : d_given_rate_hz;
        d_counted = 0;
        d_stream_s = 0.0;
        d_began = std::chrono::steady_clock::now();
    }

    // For the source's ring, with its mutex held.
    double most_items(buffer& ring)
    {
        if (!d_began)
            return INFINITY;
        for (auto at = ring.get_tags_lower_bound(d_counted);
             at != ring.get_tags_end() && at->first < ring.nitems_written();
             ++at)
            if (at->second.key == keys::rx_rate && is_retune(at->second))
                d_tagged_rate_hz = as_number(at->second.value);
        const uint64_t fresh = ring.nitems_written() - d_counted;
        d_counted += fresh;
        const auto rate_hz = d_tagged_rate_hz ? d_tagged_rate_hz : d_given_rate_hz;
        if (!rate_hz)
            return INFINITY;
        d_stream_s += static_cast<double>(fresh) / *rate_hz;
        const std::chrono::duration<double> run =
            std::chrono::steady_clock::now() - *d_began;
        return d_stream_s > 1.0 + 2 * run.count() ? INFINITY : latency_s * *rate_hz;
    }

private:
    std::optional<double> d_given_rate_hz, d_tagged_rate_hz;
    uint64_t d_counted = 0;  // the items so far...
    double d_stream_s = 0.0; // ...and how long they last
    std::optional<std::chrono::steady_clock::time_point> d_began;
};

} // namespace gr::gpudsp

#pragma once

#include <gnuradio/buffer.h>

#include <chrono>

namespace gr::gpudsp {

// How much of a ring its writer may fill. Speed needs large rings, but before a slow
// reader a full one is seconds of lag, and one call on it takes as long to stop. So the
// writer may get ahead by only 50 ms of what its readers have lately taken, or by a stock
// ring if that is more.
class backlog_limit
{
public:
    // Call it from start(), when the ring has all its readers. It holds so many items.
    backlog_limit(buffer& ring, double length);

    // What the ring would hold between stock blocks, or what the user has asked for.
    int least_items() const { return d_least_items; }

    // What to offer the writer now. The ring's mutex is held.
    int room();

private:
    buffer& d_ring;
    double d_length;
    int d_least_items;
    uint64_t d_taken = 0;
    double d_taken_lately = 0.0;
    std::chrono::steady_clock::time_point d_asked = std::chrono::steady_clock::now();
};

} // namespace gr::gpudsp

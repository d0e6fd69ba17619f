#pragma once

#include <gnuradio/gr_complex.h>
#include <gnuradio/tags.h>

#include <algorithm>
#include <deque>
#include <vector>

namespace gr::gpudsp {

struct integration {
    // On the host, and in double whatever the ring's type. Empty if it went straight
    // there.
    std::vector<gr_complexd> values;
    std::vector<tag_t> tags; // but for `flagged`; offsets are not set
    int64_t frames = 0;
    bool is_flagged = false;
};

// Integrations that wait on the host until it is known whether to flag them. Each has a
// serial number, and they are released in that order.
class held_integrations
{
public:
    void push(integration made) { d_all.push_back(std::move(made)); }
    integration& at(int64_t serial) { return d_all[serial - d_first]; }
    int64_t first() const { return d_first; }
    // The serial number that the next will get.
    int64_t end() const { return d_first + static_cast<int64_t>(d_all.size()); }
    bool is_empty() const { return d_all.empty(); }

    void flag(int64_t first, int64_t end)
    {
        for (int64_t serial = first; serial < end; serial++)
            at(serial).is_flagged = true;
    }
    void release_before(int64_t serial) { d_released = std::max(d_released, serial); }
    int64_t released() const { return d_released - d_first; }
    // The oldest that has been released.
    integration pop()
    {
        integration oldest = std::move(d_all.front());
        d_all.pop_front();
        d_first++;
        return oldest;
    }

private:
    std::deque<integration> d_all;
    int64_t d_first = 0, d_released = 0;
};

} // namespace gr::gpudsp

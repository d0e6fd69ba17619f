#pragma once

#include "runtime/core.h"

#include <array>
#include <mutex>

namespace gr::gpudsp {

// Records, with CUDA events, how far through a stream of items one queue's work has come.
// One thread marks, and any may hold or wait. On the CPU, where work is done on return,
// it does nothing.
class timeline
{
public:
    explicit timeline(core::queue queue);

    // The queue is idle, and positions start again from 0.
    void restart();

    // The work queued so far covers all items before `position`. Waiting here for the
    // oldest mark is what keeps the host from running far ahead of the device.
    void mark(int64_t position);

    // Holds later work on another queue, or the calling thread, until all items before
    // `position` are done.
    void hold(const core::queue& follower, int64_t position) const;
    void wait(int64_t position) const;

private:
    struct place {
        int64_t position = 0;
        std::shared_ptr<gpudsp_internal_event> event;
    };

    gpudsp_internal_event* event_for(int64_t position) const;

    core::queue d_queue;
    mutable std::mutex d_mutex;
    std::array<place, 8> d_marks;
    size_t d_oldest = 0;
    int64_t d_reached = 0;
};

} // namespace gr::gpudsp

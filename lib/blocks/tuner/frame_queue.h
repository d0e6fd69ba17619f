#pragma once

#include "runtime/core.h"

namespace gr::gpudsp {

// Frames on the device that have been made, and not yet sent. They lie in one run.
class frame_queue
{
public:
    frame_queue(core::queue queue, size_t frame_bytes)
        : d_queue(std::move(queue)), d_frame_bytes(frame_bytes)
    {
    }

    size_t size() const { return d_end - d_first; }
    const void* front() const { return at(d_first); }
    // Makes room for so many more. Call it before streaming, since it may allocate and
    // wait.
    void reserve(size_t n);
    // Adds so many, and gives the place to write them. The room of frames that have been
    // sent comes back once they outnumber those that are left. With no room, it reserves.
    void* push(size_t n);
    void pop(size_t n) { d_first += n; }
    void clear() { d_first = d_end = 0; }

private:
    // To the start of its memory, without overlapping themselves.
    bool can_move() const { return size() <= d_first; }
    void move_to(void* start);
    char* at(size_t frame) const
    {
        return static_cast<char*>(d_memory.get()) + frame * d_frame_bytes;
    }

    const core::queue d_queue;
    const size_t d_frame_bytes;
    core::memory d_memory;
    size_t d_capacity = 0, d_first = 0, d_end = 0;
};

} // namespace gr::gpudsp

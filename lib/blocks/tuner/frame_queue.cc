#include "blocks/tuner/frame_queue.h"

#include <algorithm>

namespace gr::gpudsp {

void* frame_queue::push(size_t n)
{
    const size_t held = size();
    const void* const old = front();
    // What is held moves to the start, unless that would overlap it.
    const bool moves = held <= d_first;
    if ((moves ? held : d_end) + n > d_capacity) {
        const size_t capacity = (2 * held + n) * 3 / 2; // so that next time it can move
        core::memory larger = core::allocate(d_queue, capacity * d_frame_bytes);
        core::check(
            gpudsp_internal_copy(d_queue.get(), larger.get(), old, held * d_frame_bytes));
        core::check(gpudsp_queue_wait(d_queue.get()));
        d_memory = std::move(larger);
        d_capacity = capacity;
        d_first = 0;
    } else if (moves) {
        core::check(
            gpudsp_internal_copy(d_queue.get(), at(0), old, held * d_frame_bytes));
        d_first = 0;
    }
    d_end = d_first + held + n;
    return at(d_first + held);
}

} // namespace gr::gpudsp

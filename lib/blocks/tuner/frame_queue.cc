#include "blocks/tuner/frame_queue.h"

namespace gr::gpudsp {

void frame_queue::move_to(void* start)
{
    core::check(
        gpudsp_internal_copy(d_queue.get(), start, front(), size() * d_frame_bytes));
    d_end = size();
    d_first = 0;
}

// Freeing the old memory waits for the copy.
void frame_queue::reserve(size_t n)
{
    if ((can_move() ? size() : d_end) + n <= d_capacity)
        return;
    core::memory larger = core::allocate(d_queue, (size() + n) * d_frame_bytes);
    move_to(larger.get());
    d_memory = std::move(larger);
    d_capacity = size() + n;
}

void* frame_queue::push(size_t n)
{
    if (can_move())
        move_to(at(0));
    if (d_end + n > d_capacity)
        reserve(size() + n + n / 2); // so that next time they can move
    d_end += n;
    return at(d_end - n);
}

} // namespace gr::gpudsp

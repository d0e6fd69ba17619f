#include "runtime/timeline.h"

namespace gr::gpudsp {

timeline::timeline(core::queue queue) : d_queue(std::move(queue))
{
    if (core::is_cpu(d_queue))
        return;
    for (place& mark : d_marks) {
        gpudsp_internal_event* made = nullptr;
        core::check(gpudsp_internal_event_create(d_queue.get(), false, &made));
        mark.event = { made, [on = d_queue](gpudsp_internal_event* event) {
                          gpudsp_internal_event_destroy(on.get(), event);
                      } };
    }
}

void timeline::restart()
{
    const std::lock_guard lock(d_mutex);
    d_reached = 0;
    for (place& mark : d_marks)
        mark.position = 0;
}

void timeline::mark(int64_t position)
{
    place& reused = d_marks[d_oldest];
    if (!reused.event)
        return;
    core::check(gpudsp_internal_event_wait(d_queue.get(), reused.event.get()));

    const std::lock_guard lock(d_mutex);
    core::check(gpudsp_internal_event_record(d_queue.get(), reused.event.get()));
    d_reached = reused.position;
    reused.position = position;
    d_oldest = (d_oldest + 1) % d_marks.size();
}

// The event may move to a later place before the caller uses it, which only costs time.
gpudsp_internal_event* timeline::event_for(int64_t position) const
{
    const std::lock_guard lock(d_mutex);
    for (size_t i = 0; position > d_reached && i < d_marks.size(); i++) {
        const place& mark = d_marks[(d_oldest + i) % d_marks.size()];
        if (mark.position >= position)
            return mark.event.get();
    }
    return nullptr;
}

void timeline::hold(const core::queue& follower, int64_t position) const
{
    if (auto* event = event_for(position))
        core::check(gpudsp_internal_event_follow(follower.get(), event));
}

void timeline::wait(int64_t position) const
{
    if (auto* event = event_for(position))
        core::check(gpudsp_internal_event_wait(d_queue.get(), event));
}

} // namespace gr::gpudsp

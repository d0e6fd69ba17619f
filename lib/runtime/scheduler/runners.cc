#include "runtime/scheduler/runners.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

bool lockstep_runner::any_ends_after(int n_items) const
{
    for (int port = 0; port < n_inputs(); port++)
        if (ends_after(port, n_items))
            return true;
    return false;
}

// One new item is enough. Asking for what fills the output would leave a short input
// waiting.
void lockstep_runner::ask_for_items(gr_vector_int& required)
{
    const int lookahead = d_lookahead;
    const bool waits = needs_input() && !any_ends_after(lookahead);
    std::fill(required.begin(), required.end(), waits ? lookahead + 1 : 0);
}

block_runner::progress lockstep_runner::take_turn(const gr_vector_int& counts, int room)
{
    int available = 0;
    if (n_inputs() > 0) {
        available = *std::min_element(counts.begin(), counts.end());
        const bool has_ended = d_lookahead > 0 && any_ends_after(available);
        d_items_left = has_ended ? std::optional(available) : std::nullopt;
        if (!has_ended)
            available = std::max(available - d_lookahead, 0);
        for (int port = 0; port < n_inputs(); port++)
            available = std::min(available, largest_read(port));
    }
    return available == 0 && any_ends_after(0) ? finish(room) : process(available, room);
}

paced_runner::paced_runner(gr::block& host,
                           const logger_ptr& logger,
                           const block_options& options,
                           rate_ratio ratio,
                           core::queue queue)
    : block_runner(host, logger, options, ratio, std::move(queue))
{
    separate_inputs();
}

// During unlock(), this runs when every block has stopped, and before the rings are
// emptied. So it is the moment to count what they hold.
void paced_runner::ask_for_rings(int ninputs, int noutputs)
{
    d_on_the_way.assign(ninputs, std::nullopt);
    if (const block_detail_sptr ports = host().detail(); ports && !running_as())
        for (int port = 0; port < std::min(ninputs, ports->ninputs()); port++)
            d_on_the_way[port] = upstream::items_on_the_way(ports->input(port));
    block_runner::ask_for_rings(ninputs, noutputs);
}

void paced_runner::opened(bool resumed)
{
    const std::vector<upstream> earlier = std::exchange(d_earlier_upstream, before());
    for (size_t port = 0; port < std::min(earlier.size(), before().size()); port++)
        if (earlier[port].writer != before()[port].writer ||
            earlier[port].source != before()[port].source)
            d_on_the_way[port].reset(); // it has been rewired
    if (!resumed)
        d_taken_by_stop.assign(n_inputs(), 0);
    d_taken_before_start = d_taken_by_stop;
    d_empty_inputs.clear();
}

void paced_runner::closed()
{
    for (size_t port = 0; port < d_taken_by_stop.size(); port++)
        d_taken_by_stop[port] = items_taken(static_cast<int>(port));
}

bool paced_runner::is_still_empty(int port) const
{
    const buffer_reader_sptr reader = host().detail()->input(port);
    const gr::thread::scoped_lock lock(*reader->mutex());
    return !reader->done() && reader->items_available() == 0;
}

// The scheduler cannot wait for "any input". But it asks again whenever one changes, so
// this names one empty input for as long as all of those stay empty.
void paced_runner::ask_for_items(gr_vector_int& required)
{
    std::fill(required.begin(), required.end(), 0);
    if (needs_input() && !d_empty_inputs.empty() &&
        std::all_of(d_empty_inputs.begin(), d_empty_inputs.end(), [this](int port) {
            return is_still_empty(port);
        }))
        required[d_empty_inputs[0]] = 1;
}

block_runner::progress paced_runner::take_turn(const gr_vector_int& counts, int room)
{
    std::vector<offer> offers;
    d_empty_inputs.clear();
    for (int port = 0; port < n_inputs(); port++) {
        const int available = std::min(counts[port], largest_read(port));
        offers.push_back({ available, ends_after(port, available) });
        if (available == 0 && !offers.back().is_last)
            d_empty_inputs.push_back(port);
    }
    return process_each(offers, room);
}

int64_t paced_runner::items_taken(int port) const
{
    return d_taken_before_start[port] + static_cast<int64_t>(host().nitems_read(port));
}

std::vector<tag_t> paced_runner::tags_between(int port, int64_t first, int64_t end) const
{
    const int64_t origin = d_taken_before_start[port];
    std::vector<tag_t> tags = input_tags(
        port, std::max(first, origin) - origin, std::max(end, origin) - origin);
    for (tag_t& tag : tags)
        tag.offset += origin;
    return tags;
}

} // namespace gr::gpudsp

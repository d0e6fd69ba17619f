// A small ring is not enough to keep requests short. A stock one has at least 64 KiB, so
// a request can be 65 ms of 8-bit samples at 250 kS/s. And start() is our first sight of
// the source, by when the scheduler has read its max_noutput_items.
//
// But the scheduler offers a source only the room that its ring's slowest reader leaves.
// So the ring gets one more reader, which reads nothing and always claims to be just so
// far behind. The same reader holds any stock block before ours to a backlog_limit.
#include "runtime/scheduler/request_limit.h"

#include "runtime/device_block.h"
#include "runtime/scheduler/backlog_limit.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_double_mapped.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <set>

namespace gr::gpudsp {

namespace {

using steady = std::chrono::steady_clock;

// buffer_add_reader() makes only the stock kinds of reader.
struct reader_list : buffer {
    static std::vector<buffer_reader*>& of(buffer& ring)
    {
        return ring.*&reader_list::d_readers;
    }
};

// What a source has delivered, in seconds, against the wall clock.
class source_pace
{
public:
    void restart(std::optional<double> given_rate_hz)
    {
        d_given_rate_hz = given_rate_hz ? given_rate_hz : d_given_rate_hz;
        d_items = 0;
        d_stream_s = 0.0;
        d_started = steady::now();
    }

    // The items of latency_s. Nothing if the rate is not known, or the source is so far
    // ahead of the clock that it must be a file or a simulation.
    std::optional<double> live_items(buffer& ring)
    {
        for (auto at = ring.get_tags_lower_bound(d_items);
             at != ring.get_tags_end() && at->first < ring.nitems_written();
             ++at)
            if (at->second.key == keys::rx_rate && is_retune(at->second))
                d_tagged_rate_hz = as_number(at->second.value);
        const uint64_t fresh = ring.nitems_written() - d_items;
        d_items += fresh;
        const auto rate_hz = d_tagged_rate_hz ? d_tagged_rate_hz : d_given_rate_hz;
        if (!rate_hz)
            return std::nullopt;
        d_stream_s += static_cast<double>(fresh) / *rate_hz;
        const std::chrono::duration<double> elapsed = steady::now() - d_started;
        if (d_stream_s > 1.0 + 2 * elapsed.count())
            return std::nullopt;
        return latency_s * *rate_hz;
    }

private:
    std::optional<double> d_given_rate_hz, d_tagged_rate_hz;
    uint64_t d_items = 0;
    double d_stream_s = 0.0;
    steady::time_point d_started;
};

class request_limit : public buffer_reader,
                      public std::enable_shared_from_this<request_limit>
{
public:
    // A ring has one, which all of our blocks share.
    static std::shared_ptr<request_limit> on(const buffer_sptr& ring)
    {
        for (buffer_reader* reader : reader_list::of(*ring))
            if (auto* found = dynamic_cast<request_limit*>(reader))
                return found->shared_from_this();
        return std::make_shared<request_limit>(ring);
    }

    // Its link is the source itself, so that new items wake no one for it.
    explicit request_limit(const buffer_sptr& ring) : buffer_reader(ring, 0, ring->link())
    {
        d_abs_read_offset = UINT64_MAX; // old tags need not be kept for it
        reader_list::of(*ring).push_back(this);
    }

    void limit_items(int64_t items)
    {
        d_most_items = std::min(d_most_items, static_cast<double>(items));
    }

    void limit_time(std::optional<double> rate_hz)
    {
        if (!d_pace)
            d_pace.emplace();
        d_pace->restart(rate_hz);
    }

    void limit_backlog() { d_backlog.emplace(*d_buffer); }

    // Runs in the source's thread before each request, with the ring's mutex held.
    int items_available() const override
    {
        const auto live = d_pace ? d_pace->live_items(*d_buffer) : std::nullopt;
        const double wanted = std::min(live.value_or(d_most_items), d_most_items);
        const block_sptr source = link();
        const double step = source->output_multiple();
        const double least = std::ceil(std::max(source->min_noutput_items(), 1) / step);
        double room = std::max(wanted, least * step);
        if (d_backlog)
            room = std::min<double>(room, d_backlog->room());
        const double behind = std::max(max_possible_items_available() - room, 0.0);
        return static_cast<int>(std::lround(behind));
    }

private:
    double d_most_items = INFINITY;
    mutable std::optional<source_pace> d_pace;
    mutable std::optional<backlog_limit> d_backlog;
};

using limits = std::vector<std::shared_ptr<request_limit>>;

// The deleter of a stand-in for the input's reader. The runtime drops a reader only while
// its source is at rest, and a limit may go only then.
struct keeper {
    buffer_reader_sptr reader;
    limits kept;

    void operator()(buffer_reader*) { *this = {}; }
};

bool is_stock(const buffer_sptr& ring)
{
    return dynamic_cast<const buffer_double_mapped*>(ring.get());
}

bool is_stock_source(const buffer_sptr& ring)
{
    return is_stock(ring) && ring->link()->detail()->ninputs() == 0;
}

// Goes upstream, but not past a block of ours that has settings of its own.
void limit_time(const buffer_sptr& ring,
                std::optional<double> rate_hz,
                std::set<const buffer*>& seen,
                limits& made)
{
    if (!seen.insert(ring.get()).second)
        return;
    if (is_stock_source(ring)) {
        made.push_back(request_limit::on(ring));
        made.back()->limit_time(rate_hz);
        return;
    }
    const block_sptr writer = ring->link();
    const auto* ours = dynamic_cast<const device_block*>(writer.get());
    if (ours && (ours->options().samp_rate || ours->options().buffer_bytes))
        return;
    const double ratio = ours ? ours->outputs_per_input() : writer->relative_rate();
    const auto input_rate_hz =
        rate_hz && ratio > 0.0 ? std::optional(*rate_hz / ratio) : std::nullopt;
    for (int port = 0; port < writer->detail()->ninputs(); port++)
        limit_time(writer->detail()->input(port)->buffer(), input_rate_hz, seen, made);
}

} // namespace

void limit_requests(const device_block& block, int port)
{
    const buffer_reader_sptr reader = block.detail()->input(port);
    const buffer_sptr ring = reader->buffer();
    limits made;
    if (is_stock(ring)) {
        made.push_back(request_limit::on(ring));
        made.back()->limit_backlog();
    }
    if (!block.options().buffer_bytes) {
        std::set<const buffer*> seen;
        limit_time(ring, block.options().samp_rate, seen, made);
    } else if (is_stock_source(ring)) {
        made.back()->limit_items(block.sizes().input_items());
    }
    if (auto* earlier = std::get_deleter<keeper>(reader))
        earlier->kept = std::move(made);
    else if (!made.empty())
        block.detail()->set_input(
            port, buffer_reader_sptr(reader.get(), keeper{ reader, std::move(made) }));
}

} // namespace gr::gpudsp

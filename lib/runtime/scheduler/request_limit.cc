// Some sources fill each request before they return, so a long request is a long delay.
// A short ring is not enough to prevent that: a stock one has at least 64 KiB, which is
// 130 ms of 8-bit samples at 250 kS/s. Nor can we set the source's max_noutput_items,
// since the scheduler has read it by the time that we first see the source.
//
// But the scheduler offers a writer only the room that its slowest reader leaves. So the
// ring gets one more reader, which reads nothing, and claims to be so far behind that
// just the room we want is left.
#include "runtime/scheduler/request_limit.h"

#include "runtime/scheduler/backlog_limit.h"
#include "runtime/scheduler/block_runner.h"
#include "runtime/scheduler/live_limit.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_double_mapped.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace gr::gpudsp {

namespace {

// The reader that reads nothing. A ring has at most one, which our blocks share. Each
// start() of theirs fills in the limits that it wants.
class request_limit : public buffer_reader,
                      public std::enable_shared_from_this<request_limit>
{
public:
    static std::shared_ptr<request_limit> on(const buffer_sptr& ring)
    {
        // buffer_add_reader() makes only the stock kinds of reader.
        struct opened : gr::buffer {
            using gr::buffer::d_readers;
        };
        std::vector<buffer_reader*>& readers = (*ring).*(&opened::d_readers);
        for (buffer_reader* reader : readers)
            if (auto* found = dynamic_cast<request_limit*>(reader))
                return found->shared_from_this();
        auto made = std::make_shared<request_limit>(ring);
        readers.push_back(made.get());
        return made;
    }

    // It is linked to the writer itself, so that new items wake no one for it.
    explicit request_limit(const buffer_sptr& ring) : buffer_reader(ring, 0, ring->link())
    {
        d_abs_read_offset = UINT64_MAX; // old tags need not be kept for it
    }

    // Runs in the writer's thread before each request, with the ring's mutex held.
    int items_available() const override
    {
        const block_sptr writer = link();
        const double step = writer->output_multiple();
        const double least =
            step * std::ceil(std::max(writer->min_noutput_items(), 1) / step);
        double room = std::max(std::min(most_items, live.most_items(*d_buffer)), least);
        if (backlog)
            room = std::min<double>(room, backlog->room());
        return static_cast<int>(
            std::lround(std::max(max_possible_items_available() - room, 0.0)));
    }

    double most_items = INFINITY;
    mutable live_limit live;
    mutable std::optional<backlog_limit> backlog;
};

using limits = std::vector<std::shared_ptr<request_limit>>;

request_limit& limit_on(const buffer_sptr& ring, limits& kept)
{
    return *kept.emplace_back(request_limit::on(ring));
}

bool is_stock(const buffer_sptr& ring)
{
    return dynamic_cast<const buffer_double_mapped*>(ring.get());
}

bool is_stock_source(const buffer_sptr& ring)
{
    return is_stock(ring) && ring->link()->detail()->ninputs() == 0;
}

// Walks up to the sources, but not past a block of ours that has settings of its own.
void limit_live_sources(const buffer_sptr& ring,
                        std::optional<double> rate_hz,
                        std::set<const buffer*>& seen,
                        limits& made)
{
    if (!seen.insert(ring.get()).second)
        return;
    if (is_stock_source(ring))
        return limit_on(ring, made).live.restart(rate_hz);
    const block_sptr writer = ring->link();
    const block_runner* ours = block_runner::of(*writer);
    if (ours && (ours->options().samp_rate || ours->options().buffer_bytes))
        return;
    const double ratio = ours ? ours->outputs_per_input() : writer->relative_rate();
    const auto input_rate_hz =
        rate_hz && ratio > 0.0 ? std::optional(*rate_hz / ratio) : std::nullopt;
    for (int port = 0; port < writer->detail()->ninputs(); port++)
        limit_live_sources(
            writer->detail()->input(port)->buffer(), input_rate_hz, seen, made);
}

// A limit may be removed only while its writer is at rest, and must go when our input is
// disconnected. GNU Radio drops the input's own reader at just such a moment. So the
// limits are kept in the deleter of the pointer to that reader.
struct keeper {
    buffer_reader_sptr reader;
    limits kept;

    void operator()(buffer_reader*) { *this = {}; }
};

} // namespace

void limit_requests(const block_runner& block, int port)
{
    const buffer_reader_sptr reader = block.host().detail()->input(port);
    const buffer_sptr ring = reader->buffer();
    limits made;
    if (is_stock(ring))
        limit_on(ring, made).backlog.emplace(*ring, ring->bufsize());
    if (!block.options().buffer_bytes) {
        std::set<const buffer*> seen;
        limit_live_sources(ring, block.options().samp_rate, seen, made);
    } else if (is_stock_source(ring)) {
        double& most = limit_on(ring, made).most_items;
        most = std::min(most, static_cast<double>(block.sizes().input_items()));
    }
    if (auto* earlier = std::get_deleter<keeper>(reader))
        earlier->kept = std::move(made);
    else if (!made.empty())
        block.host().detail()->set_input(
            port, buffer_reader_sptr(reader.get(), keeper{ reader, std::move(made) }));
}

} // namespace gr::gpudsp

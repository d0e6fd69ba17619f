#include "runtime/scheduler/backlog_limit.h"

#include "runtime/scheduler/block_runner.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/prefs.h>

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

// Empty rings further on swallow a burst, which must not pass for a fast reader. So the
// readers' pace is averaged over ten times the backlog that is allowed.
constexpr double backlog_s = 0.05, memory_s = 0.5;

// False for the extra reader that request_limit.cc adds.
bool reads(const buffer_reader& reader) { return reader.nitems_read() != UINT64_MAX; }

double asked_by_writer(buffer& ring)
{
    const block_sptr writer = ring.link();
    int port = 0;
    while (writer->detail()->output(port).get() != &ring)
        port++;
    const long half_bytes = prefs::singleton()->get_long("DEFAULT", "buffer_size", 32768);
    return static_cast<double>(
        std::max({ 2 * half_bytes / static_cast<long>(ring.get_sizeof_item()),
                   2L * writer->output_multiple(),
                   2L * writer->min_noutput_items(),
                   writer->min_output_buffer(port) }));
}

double asked_by_reader(block& reader)
{
    if (const block_runner* ours = block_runner::of(reader))
        return static_cast<double>(ours->sizes().least_input_items());
    return 2 * (reader.output_multiple() / reader.relative_rate() + reader.history());
}

} // namespace

backlog_limit::backlog_limit(buffer& ring, double length) : d_ring(ring), d_length(length)
{
    double least = asked_by_writer(ring);
    for (size_t i = 0; i < ring.nreaders(); i++)
        if (reads(*ring.reader(i)))
            least = std::max(least, asked_by_reader(*ring.reader(i)->link()));
    d_least_items = static_cast<int>(std::min(least, length));
}

int backlog_limit::room()
{
    int waiting = 0;
    uint64_t taken = d_ring.nitems_written();
    for (size_t i = 0; i < d_ring.nreaders(); i++) {
        const buffer_reader& reader = *d_ring.reader(i);
        waiting = std::max(waiting, reads(reader) ? reader.items_available() : 0);
        taken = std::min(taken, reader.nitems_read());
    }
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> since = now - d_asked;
    d_taken_lately = d_taken_lately * std::exp(-since.count() / memory_s) +
                     static_cast<double>(taken - d_taken);
    d_taken = taken;
    d_asked = now;

    const auto limit = static_cast<int>(std::clamp<double>(
        d_taken_lately * backlog_s / memory_s, d_least_items, d_length));
    // Half at a time, so that writer and readers work at once.
    return std::clamp(limit - waiting, 0, limit / 2);
}

} // namespace gr::gpudsp

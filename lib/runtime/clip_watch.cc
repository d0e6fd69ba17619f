#include "runtime/clip_watch.h"

#include "tags/tuning.h"

#include <gnuradio/buffer.h>

#include <utility>

namespace gr::gpudsp {

namespace {

// More than a timeline has marks, so the oldest is done by the time that it is reused.
constexpr int64_t most_unsettled = 10;
constexpr std::chrono::seconds between_logs(10);

const pmt::pmt_t clipped_key = pmt::mp("clipped");

} // namespace

clip_watch::clip_watch(core::queue queue,
                       std::shared_ptr<const timeline> written,
                       logger_ptr logger,
                       size_t n_counts)
    : d_queue(std::move(queue)),
      d_written(std::move(written)),
      d_logger(std::move(logger)),
      d_counts(core::allocate(d_queue, n_counts * sizeof(uint64_t))),
      d_downloads(nullptr, n_counts * sizeof(uint64_t), most_unsettled),
      d_pin(core::is_cpu(d_queue) ? nullptr
                                  : pin_memory(d_queue,
                                               d_downloads.memory().base,
                                               2 * d_downloads.memory().bytes)),
      d_seen(n_counts)
{
    core::check(gpudsp_queue_upload(
        d_queue.get(), counts(), d_seen.data(), n_counts * sizeof(uint64_t)));
    core::check(gpudsp_queue_wait(d_queue.get()));
}

void clip_watch::open(std::vector<gr::buffer*> ports)
{
    const std::lock_guard lock(d_mutex);
    d_ports = std::move(ports);
}

void clip_watch::follow(int64_t first, int64_t end, size_t unsent)
{
    std::unique_lock lock(d_mutex);
    if (d_unsettled.size() == most_unsettled) {
        const int64_t oldest_end = d_unsettled.front().end;
        lock.unlock();
        settle(oldest_end);
        lock.lock();
    }
    auto* to = reinterpret_cast<uint64_t*>(d_downloads.at(d_calls++));
    core::check(gpudsp_queue_download(
        d_queue.get(), to, counts(), d_seen.size() * sizeof(uint64_t)));
    d_unsettled.push_back({ first, end, unsent, to });
}

void clip_watch::close(bool has_failed)
{
    const std::lock_guard lock(d_mutex);
    for (; !d_unsettled.empty(); d_unsettled.pop_front())
        if (!has_failed)
            judge(d_unsettled.front());
    log();
    d_ports.clear();
}

// It waits with no lock, or the writer would wait too.
void clip_watch::settle(int64_t position)
{
    std::unique_lock lock(d_mutex);
    if (d_unsettled.empty() || d_unsettled.front().end > position)
        return;
    lock.unlock();
    d_written->wait(position);
    lock.lock();
    for (; !d_unsettled.empty() && d_unsettled.front().end <= position;
         d_unsettled.pop_front())
        judge(d_unsettled.front());
    if (std::chrono::steady_clock::now() >= d_next_log)
        log();
}

void clip_watch::settle_all()
{
    std::unique_lock lock(d_mutex);
    const int64_t end = d_unsettled.empty() ? 0 : d_unsettled.back().end;
    lock.unlock();
    settle(end);
}

uint64_t clip_watch::total() const
{
    const std::lock_guard lock(d_mutex);
    return d_total;
}

void clip_watch::judge(const call& made)
{
    const bool is_for_all = d_seen.size() == 1;
    for (size_t i = 0; i < d_seen.size(); i++) {
        const uint64_t more = made.counts[i] - std::exchange(d_seen[i], made.counts[i]);
        if (more == 0)
            continue;
        d_total += more;
        const pmt::pmt_t value =
            pmt::make_tuple(pmt::from_uint64(more),
                            pmt::from_uint64(made.end - made.first + made.unsent));
        for (size_t port = i; port < (is_for_all ? d_ports.size() : i + 1); port++) {
            d_ports[port]->add_item_tag(make_tag(clipped_key, value, made.first));
            d_ports[port]->add_item_tag(make_tag(keys::flagged, pmt::PMT_T, made.first));
        }
    }
}

void clip_watch::log()
{
    if (d_total == std::exchange(d_logged, d_total))
        return;
    d_logger->warn("{} output samples have clipped so far; lower the gain, or use an "
                   "output_type of floats",
                   d_total);
    d_next_log = std::chrono::steady_clock::now() + between_logs;
}

} // namespace gr::gpudsp

#include "blocks/scanner/recorder.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr size_t most_bytes = 32 << 20;
constexpr size_t longest_piece_bytes = 128 << 10; // a longer write saves nothing
constexpr size_t most_news = 4096;

template <class Piece>
size_t bytes_of(const Piece& each)
{
    return sizeof each + each.audio.capacity() * sizeof(int16_t);
}

} // namespace

recorder::recorder(const scanner_config& config, std::atomic<uint64_t>& activity)
    : d_config(config), d_activity(activity)
{
    for (const channel_group& group : config.groups)
        d_channels.resize(d_channels.size() + group.channels.size());
    d_piece_samples =
        std::min(most_bytes / d_channels.size(), longest_piece_bytes) / sizeof(int16_t);
    d_writer = std::thread(&recorder::work, this);
}

void recorder::begin(size_t place, const transmission& heard)
{
    d_channels[place] = { { std::make_shared<archive::file>(), heard, {} } };
}

void recorder::add(size_t place, int64_t first, const int16_t* audio, size_t n)
{
    unfinished& channel = d_channels[place];
    const int64_t end = first + static_cast<int64_t>(n);
    std::vector<int16_t>& held = channel.next.audio;
    while (d_archive && channel.samples < end) {
        held.reserve(d_piece_samples);
        const bool is_pause = channel.samples < first;
        const int64_t more =
            std::min((is_pause ? first : end) - channel.samples,
                     static_cast<int64_t>(d_piece_samples - held.size()));
        if (is_pause)
            held.resize(held.size() + more);
        else
            held.insert(held.end(),
                        audio + (channel.samples - first),
                        audio + (channel.samples - first) + more);
        channel.samples += more;
        if (held.size() == d_piece_samples)
            hand_over(channel.next, false);
    }
    channel.samples = end;
}

void recorder::end(size_t place, double snr_db, bool is_cut)
{
    unfinished& channel = d_channels[place];
    if (!channel.next.file)
        return;
    transmission& heard = channel.next.heard;
    heard.duration_s = static_cast<double>(channel.samples) / d_config.audio_rate_hz;
    heard.snr_db = snr_db;
    heard.is_cut |= is_cut;
    hand_over(channel.next, true);
    channel = {};
}

void recorder::write_if_due()
{
    const auto now = std::chrono::steady_clock::now();
    if (now < d_due)
        return;
    d_due = now + std::chrono::seconds(1);
    for (unfinished& channel : d_channels)
        if (!channel.next.audio.empty())
            hand_over(channel.next, false);
}

void recorder::hand_over(piece& next, bool is_last)
{
    std::unique_lock lock(d_mutex);
    d_changed.wait(lock, [&] { return d_waiting_bytes < most_bytes; });
    d_waiting.push_back(
        { next.file, next.heard, std::exchange(next.audio, {}), is_last });
    d_waiting_bytes += bytes_of(d_waiting.back());
    d_changed.notify_all();
}

void recorder::work()
{
    std::unique_lock lock(d_mutex);
    for (;;) {
        d_changed.wait(lock, [&] { return d_is_closing || !d_waiting.empty(); });
        if (d_waiting.empty())
            return;
        piece next = std::move(d_waiting.front());
        d_waiting.pop_front();
        lock.unlock();
        write(next);
        d_activity++;
        lock.lock();
        d_waiting_bytes -= bytes_of(next);
        d_changed.notify_all();
    }
}

template <class Step>
void recorder::attempt(Step step)
{
    try {
        step();
    } catch (const std::exception& error) {
        const std::lock_guard lock(d_mutex);
        if (d_error.empty())
            d_error = error.what();
    }
}

// After a failure, every file must still get its row.
void recorder::write(piece& next)
{
    if (!next.audio.empty())
        attempt([&] { d_archive->append(*next.file, next.heard, next.audio); });
    if (next.is_last)
        attempt([&] {
            if (d_archive && !d_archive->finish(*next.file, next.heard))
                return;
            const std::lock_guard lock(d_mutex);
            d_ended++;
            if (d_news.size() < most_news)
                d_news.push_back(next.heard);
        });
}

void recorder::close()
{
    if (!d_writer.joinable())
        return;
    {
        const std::lock_guard lock(d_mutex);
        d_is_closing = true;
    }
    d_changed.notify_all();
    d_writer.join();
    if (d_archive)
        d_archive->close();
}

void recorder::check() const
{
    const std::lock_guard lock(d_mutex);
    if (!d_error.empty())
        throw std::runtime_error(d_error);
}

std::vector<transmission> recorder::take_news()
{
    const std::lock_guard lock(d_mutex);
    return std::exchange(d_news, {});
}

} // namespace gr::gpudsp

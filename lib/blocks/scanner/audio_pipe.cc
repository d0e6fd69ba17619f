#include "blocks/scanner/audio_pipe.h"

#include <poll.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <stdexcept>

namespace gr::gpudsp {

audio_pipe::audio_pipe(const std::vector<audio_outlet>& outlets,
                       std::atomic<uint64_t>& activity)
    : d_activity(activity)
{
    for (const audio_outlet& each : outlets) {
        d_outlets.emplace_back().settings = each;
        d_outlets.back().file = descriptor::copy_of(each.descriptor);
    }
}

void audio_pipe::offer(size_t channel, int64_t first, const int16_t* audio, size_t n)
{
    if (d_outlets.empty() || d_followed.value_or(channel) != channel || first < d_sent)
        return;
    d_followed = channel;
    const auto at = static_cast<size_t>(first - d_sent);
    d_audio.resize(std::max(d_audio.size(), at + n));
    std::copy_n(audio, n, &d_audio[at]);
}

void audio_pipe::release(size_t channel)
{
    if (d_followed == channel)
        d_followed.reset();
}

void audio_pipe::send_until(int64_t end)
{
    if (d_outlets.empty() || end <= d_sent)
        return;
    const auto n = static_cast<size_t>(end - d_sent);
    d_audio.resize(std::max(d_audio.size(), n));
    for (outlet& each : d_outlets)
        write(each, n);
    d_audio.erase(d_audio.begin(), d_audio.begin() + (end - d_sent));
    d_sent = end;
}

// A pipe that polls as writable takes PIPE_BUF bytes whole, without waiting. So a reader
// that has stalled can be abandoned, and never gets half a sample.
void audio_pipe::write(outlet& to, size_t n)
{
    const char* bytes = reinterpret_cast<const char*>(d_audio.data());
    for (size_t left = n * sizeof(int16_t); left > 0 && !to.is_abandoned;) {
        pollfd room = { to.file.get(), POLLOUT, 0 };
        if (poll(&room, 1, to.settings.may_drop ? 0 : 50) <= 0) {
            if (to.settings.may_drop)
                return;
            continue;
        }
        const ssize_t done = ::write(room.fd, bytes, std::min<size_t>(left, PIPE_BUF));
        if (done < 0 && errno != EINTR && errno != EAGAIN) {
            to.is_abandoned = true;
            throw std::runtime_error(
                "cannot write " + to.settings.name + ": " +
                (errno == EPIPE ? "its reader closed the pipe" : std::strerror(errno)));
        }
        bytes += std::max<ssize_t>(done, 0);
        left -= std::max<ssize_t>(done, 0);
        d_activity++;
    }
}

void audio_pipe::restart()
{
    d_followed.reset();
    d_audio.clear();
    d_sent = 0;
}

void audio_pipe::close()
{
    for (outlet& each : d_outlets) {
        each.is_abandoned = true;
        each.file = descriptor();
    }
}

} // namespace gr::gpudsp

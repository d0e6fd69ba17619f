#pragma once

#include "blocks/scanner/descriptor.h"
#include "blocks/scanner/scanner.h"

#include <atomic>
#include <deque>

namespace gr::gpudsp {

// One stream of raw audio, as a scanner's loudspeaker has: it stays with a transmission
// until that ends, and then takes any other. Between them it is silent, and keeps time.
class audio_pipe
{
public:
    // `activity` grows with each write.
    audio_pipe(const std::vector<audio_outlet>& outlets, std::atomic<uint64_t>& activity);

    // Samples count from the last restart().
    void offer(size_t channel, int64_t first, const int16_t* audio, size_t n);
    void release(size_t channel);
    void send_until(int64_t end);
    void restart();

    void abandon(size_t place) { d_outlets.at(place).is_abandoned = true; } // any thread
    void close();
    size_t count_outlets() const { return d_outlets.size(); }

private:
    struct outlet {
        audio_outlet settings;
        descriptor file;
        std::atomic<bool> is_abandoned = false;
    };

    void write(outlet& to, size_t n);

    std::deque<outlet> d_outlets;
    std::atomic<uint64_t>& d_activity;
    std::optional<size_t> d_followed;
    std::vector<int16_t> d_audio; // from d_sent on
    int64_t d_sent = 0;
};

} // namespace gr::gpudsp

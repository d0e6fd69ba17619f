#pragma once

#include "runtime/ring.h"
#include "runtime/timeline.h"

#include <gnuradio/block.h>

#include <chrono>
#include <deque>

namespace gr::gpudsp {

// Counts a block's integer outputs that clip, logs them, and tags them.
//
// Kernels count on the device, and the writer only queues a download of those counts
// after each call. It is a reader that waits for them, just before it looks at that
// call's items, and so it finds their tags in place.
class clip_watch
{
public:
    // There is a count for each of so many ports. With 1, it stands for all of them.
    clip_watch(core::queue queue,
               std::shared_ptr<const timeline> written,
               logger_ptr logger,
               size_t n_counts);

    // Device memory, for the kernels.
    uint64_t* counts() const { return static_cast<uint64_t*>(d_counts.get()); }

    // For the writer: when it starts, before it marks its timeline with the end of a
    // call's items, and once its queue is idle at the end.
    void open(std::vector<gr::buffer*> ports);
    void follow(int64_t first, int64_t end, size_t unsent);
    void close(bool has_failed);

    // For any thread. It tags what has clipped before a position that the writer has
    // marked.
    void settle(int64_t position);
    void settle_all(); // while the writer is in no call
    // Of the calls that have been settled.
    uint64_t total() const;

private:
    struct call {
        int64_t first, end;
        size_t unsent;          // items after those, which it has made too
        const uint64_t* counts; // as they stood after it
    };

    void judge(const call& made);
    void log();

    const core::queue d_queue;
    const std::shared_ptr<const timeline> d_written;
    const logger_ptr d_logger;
    const core::memory d_counts;
    const ring d_downloads; // an item holds all the counts
    const pin d_pin;
    int64_t d_calls = 0;

    mutable std::mutex d_mutex;
    std::vector<gr::buffer*> d_ports; // only while the writer runs
    std::deque<call> d_unsettled;
    std::vector<uint64_t> d_seen;
    uint64_t d_total = 0, d_logged = 0;
    std::chrono::steady_clock::time_point d_next_log;
};

} // namespace gr::gpudsp

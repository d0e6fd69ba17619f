#pragma once

#include "blocks/tuner/doppler_follower.h"
#include "blocks/tuner/frame_grid.h"
#include "blocks/tuner/frame_tags.h"

#include <deque>

namespace gr::gpudsp {

// The tags of a tuner's input. Each waits here until the core takes its sample, and is
// then given to its frame. Samples are numbered from the start of the run, and `next` is
// the one that the core will take next.
class sample_tags
{
public:
    sample_tags(const block_runner& block,
                const frame_grid& grid,
                frame_tags& frames,
                doppler_follower& doppler)
        : d_block(block), d_grid(grid), d_frames(frames), d_doppler(doppler)
    {
    }

    // From the block's begin(). unlock() drops the samples in the ring, but what their
    // tags have said still holds, except for the time.
    void restart(bool resumed, uint64_t next);
    // A core has begun at the grid's first sample. If that is in mid-run, its first frame
    // is flagged, and is told the time.
    void start_core();

    // Reads those of the samples that the scheduler offers.
    void read(uint64_t next, int available);
    // The rx_rate and rx_freq tags of that sample.
    std::vector<tag_t> retunes_at(uint64_t next) const;
    // Gives the tags before that sample to their frames.
    void pass_before(uint64_t end);
    // The sample of the first waiting tag that a call must end at, or UINT64_MAX.
    uint64_t next_change() const;

    // As the tags that have been passed tell it.
    const stream_clock& clock() const { return d_clock; }

private:
    void land(tag_t tag);

    const block_runner& d_block;
    const frame_grid& d_grid;
    frame_tags& d_frames;
    doppler_follower& d_doppler;
    stream_clock d_clock;
    std::deque<tag_t> d_waiting;
    uint64_t d_read_until = 0; // as the scheduler numbers items
};

} // namespace gr::gpudsp

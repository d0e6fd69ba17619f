#pragma once

#include "blocks/freq_origin.h"
#include "blocks/tuner/doppler_follower.h"
#include "blocks/tuner/frame_queue.h"
#include "blocks/tuner/frame_tags.h"
#include "runtime/scheduler/runners.h"
#include "runtime/stream.h"
#include "tags/stream_tuning.h"

#include <deque>

namespace gr::gpudsp {

// The core gives frames some hundreds at a time, whatever room the rings have, so they
// may wait in a frame_queue. It is made for one input rate, so a new rate ends it, and
// another core goes on from that sample.
//
// Samples and frames are numbered from the start of the run, and on through unlock().
class tuner_impl : public tuner, public lockstep_block
{
public:
    tuner_impl(const tuner_config& config, const core::stream& stream);

    void set_freqs_hz(const std::vector<double>& freqs_hz) override;
    std::vector<double> freqs_hz() const override;
    void set_doppler(const doppler_table& doppler) override;
    void set_samp_rate(double samp_rate) override;
    void set_center_freq(double center_freq) override;
    double delay_samples() const override;
    std::string plan() const override;
    bool mixes() const override { return true; }

private:
    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int room) override;

    gpudsp_tuner* bank() const { return d_stream.as<gpudsp_tuner>(); }
    void add_commands();
    void state_freqs(const std::vector<double>& freqs_hz, bool of_either_kind);
    tuning band() const;
    doppler_follower::place place() const;

    void start_core();
    void end_core();
    void follow_rate();
    void follow_freqs();
    int steer(int available);

    void read_tags(int available);
    void pass_tags_before(uint64_t end);
    void land(tag_t tag);
    long double frames_to(uint64_t sample) const;
    uint64_t first_frame_from(uint64_t sample) const;

    int most_input(int available, int room) const;
    size_t frames_to_send() const;
    progress send(int n_in, int room);
    progress sent(int n_in, int n_out);

    tuner_config d_config; // with the latest freqs_hz, and with no Doppler table
    const bool d_has_taps;
    const size_t d_frame_bytes;
    std::shared_ptr<gpudsp_internal_splitter> d_splitter; // null for a vector

    core::stream d_stream;
    double d_rate_hz, d_out_rate_hz;                // of that core
    uint64_t d_first_sample = 0, d_first_frame = 0; // where it began
    std::vector<double> d_offsets_hz;               // as it has them; NaN is off
    uint64_t d_samples = 0, d_frames_sent = 0;
    frame_queue d_frames;
    bool d_has_ended = false;

    stream_tuning d_tuning;
    freq_origin d_origin;
    channel_tuning d_outputs; // from the next sample on
    bool d_is_retuned = true; // since that was made
    stream_clock d_clock;
    doppler_follower d_doppler;

    std::deque<tag_t> d_ahead; // tags of samples that the core has not had
    uint64_t d_tags_end = 0;   // the scheduler's item before which all have been read
    frame_tags d_tags;
};

} // namespace gr::gpudsp

#pragma once

#include "blocks/freq_origin.h"
#include "blocks/tuner/frame_queue.h"
#include "blocks/tuner/sample_tags.h"
#include "runtime/scheduler/runners.h"
#include "runtime/stream.h"
#include "tags/stream_tuning.h"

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
    size_t outputs_unsent() const override { return d_splitter ? 0 : d_frames.size(); }

    gpudsp_tuner* bank() const { return d_stream.as<gpudsp_tuner>(); }
    void add_commands();
    void state_freqs(const std::vector<double>& freqs_hz, bool of_either_kind);
    tuning band() const;
    doppler_follower::place place() const;

    void start_core();
    void reserve_frames();
    void end_core();
    void follow_rate();
    void follow_freqs();
    int steer(int available);

    int most_input(int available, size_t frames) const;
    size_t frames_to_send() const;
    progress send(int n_in, int room);
    progress sent(int n_in, int n_out);

    tuner_config d_config; // with the latest freqs_hz, and with no Doppler table
    const bool d_has_taps;
    const size_t d_frame_bytes;
    std::shared_ptr<gpudsp_internal_splitter> d_splitter; // null for a vector

    core::stream d_stream;
    frame_grid d_grid;      // of that core
    size_t d_most_owed = 0; // frames that it may give for one more sample, or at its end
    std::vector<double> d_offsets_hz; // as it has them; NaN is off
    uint64_t d_samples = 0, d_frames_sent = 0;
    frame_queue d_frames;
    size_t d_most_queued = 0; // by one call
    bool d_has_ended = false;

    stream_tuning d_tuning;
    freq_origin d_origin;
    channel_tuning d_outputs; // from the next sample on
    bool d_is_retuned = true; // since that was made
    doppler_follower d_doppler;
    frame_tags d_frame_tags;
    sample_tags d_sample_tags;
};

} // namespace gr::gpudsp

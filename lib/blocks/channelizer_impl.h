#pragma once

#include "blocks/channel_selection.h"
#include "runtime/stream_block.h"
#include "tags/channel_labels.h"
#include "tags/channel_tags.h"
#include "tags/stream_tuning.h"

#include <gnuradio/gpudsp/channelizer.h>
#include <gpudsp/channelizer.h>

namespace gr::gpudsp {

class channelizer_impl : public channelizer, public stream_block
{
public:
    // `core` has all but the taps.
    channelizer_impl(const channelizer_config& config,
                     const gpudsp_channelizer_config& core,
                     channel_selection selection,
                     const core::stream& stream);

    void set_taps(const std::vector<float>& taps) override;
    std::vector<std::vector<float>> taps() const override;
    void set_taps_f64(const std::vector<double>& taps) override;
    std::vector<std::vector<double>> taps_f64() const override;
    double delay_samples() const override { return stream_delay_samples(); }
    void set_channel_map(const std::vector<int>& channel_map) override;
    std::vector<int> channel_map() const override;
    void set_channel_freqs_hz(const std::vector<double>& channel_freqs_hz) override;
    std::vector<double> channel_freqs_hz() const override;
    void set_samp_rate(double samp_rate) override;
    void set_center_freq(double center_freq) override;
    void declare_sample_delay(unsigned delay) override;
    std::string plan() const override { return stream_plan(); }
    bool mixes() const override { return d_decimation != d_numchans; }
    double inputs_lost_at_unlock() const override
    {
        return static_cast<double>(host().nitems_read(0) % d_decimation);
    }

private:
    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int room) override;
    void follow_stream() override;

    gpudsp_channelizer* bank() const { return d_stream.as<gpudsp_channelizer>(); }
    void add_commands();
    std::vector<double> taps_in_use() const;
    tuning band() const { return d_tuning.now(); }
    void retune();
    void take_tags(int available);
    int keep_frame_for_tags(int available);
    void follow_retunes();
    void apply_selection();
    void send_tuning();
    void warn_of_rate();
    void send_tags(int n_frames);
    void filter(const char* in, int n_in, int n_frames);

    const int d_numchans, d_decimation;
    const gpudsp_channelizer_config d_config;
    const gpudsp_sample_type d_output_type;
    const bool d_vector_output;

    // Unless an output item is a whole frame of the core's type, frames are made in the
    // scratch, and the splitter takes the selected channels from there.
    channel_selection d_selection;
    std::shared_ptr<gpudsp_internal_splitter> d_splitter;
    int d_scratch_frames;
    core::memory d_scratch;
    bool d_selection_changed = true;
    bool d_whole_frames = false;

    stream_tuning d_tuning;
    channel_tags d_tags;
    uint64_t d_tags_end = 0; // the input sample before which all tags have been taken
    channel_labels d_labels;
    bool d_warned_of_rate = false;
};

} // namespace gr::gpudsp

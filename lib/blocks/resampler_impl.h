#pragma once

#include "runtime/scheduler/runners.h"
#include "tags/resampled_tags.h"

#include <gnuradio/gpudsp/resampler.h>
#include <gpudsp/resampler.h>

namespace gr::gpudsp {

class resampler_impl : public resampler, public lockstep_block
{
public:
    // `core` has all but the taps.
    resampler_impl(const resampler_config& config, const gpudsp_resampler_config& core);

    unsigned interpolation() const override { return d_config.interpolation; }
    unsigned decimation() const override { return d_config.decimation; }
    void set_taps(const resampler_taps& taps) override;
    resampler_taps taps() const override;
    double delay_samples() const override;
    void set_samp_rate(double samp_rate) override;
    void set_center_freq(double center_freq) override;
    std::string plan() const override;

private:
    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int room) override;

    std::shared_ptr<gpudsp_resampler> make_core(const resampler_taps& taps) const;
    int lookahead_for(double start_samples) const;
    void follow_filter();
    void take_tags(int available);
    void filter(int n_in, int n_out);

    const gpudsp_resampler_config d_config;
    std::shared_ptr<gpudsp_resampler> d_core;
    bool d_finished = false;
    bool d_lacks_history = false; // a longer filter has come, and sees zeros for a while

    resampled_tags d_tags;
    uint64_t d_tags_end = 0; // the input sample before which all tags have been taken
    bool d_warned_of_rate = false;
};

} // namespace gr::gpudsp

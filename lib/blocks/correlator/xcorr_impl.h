#pragma once

#include "blocks/correlator/calibrator.h"
#include "blocks/correlator/correlator_block.h"
#include "blocks/correlator/tracking.h"

namespace gr::gpudsp {

class xcorr_impl : public xcorr, public correlator_block
{
public:
    // All but the taps.
    static gpudsp_xcorr_config core_of(const xcorr_config& config);
    xcorr_impl(const xcorr_config& config, const gpudsp_xcorr_config& core);

    using values = std::vector<double>;
    void set_offset_samples(const values& v) override
    {
        set(&xcorr_config::offset_samples, v);
    }
    void set_delay_s(const values& v) override { set(&xcorr_config::delay_s, v); }
    void set_delay_rate(const values& v) override { set(&xcorr_config::delay_rate, v); }
    void set_phase_rad(const values& v) override { set(&xcorr_config::phase_rad, v); }
    void set_phase_rate_rad_s(const values& v) override
    {
        set(&xcorr_config::phase_rate_rad_s, v);
    }
    void set_gain(const values& v) override { set(&xcorr_config::gain, v); }
    void set_band_hz(const values& band_hz) override;
    void set_samp_rate(double samp_rate) override { retune(samp_rate, {}); }
    void set_center_freq(double center_freq) override { retune({}, center_freq); }
    void flush() override { flush_and_wait(); }
    void calibrate() override;
    bool locked() const override;
    xcorr_corrections corrections() const override;
    xcorr_calibration calibration() const override;
    void set_calibration(const xcorr_calibration& calibration) override;
    int bins() const override { return n_bins(); }
    std::string plan() const override
    {
        return on_device(gpudsp_xcorr_plan(correlator()));
    }

private:
    void begin(bool resumed) override;
    bool prepare(const std::vector<backlog>& waiting, bounds& next) override;
    int64_t wanted_backlog() const override;
    void on_change(bool is_retuned) override;
    bool inspects() const override { return d_calibrator && d_calibrator->watches(); }
    void inspect(int64_t first) override { d_calibrator->inspect(held(), first); }
    void conclude() override;
    void describe(integration& made) override;
    pmt::pmt_t time_of(double time) const override;

    void set(gpudsp::corrections::field which, const values& v);
    double now_s() const;
    std::vector<gpudsp_correction> corrections_at(double time) const;
    void steer();
    void describe_bins();
    bool lacks_center();

    // These are in xcorr_calibration.cc.
    std::unique_lock<std::mutex> lock_with_calibrator();
    bool calibrates() const { return d_calibrator && d_calibrator->is_in_use(); }
    void begin_calibration(bool resumed);
    void weigh_offsets();
    void follow_tuning();
    bool is_locked() const;
    bool look(const std::vector<backlog>& waiting);
    void announce(calibrator::report& found);
    void publish(const char* status,
                 const std::vector<bool>& locked,
                 const std::vector<sighting>& sightings);

    const xcorr_config d_config;
    gpudsp::corrections d_corrections;
    bool d_has_new_corrections = true; // since the last integration
    bool d_is_steered_by_hand = false; // a delay_s has been set during the run
    tracking d_tracking;
    values d_band_hz;
    bool d_is_stale = true; // the core's corrections and band, and the bins' tags
    bool d_is_fresh = true; // no frame has been made
    pmt::pmt_t d_bin_freqs;
    double d_bin_width_hz = 0.0;
    bool d_has_no_bins = false; // band_hz lies outside the band
    bool d_has_warned_of_skew = false, d_has_warned_of_center = false;

    std::unique_ptr<calibrator> d_calibrator; // made when it is first wanted
    // Of the calibration. One that was loaded holds whenever the band is its own.
    std::optional<tuning> d_calibrated_band;
    bool d_is_loaded = false, d_is_retuned = false;
    bool d_offsets_are_found = false; // by a calibration, and not given by the user
    uint64_t d_slips_seen = 0, d_slips_when_steered = 0;
    bool d_was_adrift = false; // at the latest look
};

} // namespace gr::gpudsp

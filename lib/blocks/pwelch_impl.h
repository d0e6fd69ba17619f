#pragma once

#include "runtime/stream_block.h"
#include "tags/spectrum_tags.h"

#include <gnuradio/gpudsp/pwelch.h>
#include <gpudsp/welch.h>

namespace gr::gpudsp {

class pwelch_impl : public pwelch, public stream_block
{
public:
    // `core` has all but the window.
    pwelch_impl(const pwelch_config& config,
                const gpudsp_welch_config& core,
                const core::stream& stream);

    void set_window(const pwelch_window& window) override;
    void set_window_f64(const std::vector<double>& window) override;
    void set_averages(int64_t averages) override;
    void set_mode(const std::string& mode) override;
    void set_alpha(double alpha) override;
    void set_samp_rate(double samp_rate) override;
    void set_center_freq(double center_freq) override;
    void flush() override { flush_and_wait(); }
    int nperseg() const override { return d_nperseg; }
    int bins() const override;
    std::string plan() const override;
    std::pair<double, double> kurtosis_thresholds(double false_alarm_rate) const override;

private:
    // What a setter has made ready.
    struct estimator {
        core::stream stream;
        gpudsp_welch_config config;
    };

    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int room) override;
    progress close_early(int room) override { return { 0, close_average() }; }

    gpudsp_welch* welch() const { return d_stream.as<gpudsp_welch>(); }
    // Whether the result goes on from one spectrum to the next.
    bool holds() const
    {
        return d_now.mode == GPUDSP_AVERAGE_MAX ||
               d_now.mode == GPUDSP_AVERAGE_EXPONENTIAL;
    }
    template <class Change>
    void reconfigure(Change change);
    void add_commands();
    bool apply_setters();
    uint64_t clean_from(uint64_t sample) const;
    progress average(int available, int room);
    uint64_t read_tags(uint64_t end);
    int close_average();
    int restart(bool keeps_held);
    std::vector<tag_t> describe(uint64_t segments);
    void send(int spectrum, std::vector<tag_t> tags);

    const int d_nperseg, d_step, d_nfft;
    // Setters hold it while they compile, and d_mutex is free.
    mutable std::mutex d_config_mutex;
    pwelch_config d_config;

    gpudsp_welch_config d_now; // of d_stream, but for the window

    // Setters leave their changes here, since the open average must first go out under
    // the old settings.
    std::optional<estimator> d_next;
    std::vector<retuning> d_retunings;

    spectrum_tags d_tags;
    uint64_t d_tags_end = 0; // the sample before which all tags have been read
    uint64_t d_first = 0;    // the open average's first sample, which may be yet to come
    uint64_t d_position = 0; // as nitems_read(), which starts again before begin()
    std::optional<uint64_t> d_gap_at;  // the next gap, if a result is held
    bool d_flags_next = false;         // the next spectrum is beside that gap
    std::vector<tag_t> d_tags_of_open; // if the open average is from before unlock()
};

} // namespace gr::gpudsp

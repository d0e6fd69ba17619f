#pragma once

#include "runtime/core.h"
#include "tags/stream_clock.h"
#include "tags/untimed_gaps.h"

#include <gnuradio/gpudsp/tuner.h>

namespace gr::gpudsp {

// The value of the "doppler" key of a message: a list of rows.
doppler_table to_doppler_table(const pmt::pmt_t& rows);

// Keeps a tuner's core at the right place in its Doppler table.
//
// The time of a sample comes from start_time, or else from rx_time tags. A table of Unix
// times needs a date from one of those. A table of small times takes no date: if that is
// all there is, or there is no time at all, it counts from the first sample.
class doppler_follower
{
public:
    doppler_follower(std::optional<double> start_time, gr::logger_ptr logger);

    // Where the core stands.
    struct place {
        gpudsp_tuner* core;
        const stream_clock& clock;
        double item;      // its next sample, as the clock numbers them
        double elapsed_s; // since the core's own first sample
    };
    struct verdict {
        bool is_right = true;
        double lasts_s = INFINITY; // unless a tag comes
    };

    bool is_on() const { return !d_times_s.empty(); }
    // If the core refuses the table, this throws and changes nothing.
    void set_table(const doppler_table& rows, const place& now);
    // For a new run.
    void restart();
    // The core has been made or reset.
    void start_core(gpudsp_tuner* core);

    // Takes every tag of the input, in order, before the clock does.
    void note(const tag_t& tag, const stream_clock& clock);
    // An unknown number of samples are missing here.
    void lapse() { d_has_lapsed = true; }

    // Before the core takes samples. It logs why they will not be right, once a cause.
    verdict follow(const place& now);

private:
    std::optional<double> seconds_into_table(const place& now) const;
    void steer(const place& now, std::optional<double> into_s);

    const std::optional<double> d_start_time;
    const gr::logger_ptr d_logger;
    std::vector<double> d_times_s, d_offsets_hz;

    // The core's clock runs on when the table changes, for the frames that it still owes.
    double d_core_offset_s = 0.0;    // that clock less place::elapsed_s
    std::optional<double> d_shift_s; // that clock at the first row, once the core has it

    untimed_gaps d_gaps;
    bool d_has_lapsed = false;
    const char* d_told = nullptr;
};

} // namespace gr::gpudsp

#pragma once

#include "blocks/correlator/input_lock.h"
#include "blocks/correlator/track.h"
#include "tags/tuning.h"

#include <gnuradio/gpudsp/xcorr.h>
#include <gpudsp/xcorr.h>

#include <array>

namespace gr::gpudsp {

// A correlator's corrections as time passes. Times are seconds since the stream began.
class corrections
{
public:
    using field = std::vector<double> xcorr_corrections::*;

    corrections(const xcorr_corrections& given, int ninputs);

    // Empty values mean no correction. Every other field carries on from where it is now.
    void set(field which, std::vector<double> values, double now_s);
    xcorr_corrections at(double now_s) const;
    // A new stream starts from the values as they were last set.
    void restart() { d_since_s = 0.0; }
    bool need_the_rate() const;

    // Each input's, with its tracked delay, as they stand now.
    std::vector<gpudsp_correction> now(double now_s,
                                       const std::vector<track::motion>& tracked) const;

    // When they were last set.
    double since_s() const { return d_since_s; }
    bool have_offsets() const;
    // Whether a delay or a phase moves by itself.
    bool have_rates() const;

    // Makes an input agree with input 0, whose gain is given.
    void calibrate(int input, const sighting& seen, double reference_gain);
    void slip(int input, int64_t samples);

    struct named_field {
        const char* name;
        field values;
        double least, most, usual;
    };
    static const std::array<named_field, 6> fields;

private:
    size_t d_ninputs;
    xcorr_corrections d_values;
    double d_since_s = 0.0;
};

// The offset and the delay together, in samples.
inline double total_delay(const gpudsp_correction& c, const tuning& band)
{
    return c.offset_samples + c.delay_s * band.rate_hz.value_or(0.0);
}

inline double total_phase(const gpudsp_correction& c, const tuning& band)
{
    return c.phase_rad - 2 * M_PI * band.center_hz * c.delay_s;
}

// What each sample adds to total_phase.
inline double phase_step(const gpudsp_correction& c, const tuning& band)
{
    return (c.phase_rate_rad_s - 2 * M_PI * band.center_hz * c.delay_rate) /
           band.rate_hz.value_or(1.0);
}

// Of each of a spectrum's bins in turn: how many bins it lies above the band's centre.
std::vector<int> bin_numbers(const xcorr_config& config);

} // namespace gr::gpudsp

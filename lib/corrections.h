#pragma once

#include "track.h"
#include "tuning.h"

#include <gnuradio/gpudsp/xcorr.h>
#include <gpudsp/delay_estimator.h>
#include <gpudsp/xcorr.h>

#include <array>

namespace gr::gpudsp {

// A correlator's corrections as time passes. Times are seconds since the stream began.
class corrections
{
public:
    using field = std::vector<double> xcorr_corrections::*;

    corrections(const xcorr_corrections& given, int ninputs);

    // Empty values undo nothing. Every other field carries on from where it is now.
    void set(field which, std::vector<double> values, double now_s);
    xcorr_corrections at(double now_s) const;
    // A new stream starts from the values as they were last set.
    void restart() { d_since_s = 0.0; }
    bool need_the_rate() const;

    // Each input's, with its tracked delay, as they stand now.
    std::vector<gpudsp_correction> now(double now_s,
                                       const std::vector<track::motion>& tracked) const;

    // Makes an input agree with input 0. `found` is between the two as they come, and
    // `present` is what now() gave for that moment.
    void calibrate(int input,
                   const gpudsp_delay& found,
                   const std::vector<gpudsp_correction>& present,
                   const tuning& band);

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

// In samples.
inline double total_delay(const gpudsp_correction& c, const tuning& band)
{
    return c.offset_samples + c.delay_s * band.rate_hz.value_or(0.0);
}

} // namespace gr::gpudsp

#pragma once

#include "blocks/correlator/input_lock.h"
#include "internal/xcorr.h"
#include "runtime/core.h"

#include <gnuradio/gpudsp/xcorr.h>

namespace gr::gpudsp {

// Measures a correlator's inputs against input 0, in samples that wait in its core.
class input_gauge
{
public:
    input_gauge(const core::queue& queue, const xcorr_config& config);

    // Copies input 0's next n items, and so sets the length. Call it before the others.
    void take_reference(const gpudsp_xcorr* correlator, int64_t n);
    // Fills in all but the sighting's delay_left and phase_left_rad.
    sighting measure(const gpudsp_xcorr* correlator, int input);
    // Whether the phase of the input just measured turns as expected, in radians a
    // sample. It does not if the radios are on separate clocks.
    bool holds_still(double expected_turn);
    // Measures each half of that input by itself, for sighting::compare_halves.
    void compare_halves(sighting& whole, double expected_turn);

private:
    sighting estimate(int64_t first, int64_t first_of_other, int64_t n);

    const size_t d_sample_bytes;
    const std::shared_ptr<gpudsp_delay_estimator> d_estimator;
    const core::memory d_reference, d_other;
    int64_t d_samples = 0, d_lag = 0;
};

} // namespace gr::gpudsp

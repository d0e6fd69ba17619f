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

    // From so many items of each input on. Call it before the others.
    void take_reference(const gpudsp_xcorr* correlator, int64_t n);
    // All but what the corrections leave.
    sighting measure(const gpudsp_xcorr* correlator, int input);
    // Whether the phase of the input just measured turns as expected, in radians a
    // sample. It does not if the radios are on separate clocks.
    bool holds_still(double expected_turn);
    // Of the input just measured, with the same expectation.
    void compare_halves(sighting& whole, double expected_turn);

private:
    sighting estimate(int64_t first, int64_t first_of_other, int64_t n);

    const size_t d_sample_bytes;
    const std::shared_ptr<gpudsp_delay_estimator> d_estimator;
    const core::memory d_reference, d_other;
    int64_t d_samples = 0, d_lag = 0;
};

} // namespace gr::gpudsp

#pragma once

#include <cstddef>
#include <vector>

namespace gr::gpudsp {

// The noise under a spectrum: the highest that a flat ruler reaches at each bin, when it
// is pushed up from below. That is a morphological opening. It takes off every peak that
// is narrower than the ruler, and follows slopes, steps and the roll-off at a band's
// edge. The spectrum's ends join, as a sampled band's do.
class noise_floor
{
public:
    // The spectrum is a mean of so many Hann segments, which overlap by half.
    void measure(const std::vector<float>& spectrum, int ruler_bins, double segments);
    const std::vector<float>& bins() const { return d_floor; }

private:
    std::vector<float> d_floor, d_spare;
};

} // namespace gr::gpudsp

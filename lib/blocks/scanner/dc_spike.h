#pragma once

#include <optional>
#include <vector>

namespace gr::gpudsp {

// Most radios add a constant to their samples, which looks like a carrier at the centre.
// Only time tells the two apart: the spike is what has always been there.
class dc_spike
{
public:
    // Takes it off the next spectrum, which is in FFT order, and gives its power.
    float remove_from(std::vector<float>& bins, double interval_s);

private:
    void watch_station(const std::vector<float>& bins, double noise, double interval_s);
    double follow(double excess, double noise);

    std::optional<double> d_power;
    double d_noise = 0.0; // of a bin beside it, when its power was last known

    // Of a station that has been on at the centre from the start.
    double d_station_power = 0.0, d_modulated_s = 0.0, d_unmodulated_s = 0.0;
};

} // namespace gr::gpudsp

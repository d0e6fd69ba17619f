#include "blocks/scanner/dc_spike.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr double margin = 2.0; // by which it may grow from one spectrum to the next
constexpr double following = 0.1;
// A strong signal elsewhere may lower it for a while: by 5 dB in one RTL-SDR's recording.
// What falls further was a carrier that had been on from the start.
constexpr double deepest_dip = 0.1;
constexpr double settling_s = 0.1, least_speech_s = 0.2, longest_pause_s = 5.0;

// Of the bins that far from the centre on both sides.
double pair_at(const std::vector<float>& bins, size_t distance)
{
    return bins[distance] + bins[bins.size() - distance];
}

// The lowest tenth of the bins near it, so that signals there do not count.
double noise_beside(const std::vector<float>& bins)
{
    const auto side = static_cast<ptrdiff_t>(std::min<size_t>(bins.size() / 4, 30));
    std::vector<float> near(bins.begin() + 2, bins.begin() + 2 + side);
    near.insert(near.end(), bins.rbegin() + 1, bins.rbegin() + 1 + side);
    const auto low = near.begin() + side / 5;
    std::nth_element(near.begin(), low, near.end());
    return *low;
}

} // namespace

// People tune right to a station. The spike is then not known until that station has
// gone, or has had no sidebands for longer than a speaker pauses. A radio that is
// settling gives the spike sidebands too, but only for a moment.
void dc_spike::watch_station(const std::vector<float>& bins,
                             double noise,
                             double interval_s)
{
    const double sidebands = pair_at(bins, 2), further = pair_at(bins, 4);
    const double power = bins[0] + pair_at(bins, 1) + sidebands;
    // A neighbour's skirt rises away from the centre.
    if (sidebands > 20 * noise && sidebands > 0.3 * further) {
        d_station_power = std::max(power, 0.9 * d_station_power);
        d_modulated_s += interval_s;
        d_unmodulated_s = 0.0;
        return;
    }
    d_unmodulated_s += interval_s;
    if (power < d_station_power / 2 || d_modulated_s < least_speech_s ||
        d_unmodulated_s > longest_pause_s)
        d_station_power = d_modulated_s = 0.0;
}

// Gives the part of the power over the noise that is the spike's.
double dc_spike::follow(double excess, double noise)
{
    // A change of gain may move the spike with the noise, or leave it where it is.
    const double expected = d_power ? *d_power * std::max(noise / d_noise, 1.0) : excess;
    if (excess > margin * expected + 3 * noise)
        return expected;
    if (excess >= expected || excess < deepest_dip * expected) {
        d_power = excess > expected ? expected + following * (excess - expected) : excess;
        d_noise = noise;
    }
    return excess;
}

// Through a Hann window, a constant fills bin 0 and its two neighbours, and no others.
float dc_spike::remove_from(std::vector<float>& bins, double interval_s)
{
    const double noise = noise_beside(bins);
    if (!d_power)
        watch_station(bins, noise, interval_s);
    if (d_modulated_s > settling_s)
        return 0.0f;
    const double excess = std::max(bins[0] + pair_at(bins, 1) - 3 * noise, 0.0);
    const double spike = follow(excess, noise);
    if (noise == 0.0 || d_modulated_s > 0.0) // then it has not been seen alone
        d_power.reset();
    // A hole in its place would pass for the noise floor.
    const double beside = std::min(bins[2], bins[bins.size() - 2]);
    if (spike > 0.0)
        for (float* bin : { &bins.back(), bins.data(), &bins[1] })
            *bin =
                static_cast<float>(std::max(noise + (*bin - noise) * (1 - spike / excess),
                                            std::min<double>(*bin, beside)));
    return static_cast<float>(spike);
}

} // namespace gr::gpudsp

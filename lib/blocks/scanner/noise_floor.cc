#include "blocks/scanner/noise_floor.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

// Makes values[i] the extreme of values[i] to values[i + width - 1], and drops those that
// have too few after them. Each pass doubles the width, and is a loop that vectorises.
template <class Extreme>
void slide(std::vector<float>& values, std::vector<float>& spare, int width, Extreme pick)
{
    for (int covered = 1; covered < width;) {
        const int step = std::min(covered, width - covered);
        spare.resize(values.size() - step);
        std::transform(
            values.begin() + step, values.end(), values.begin(), spare.begin(), pick);
        values.swap(spare);
        covered += step;
    }
}

// The ruler rests on the lowest of its bins, which is this share of their mean. The bins
// are chi-squared, whose quantiles are nearly the cubes of a Gaussian's.
double share_of_mean(int ruler_bins, double segments)
{
    const double spread = std::sqrt(1.06 / segments) / 3;
    const double deviations = std::max(std::sqrt(2 * std::log(ruler_bins)) - 0.9, 0.0);
    return std::pow(std::max(1 - spread * spread - deviations * spread, 0.1), 3);
}

} // namespace

void noise_floor::measure(const std::vector<float>& spectrum,
                          int ruler_bins,
                          double segments)
{
    const int overhang = ruler_bins - 1;
    d_floor.assign(spectrum.end() - overhang, spectrum.end());
    d_floor.insert(d_floor.end(), spectrum.begin(), spectrum.end());
    d_floor.insert(d_floor.end(), spectrum.begin(), spectrum.begin() + overhang);
    slide(d_floor, d_spare, ruler_bins, [](float a, float b) { return a < b ? a : b; });
    slide(d_floor, d_spare, ruler_bins, [](float a, float b) { return a > b ? a : b; });
    const auto gain = static_cast<float>(1 / share_of_mean(ruler_bins, segments));
    for (float& bin : d_floor)
        bin *= gain;
}

} // namespace gr::gpudsp

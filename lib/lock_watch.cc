#include "lock_watch.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

void lock_watch::expect(double coherence)
{
    *this = {};
    d_expected = { coherence, coherence };
}

// Enough that half of the coherence is 7 standard deviations of its noise. Each look
// waits for the device, so none is very short.
int64_t lock_watch::samples_wanted() const
{
    const double coherence = std::max({ d_expected[0], d_expected[1], 1e-3 });
    return std::max<int64_t>(std::llround(200 / (coherence * coherence)), 1 << 16) -
           d_samples;
}

std::array<double, 2> lock_watch::measures() const
{
    const auto coherence = [](const bin_sums& s) {
        const double power = std::sqrt(s.reference * s.own);
        return power > 0.0 && std::isfinite(power) ? s.cross / power : 0.0;
    };
    bin_sums band;
    std::complex<double> each;
    for (const bin_sums& s : d_sums) {
        band = { band.reference + s.reference, band.own + s.own, band.cross + s.cross };
        each += coherence(s);
    }
    return { std::abs(coherence(band)),
             std::abs(each) / static_cast<double>(d_sums.size()) };
}

lock_watch::verdict lock_watch::add(const std::complex<float>* reference,
                                    const std::complex<float>* cross,
                                    const std::complex<float>* own,
                                    size_t bins,
                                    int64_t samples)
{
    d_sums.resize(bins);
    for (size_t k = 0; k < bins; k++) {
        d_sums[k].reference += reference[k].real();
        d_sums[k].cross += cross[k];
        d_sums[k].own += own[k].real();
    }
    d_samples += samples;
    if (samples_wanted() > 0)
        return verdict::none;

    const std::array<double, 2> now = measures();
    const double noise = 1 / std::sqrt(static_cast<double>(d_samples));
    bool has_fallen = false;
    for (size_t i = 0; i < now.size(); i++) {
        const bool fell =
            now[i] < d_expected[i] / 2 && d_expected[i] - now[i] > 5 * noise;
        d_expected[i] = fell ? now[i] : std::max(d_expected[i], now[i]);
        has_fallen |= fell;
    }
    const verdict found = !has_fallen  ? verdict::none
                          : d_has_seen ? verdict::collapsed
                                       : verdict::in_doubt;
    d_has_seen = true;
    d_sums.clear();
    d_samples = 0;
    return found;
}

} // namespace gr::gpudsp

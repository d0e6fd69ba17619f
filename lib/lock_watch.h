#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

namespace gr::gpudsp {

// Watches one input's coherence with input 0 in a correlator's output.
//
// It has two measures. The sum over the band sees a narrow signal, and the mean of the
// bins' own coherences sees past a tone or a DC offset that both inputs share.
class lock_watch
{
public:
    // Starts afresh, on the word of a calibration.
    void expect(double coherence);

    // The samples that it still needs for a verdict. A weak signal needs many.
    int64_t samples_wanted() const;

    enum class verdict { none, in_doubt, collapsed };
    // An integration's V[0,0], V[0,i] and V[i,i]. Only a fall from a level that was seen
    // here is a collapse, since a calibration weighs the band in its own way.
    verdict add(const std::complex<float>* reference,
                const std::complex<float>* cross,
                const std::complex<float>* own,
                size_t bins,
                int64_t samples);

private:
    struct bin_sums {
        double reference = 0.0, own = 0.0;
        std::complex<double> cross;
    };

    std::array<double, 2> measures() const;

    std::array<double, 2> d_expected{};
    bool d_has_seen = false;
    std::vector<bin_sums> d_sums;
    int64_t d_samples = 0;
};

} // namespace gr::gpudsp

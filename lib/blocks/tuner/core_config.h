#pragma once

#include "runtime/precision.h"
#include "runtime/stream.h"

#include <gnuradio/gpudsp/tuner.h>

namespace gr::gpudsp {

// A tuner block's config as the core takes it, at some input rate. Its tuners are all at
// 0 Hz. It points into the block's config, which must outlive it.
class tuner_core_config
{
public:
    tuner_core_config(const tuner_config& config, double rate_hz);
    tuner_core_config(const tuner_core_config&) = delete;

    double out_rate_hz() const { return d_core.out_rate_hz; }
    core::stream make(const core::queue& queue) const;
    // Throws what make() would for a bad value, and needs no device.
    void check() const;

private:
    void take(const std::vector<gr_complexd>& taps);

    std::vector<double> d_zeros;
    core::reals d_taps;
    gpudsp_tuner_config d_core = GPUDSP_TUNER_CONFIG_INIT;
};

// Whether taps are given, in place of the designed filter.
bool has_taps(const tuner_config& config);

// Samples from the middle of the designed filter to where it is `atten` down.
double designed_reach(const tuner_config& config, double rate_hz);

} // namespace gr::gpudsp

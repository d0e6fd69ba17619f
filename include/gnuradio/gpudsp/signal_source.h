#ifndef INCLUDED_GPUDSP_SIGNAL_SOURCE_H
#define INCLUDED_GPUDSP_SIGNAL_SOURCE_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr {
namespace gpudsp {

/*! samp_rate is required. It and center_freq describe the output. */
struct signal_source_config : block_options {
    std::vector<double> freqs_hz;          //!< up to 128 tones, within the band
    std::vector<double> amplitudes{ 1.0 }; //!< one for each tone, or one for all
    double noise_power = 0.0;              //!< mean |x|^2 of complex Gaussian noise
    uint64_t seed = 0;                     //!< the same noise on every device
    std::optional<int64_t> n_samples;      //!< unset: no end
    std::string output_type = "auto";      //!< cf32, or cf64, cf16, cbf16, ci16, ci8, cu8
};

/*!
 * \brief Complex tones and noise, made on the device as fast as they are taken.
 *
 * It acts as a radio would: frequencies are absolute, it sends rx_rate and rx_freq tags,
 * and a tone that a retune leaves outside the band falls silent. Setters keep each tone's
 * phase, and each also works as a dictionary sent to the "cmd" port.
 */
class GPUDSP_BLOCK_API signal_source : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<signal_source>;
    static sptr make(const signal_source_config& config);

    virtual void set_freqs_hz(const std::vector<double>& freqs_hz) = 0;
    virtual void set_amplitudes(const std::vector<double>& amplitudes) = 0;
    virtual void set_noise_power(double noise_power) = 0;
    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

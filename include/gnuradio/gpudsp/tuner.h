#ifndef INCLUDED_GPUDSP_TUNER_H
#define INCLUDED_GPUDSP_TUNER_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <variant>
#include <vector>

namespace gr {
namespace gpudsp {

//! Each row is a time in seconds, and then the Hz to add to all frequencies, or to each.
using doppler_table = std::vector<std::vector<double>>;

//! It needs samp_rate.
struct tuner_config : typed_options {
    std::vector<double> freqs_hz; //!< 1 to 65536; offsets while no centre is known
    double out_rate_hz = 0.0;     //!< up to samp_rate
    //! Two-sided and flat: one for all, or one each. Empty: 0.8 out_rate_hz.
    std::vector<double> bandwidth_hz;
    //! A low-pass filter at samp_rate, in place of that. It needs a whole decimation.
    std::variant<std::vector<float>, std::vector<gr_complex>> taps;
    double atten = 80.0; //!< stop band of the designed filter, in dB
    doppler_table doppler;
    //! Of the first sample, for that table. Unset: as the rx_time tags say.
    std::optional<double> start_time;
    bool vector_output = false; //!< one port of vectors, not a port a tuner
    //! In place of taps, for a block in double.
    std::variant<std::vector<double>, std::vector<gr_complexd>> taps_f64;
};

/*!
 * \brief Moves each of many frequencies to 0 Hz, filters, and resamples to any rate.
 *
 * With taps it gives the samples of freq_xlating_fir_filter, and never drifts. Setters
 * are safe while running. Each also works as a dictionary sent to the "cmd" port, keyed
 * by the config's names. A bad value throws std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API tuner : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<tuner>;
    static sptr make(const tuner_config& config);

    //! From the next input sample on, keeping each phase. One for each tuner. A tuner
    //! gives zeros while its frequency is outside the band.
    virtual void set_freqs_hz(const std::vector<double>& freqs_hz) = 0;
    //! With the centre, if they were given as offsets, and without the Doppler table.
    virtual std::vector<double> freqs_hz() const = 0;

    //! Keeps each phase. Empty: none.
    virtual void set_doppler(const doppler_table& doppler) = 0;

    //! The output keeps its rate, or with taps, the decimation stays.
    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;

    //! How late the output is, in input samples: 0, or with symmetric taps, half of them.
    virtual double delay_samples() const = 0;
    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

#ifndef INCLUDED_GPUDSP_CHANNELIZER_H
#define INCLUDED_GPUDSP_CHANNELIZER_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr {
namespace gpudsp {

struct channelizer_config : typed_options {
    int numchans = 0;             //!< 1 to 2^20
    std::vector<float> taps;      //!< at the input rate; empty: designed for atten
    double oversample_rate = 1.0; //!< numchans / i, for a whole i from 1 to numchans
    double atten = 100.0;         //!< stop band of the designed taps, in dB
    std::vector<int> channel_map; //!< the channel for each port; empty: all, in order
    std::vector<double> channel_freqs_hz; //!< or a frequency for each; needs samp_rate
    bool vector_output = false;           //!< one port of vectors, not a port a channel
    //! Where the designed pass band ends, in channel spacings. The stop band starts 0.2
    //! further out. Up to oversample_rate / 2 - 0.1.
    double passband = 0.4;
    std::vector<double> taps_f64; //!< in place of taps, for a block in double
};

/*!
 * \brief Splits a stream into equal channels, with the samples of pfb.channelizer_ccf.
 *
 * Channel k is centred on k / numchans of the input rate, and the upper half are the
 * negative frequencies. Setters are safe while running. Each also works as a dictionary
 * sent to the "cmd" port, keyed by the config's names. A bad value throws
 * std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API channelizer : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<channelizer>;
    static sptr make(const channelizer_config& config);

    //! Loses no sample. Empty: the designed taps. A new length compiles, in this thread.
    virtual void set_taps(const std::vector<float>& taps) = 0;
    //! As the stock block: a row for each branch, padded with zeros.
    virtual std::vector<std::vector<float>> taps() const = 0;
    //! The same two, which lose nothing of a block in double.
    virtual void set_taps_f64(const std::vector<double>& taps) = 0;
    virtual std::vector<std::vector<double>> taps_f64() const = 0;
    //! How late the output is with symmetric taps, in input samples.
    virtual double delay_samples() const = 0;

    //! Empty changes nothing. Without a map at construction, a short one sets the first
    //! ports.
    virtual void set_channel_map(const std::vector<int>& channel_map) = 0;
    virtual std::vector<int> channel_map() const = 0;

    //! Gives each port the nearest channel, now and after every retune.
    virtual void set_channel_freqs_hz(const std::vector<double>& channel_freqs_hz) = 0;
    //! The centres of the mapped channels. Empty while the rate is not known.
    virtual std::vector<double> channel_freqs_hz() const = 0;

    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;

    //! Moves tags later, in units of numchans input samples, as the stock block does.
    virtual void declare_sample_delay(unsigned delay) = 0;

    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

#ifndef INCLUDED_GPUDSP_ARB_RESAMPLER_H
#define INCLUDED_GPUDSP_ARB_RESAMPLER_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr {
namespace gpudsp {

struct arb_resampler_config : typed_options {
    double rate = 0.0;            //!< outputs for each input, from 1e-6 to 1e6
    std::vector<float> taps;      //!< at flt_size times the input's rate; empty: designed
    int flt_size = 32;            //!< given taps for each input sample
    double atten = 100;           //!< the designed filter's stop band, in dB
    int vlen = 1;                 //!< streams in an item, each resampled by itself
    std::vector<double> taps_f64; //!< in place of taps, for a block in double
};

/*!
 * \brief Resamples by any rate, as filter::pfb_arb_resampler does.
 *
 * The output is real for a real input, and else complex. At one rate, a finite stream of
 * N items gives ceil(N rate). Setters are safe while running. Each also works as a
 * dictionary sent to the "cmd" port, keyed by the config's names. A bad value throws
 * std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API arb_resampler : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<arb_resampler>;
    static sptr make(const arb_resampler_config& config);

    //! Loses no sample and no tag, and compiles nothing. The designed filter follows.
    virtual void set_rate(double rate) = 0;
    virtual double rate() const = 0;

    //! Loses no sample. Empty: the designed filter. A new length compiles, in this
    //! thread.
    virtual void set_taps(const std::vector<float>& taps) = 0;
    //! As they were given, so empty for the designed filter.
    virtual std::vector<float> taps() const = 0;
    //! The same two, which lose nothing of a block in double.
    virtual void set_taps_f64(const std::vector<double>& taps) = 0;
    virtual std::vector<double> taps_f64() const = 0;

    //! How late the signal comes out, in input samples. The designed filter has 0.
    virtual double delay_samples() const = 0;

    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;

    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

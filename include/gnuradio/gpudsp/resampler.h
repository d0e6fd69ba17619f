#ifndef INCLUDED_GPUDSP_RESAMPLER_H
#define INCLUDED_GPUDSP_RESAMPLER_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <variant>
#include <vector>

namespace gr {
namespace gpudsp {

//! Assign either kind of vector to it.
using resampler_taps = std::variant<std::vector<float>, std::vector<gr_complex>>;
using resampler_taps_f64 = std::variant<std::vector<double>, std::vector<gr_complexd>>;

struct resampler_config : typed_options {
    int64_t interpolation = 0;     //!< in lowest terms, 1 to 2^24
    int64_t decimation = 0;        //!< likewise
    resampler_taps taps;           //!< at the interpolated rate; empty: designed
    double fractional_bw = 0.4;    //!< the designed pass band's end, over the lower rate
    int vlen = 1;                  //!< streams in an item, each resampled by itself
    std::string align = "stock";   //!< or causal, centered
    std::string tap_type = "real"; //!< or complex
    resampler_taps_f64 taps_f64;   //!< in place of taps, for a block in double
};

/*!
 * \brief Resamples by interpolation / decimation, as filter::rational_resampler does.
 *
 * The output is real if the input and tap_type are both real, and else complex. A finite
 * stream of N items gives ceil(N interpolation / decimation). Setters are safe while
 * running. Each also works as a dictionary sent to the "cmd" port, keyed by the config's
 * names. A bad value throws std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API resampler : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<resampler>;
    static sptr make(const resampler_config& config);

    //! As given, or in lowest terms if the block was made with no taps.
    virtual unsigned interpolation() const = 0;
    virtual unsigned decimation() const = 0;

    //! Loses no sample. Empty: the designed taps. A new length compiles, in this thread.
    virtual void set_taps(const resampler_taps& taps) = 0;
    //! Of tap_type. The stock alignment pads them to a multiple of the interpolation.
    virtual resampler_taps taps() const = 0;
    //! The same two, which lose nothing of a block in double.
    virtual void set_taps_f64(const resampler_taps_f64& taps) = 0;
    virtual resampler_taps_f64 taps_f64() const = 0;

    //! Output m stands for the input at m decimation / interpolation, less this.
    virtual double delay_samples() const = 0;

    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;

    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

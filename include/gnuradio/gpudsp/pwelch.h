#ifndef INCLUDED_GPUDSP_PWELCH_H
#define INCLUDED_GPUDSP_PWELCH_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <utility>
#include <variant>
#include <vector>

namespace gr {
namespace gpudsp {

//! One of SciPy's names, or nperseg values such as fft::window::build gives.
using pwelch_window = std::variant<std::string, std::vector<float>>;

struct pwelch_config : typed_options {
    int nperseg = 0;             //!< samples in a segment, 1 to 2^24
    int64_t averages = 0;        //!< segments from one spectrum to the next
    std::optional<int> noverlap; //!< unset: half of nperseg
    std::optional<int> nfft;     //!< unset: nperseg
    pwelch_window window = std::string("hann");
    std::string scaling = "density"; //!< or spectrum, raw
    //! true or "constant" removes each segment's mean, and "linear" its best line.
    std::variant<bool, std::string> detrend = false;
    std::string mode = "mean"; //!< or max, exponential, median, kurtosis
    double alpha = 0.1;        //!< the newest segment's weight, if exponential
    bool db = false;
    bool shift = false;             //!< ascending frequencies
    int vlen = 1;                   //!< streams in an item, each with its own spectrum
    std::vector<double> window_f64; //!< wins over window, for a block in double
};

/*!
 * \brief Averaged power spectra, with the numbers of SciPy's welch.
 *
 * An output item is vlen real spectra, one after another. A retune, or a setter,
 * ends the open average early and starts afresh. Setters are safe while running. Each
 * also works as a dictionary sent to the "cmd" port, keyed by the config's names. A bad
 * value throws std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API pwelch : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<pwelch>;
    static sptr make(const pwelch_config& config);

    virtual void set_window(const pwelch_window& window) = 0;
    //! The same, which loses nothing of a block in double. A name does not either.
    virtual void set_window_f64(const std::vector<double>& window) = 0;
    virtual void set_averages(int64_t averages) = 0;
    //! Setting it again clears what max or exponential holds.
    virtual void set_mode(const std::string& mode) = 0;
    virtual void set_alpha(double alpha) = 0;
    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;
    //! Ends the open average now. Waits until the readers have it, for a second at most.
    virtual void flush() = 0;

    virtual int nperseg() const = 0;
    //! In each of an item's spectra.
    virtual int bins() const = 0;

    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;

    //! The kurtosis of Gaussian noise is below the first or above the second in that
    //! share of the bins, half on each side. They are for whole averages.
    virtual std::pair<double, double>
    kurtosis_thresholds(double false_alarm_rate) const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

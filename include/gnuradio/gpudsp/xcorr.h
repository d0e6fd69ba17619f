#ifndef INCLUDED_GPUDSP_XCORR_H
#define INCLUDED_GPUDSP_XCORR_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr {
namespace gpudsp {

/*!
 * \brief What has been done to the inputs, for the correlator to undo.
 *
 * Each has one value for each input, or is empty. A positive delay means that the input
 * is late.
 */
struct xcorr_corrections {
    std::vector<double> offset_samples; //!< of a buffer, which leaves the carrier alone
    std::vector<double> delay_s;        //!< of a cable or the geometry, which turns it
    std::vector<double> delay_rate;     //!< seconds a second
    std::vector<double> phase_rad;
    std::vector<double> phase_rate_rad_s;
    std::vector<double> gain; //!< of the amplitude
};

//! What a calibration finds, and the tuning that it holds for.
struct xcorr_calibration {
    std::vector<double> offset_samples, phase_rad, gain;
    std::optional<double> samp_rate, center_freq; //!< unset: not known
};

struct xcorr_config : typed_options, xcorr_corrections {
    int ninputs = 0;         //!< 2 to 64
    int numchans = 0;        //!< the FFT's length
    int64_t averages = 0;    //!< frames in an integration
    std::vector<float> taps; //!< empty: a sinc under a Hamming window
    int taps_per_channel = 4;
    bool calibrate = false; //!< at the start
    bool shift = false;     //!< ascending frequencies
    bool remove_dc = false;
    std::string mode = "spectrum"; //!< or continuum
    std::vector<double> band_hz;   //!< the ends of what a continuum sums; empty: all
    bool normalize = false;        //!< to coherence
    int calibration_samples = 1 << 18;
    std::optional<double> calibration_period_s;
    std::optional<int> max_lag; //!< of a calibration; unset: half of its samples
    double false_alarm = 1e-6;  //!< the chance that it locks on an unrelated input
    std::optional<int> max_skew_samples; //!< that an input may run ahead of the others
    std::vector<double> taps_f64;        //!< in place of taps, for a block in double
};

/*!
 * \brief An FX correlator, with delay correction and calibration.
 *
 * An output item is V[i,j] = mean(X_i conj(X_j)) as [baseline][bin], for the baselines
 * (0,0), (0,1) ... (1,1) ... Calibrations go out on the "calibration" port. Setters are
 * safe while running. Each also works as a dictionary sent to the "cmd" port, keyed by
 * the config's names. A bad value throws std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API xcorr : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<xcorr>;
    static sptr make(const xcorr_config& config);

    //! A value holds from the next frame on, and its rate then moves it.
    virtual void set_offset_samples(const std::vector<double>& offset_samples) = 0;
    virtual void set_delay_s(const std::vector<double>& delay_s) = 0;
    virtual void set_delay_rate(const std::vector<double>& delay_rate) = 0;
    virtual void set_phase_rad(const std::vector<double>& phase_rad) = 0;
    virtual void set_phase_rate_rad_s(const std::vector<double>& phase_rate_rad_s) = 0;
    virtual void set_gain(const std::vector<double>& gain) = 0;
    virtual void set_band_hz(const std::vector<double>& band_hz) = 0;
    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;
    //! Ends the open integration now. Waits until the readers have it, for a second at
    //! most.
    virtual void flush() = 0;

    //! On the next samples. It sets offset_samples, phase_rad and gain.
    virtual void calibrate() = 0;
    //! Whether every input has a calibration that still holds.
    virtual bool locked() const = 0;
    //! As they stand now, apart from any tracker's delays.
    virtual xcorr_corrections corrections() const = 0;
    //! To keep, and to set in another run. At any other tuning the output is flagged.
    virtual xcorr_calibration calibration() const = 0;
    virtual void set_calibration(const xcorr_calibration& calibration) = 0;

    //! For each baseline.
    virtual int bins() const = 0;
    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

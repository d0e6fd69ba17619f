#ifndef INCLUDED_GPUDSP_DEMODULATOR_H
#define INCLUDED_GPUDSP_DEMODULATOR_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr {
namespace gpudsp {

//! samp_rate must be set.
struct demodulator_config : typed_options {
    std::string mode; //!< nfm, wfm, am, usb, lsb or cw, or fm for the bare discriminator
    std::optional<double> audio_rate_hz; //!< any; unset: samp_rate
    std::optional<double> deviation_hz;  //!< FM's; unset: 75e3 for wfm, and else 5e3
    std::optional<double> deemphasis_s;  //!< FM's, or 0; unset: 75e-6, but 0 for fm
    std::vector<double> squelch_db;     //!< one for all streams, or one each; empty: none
    double squelch_hysteresis_db = 3.0; //!< it closes once the power is this far under
    double squelch_hang_s = 0.25;       //!< and this long has passed
    std::optional<double> audio_bandwidth_hz; //!< the flat band's top, or cw's width
    bool agc = true;                          //!< for am, usb, lsb and cw
    bool stereo = false; //!< for wfm, which then has a left and a right port
    int vlen = 1;        //!< streams in an item, each demodulated by itself
};

/*!
 * \brief Turns channels that are centred on 0 Hz into audio, as gpudsp/demodulator.h
 * says.
 *
 * With a squelch, a tag squelch_sob is on the first sample of each transmission, and
 * squelch_eob on the first zero after it. Their value is the stream's place in the item.
 * Setters are safe while running. Each also works as a dictionary sent to the "cmd" port,
 * keyed by the config's names. A bad value throws std::invalid_argument and changes
 * nothing.
 */
class GPUDSP_BLOCK_API demodulator : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<demodulator>;
    static sptr make(const demodulator_config& config);

    //! Loses no sample. It may compile, in this thread.
    virtual void set_mode(const std::string& mode) = 0;
    virtual void set_squelch_db(const std::vector<double>& squelch_db) = 0;

    //! The ratio of the rates stays, so the audio's rate changes too.
    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;

    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

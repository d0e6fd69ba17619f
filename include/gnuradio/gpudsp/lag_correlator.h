#ifndef INCLUDED_GPUDSP_LAG_CORRELATOR_H
#define INCLUDED_GPUDSP_LAG_CORRELATOR_H

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr {
namespace gpudsp {

struct lag_correlator_config : typed_options {
    int ninputs = 0;             //!< 2 to 64
    int length = 0;              //!< samples of each input that give one output
    int max_lag = 0;             //!< under length
    std::vector<double> band_hz; //!< the ends of what counts; empty: all
    bool whiten = false;         //!< keeps only each frequency's phase
};

/*!
 * \brief Each input's correlation with input 0, from -max_lag to max_lag.
 *
 * An output item is complex, [ninputs - 1][2 max_lag + 1], and a late input peaks at a
 * positive lag. Each item's peaks go out on the "peak" port. Setters are safe while
 * running. Each also works as a dictionary sent to the "cmd" port, keyed by the config's
 * names. A bad value throws std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API lag_correlator : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<lag_correlator>;
    static sptr make(const lag_correlator_config& config);

    virtual void set_band_hz(const std::vector<double>& band_hz) = 0;
    virtual void set_whiten(bool whiten) = 0;
    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;
    //! Ends the open stretch now. Waits until the readers have it, for a second at most.
    virtual void flush() = 0;

    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

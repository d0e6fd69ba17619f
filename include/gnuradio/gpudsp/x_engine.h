#ifndef INCLUDED_GPUDSP_X_ENGINE_H
#define INCLUDED_GPUDSP_X_ENGINE_H

#include <gnuradio/gpudsp/fallible_block.h>

namespace gr {
namespace gpudsp {

struct x_engine_config : typed_options {
    int ninputs = 0;               //!< 2 to 64
    int numchans = 0;              //!< values in an input item
    int64_t averages = 0;          //!< items in an integration
    std::string mode = "spectrum"; //!< or continuum, the sum of the channels
    bool normalize = false;        //!< to coherence
};

/*!
 * \brief The X stage of a correlator, for inputs that are vectors of channels.
 *
 * An output item is as for xcorr, with the channels in the order that they came.
 * samp_rate counts the items of an input. Setters are safe while running. Each also works
 * as a dictionary sent to the "cmd" port, keyed by the config's names.
 */
class GPUDSP_BLOCK_API x_engine : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<x_engine>;
    static sptr make(const x_engine_config& config);

    virtual void set_samp_rate(double samp_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;
    //! Ends the open integration now. Waits until the readers have it, for a second at
    //! most.
    virtual void flush() = 0;

    //! For each baseline.
    virtual int bins() const = 0;
    //! The device and the method chosen, for people to read.
    virtual std::string plan() const = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

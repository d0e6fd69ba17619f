#ifndef INCLUDED_GPUDSP_FEED_ROTATION_H
#define INCLUDED_GPUDSP_FEED_ROTATION_H

#include <gnuradio/gpudsp/fallible_block.h>

namespace gr {
namespace gpudsp {

struct feed_rotation_config : typed_options {
    std::string feed_type = "linear"; //!< or circular
    double angle_rad = 0.0;
    bool inverse = false;            //!< undoes the rotation
    double receptor_angle_rad = 0.0; //!< of the feed on its antenna; adds to the angle
};

/*!
 * \brief Rotates a pair of polarisations by africanus's matrix, or back.
 *
 * A tracker's parallactic angle adds to the other two. Setters are safe while running.
 * Each also works as a dictionary sent to the "cmd" port, keyed by the config's names. A
 * bad value throws std::invalid_argument and changes nothing.
 */
class GPUDSP_BLOCK_API feed_rotation : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<feed_rotation>;
    static sptr make(const feed_rotation_config& config);

    virtual void set_angle_rad(double angle_rad) = 0;
    virtual void set_receptor_angle_rad(double receptor_angle_rad) = 0;
    virtual void set_inverse(bool inverse) = 0;
    virtual void set_samp_rate(double samp_rate) = 0;
};

} // namespace gpudsp
} // namespace gr

#endif

#ifndef INCLUDED_GPUDSP_FALLIBLE_BLOCK_H
#define INCLUDED_GPUDSP_FALLIBLE_BLOCK_H

#include <gnuradio/block.h>
#include <gnuradio/gpudsp/options.h>

namespace gr {
namespace gpudsp {

/*!
 * \brief What every block is: one that ends its stream if it fails, and keeps the cause.
 *
 * GNU Radio's wait() returns normally after such a failure. So a program that has not
 * read it with error() prints it on exit, and its status of 0 becomes 1.
 */
class GPUDSP_BLOCK_API fallible_block : virtual public gr::block
{
public:
    //! Why the block's latest run failed, if it did.
    virtual std::optional<std::string> error() const = 0;
    //! The integer outputs that have clipped since it was made. It waits for the device.
    virtual uint64_t clipped_count() const { return 0; }
};

} // namespace gpudsp
} // namespace gr

#endif

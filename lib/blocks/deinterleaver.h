// Gives each sample of a vector a port of its own, so that interleaved streams cross the
// bus as they are. It is not installed, and only the command makes one.
#pragma once

#include <gnuradio/gpudsp/fallible_block.h>

namespace gr::gpudsp {

class GPUDSP_BLOCK_API deinterleaver : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<deinterleaver>;

    // Samples keep their type, and every tag goes to every port.
    static sptr
    make(int n_streams, const std::string& input_type, const block_options& options);
};

} // namespace gr::gpudsp

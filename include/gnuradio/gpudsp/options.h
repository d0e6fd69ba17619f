#ifndef INCLUDED_GPUDSP_OPTIONS_H
#define INCLUDED_GPUDSP_OPTIONS_H

#include <gnuradio/attributes.h>

#include <cstdint>
#include <optional>
#include <string>

#define GPUDSP_BLOCK_API __GR_ATTR_EXPORT

namespace gr {
namespace gpudsp {

/*! \brief What every block's config holds. Set fields by name: more may come. */
struct block_options {
    //! "auto", "cpu", "cuda" or "cuda:N". GPUDSP_DEVICE overrides "auto".
    std::string device = "auto";
    //! Of the input, in Hz. Unset: as the rx_rate tags say.
    std::optional<double> samp_rate;
    //! Of the input, in Hz. 0: as the rx_freq tags say.
    double center_freq = 0.0;
    //! The ring shared with a CPU block. Unset: sized from samp_rate, up to 64 MiB.
    std::optional<int64_t> buffer_bytes;
};

/*!
 * \brief The same, for a block that has an input.
 *
 * The complex types are cf32, cf64, cf16, cbf16, ci16, ci8 and cu8, and the real ones
 * f32, f64, f16, bf16, i16 and i8. A block computes in double if its input or its output
 * is made of doubles, and else in float.
 */
struct typed_options : block_options {
    std::string input_type = "cf32";
    //! Complex or real, as the results are. "auto": doubles from doubles, and else
    //! floats.
    std::string output_type = "auto";
};

} // namespace gpudsp
} // namespace gr

#endif

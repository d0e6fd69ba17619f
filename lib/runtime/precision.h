// A block's sample types, and its taps in the precision that those call for.
#pragma once

#include "runtime/core.h"

#include <gnuradio/gpudsp/options.h>
#include <gnuradio/gr_complex.h>

#include <variant>

namespace gr::gpudsp::core {

gpudsp_output_type output_type(const std::string& name);
gpudsp_output_type as_output(gpudsp_sample_type type);
// What complex results are stored as, if that was asked for.
gpudsp_sample_type complex_type(gpudsp_sample_type input_type, gpudsp_output_type asked);
gpudsp_sample_type complex_type(const typed_options& options);
bool is_integer(gpudsp_sample_type type);
bool in_double(gpudsp_sample_type input_type, gpudsp_output_type asked);
bool works_in_double(const typed_options& options);

// These take any of the core's configs.
template <class Core>
void set_types(Core& core, const typed_options& options)
{
    core.input_type = sample_type(options.input_type);
    core.output_type = output_type(options.output_type);
}

template <class Core>
bool in_double(const Core& core)
{
    return in_double(core.input_type, core.output_type);
}

// Where a splitter follows the core, it makes the integers, so that only the channels
// which go out count as clipped. This leaves the core to give floats or doubles instead.
template <class Core>
void leave_integers_to_splitter(Core& core)
{
    const gpudsp_sample_type type = complex_type(core.input_type, core.output_type);
    if (is_integer(type) && gpudsp_internal_sample_is_complex(type))
        core.output_type = GPUDSP_OUT_AUTO;
}

// Taps or a window, as a core's config points at them. In float they are rounded first,
// so that a block gives the same samples whichever kind of vector they came in.
class reals
{
public:
    reals() = default;
    reals(std::vector<double> values, bool in_double);

    size_t size() const { return d_floats.size() + d_doubles.size(); }
    // Null if there are none of that kind.
    const float* floats() const { return d_floats.empty() ? nullptr : d_floats.data(); }
    const double* doubles() const
    {
        return d_doubles.empty() ? nullptr : d_doubles.data();
    }

    // This object must outlive the config's use.
    template <class Core>
    void lend_as_taps(Core& core, size_t numbers_in_a_tap = 1) const
    {
        core.taps = floats();
        core.taps_f64 = doubles();
        core.n_taps = size() / numbers_in_a_tap;
    }

private:
    std::vector<float> d_floats;
    std::vector<double> d_doubles;
};

// Each value as another kind of number. It also takes a variant of vectors.
template <class To, class From>
std::vector<To> converted(const std::vector<From>& values)
{
    return std::vector<To>(values.begin(), values.end());
}

template <class To, class... Kinds>
std::vector<To> converted(const std::variant<Kinds...>& values)
{
    return std::visit([](const auto& kind) { return converted<To>(kind); }, values);
}

// Whichever of a config's taps and taps_f64 is given. `block` starts a message.
template <class Tap, class Config>
std::vector<Tap> taps_of(const char* block, const Config& config)
{
    std::vector<Tap> floats = converted<Tap>(config.taps),
                     doubles = converted<Tap>(config.taps_f64);
    if (!floats.empty() && !doubles.empty())
        throw std::invalid_argument(
            std::string(block) + ": both taps and taps_f64 are given; use one of them");
    return floats.empty() ? std::move(doubles) : std::move(floats);
}

// The numbers of the taps that an object uses, from its two C calls for them.
template <class Object>
std::vector<double> taps_in_use(const Object* object,
                                const float* (*floats_of)(const Object*, size_t*),
                                const double* (*doubles_of)(const Object*, size_t*),
                                size_t numbers_in_a_tap = 1)
{
    size_t n_taps = 0;
    if (const double* doubles = doubles_of(object, &n_taps))
        return { doubles, doubles + n_taps * numbers_in_a_tap };
    const float* floats = floats_of(object, &n_taps);
    return { floats, floats + n_taps * numbers_in_a_tap };
}

} // namespace gr::gpudsp::core

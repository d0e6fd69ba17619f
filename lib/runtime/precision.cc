#include "runtime/precision.h"

namespace gr::gpudsp::core {

gpudsp_output_type output_type(const std::string& name)
{
    if (name == "auto")
        return GPUDSP_OUT_AUTO;
    gpudsp_sample_type type = GPUDSP_CF32;
    if (gpudsp_internal_sample_type(name.c_str(), &type) != GPUDSP_OK)
        throw std::invalid_argument("output_type is '" + name +
                                    "'; use auto, cf32, cf64, cf16, cbf16, ci16, ci8 or "
                                    "cu8, or the real f32, f64, f16, bf16, i16 or i8");
    return as_output(type);
}

gpudsp_output_type as_output(gpudsp_sample_type type)
{
    return static_cast<gpudsp_output_type>(int{ GPUDSP_OUT_CF32 } + type);
}

gpudsp_sample_type complex_type(gpudsp_sample_type input_type, gpudsp_output_type asked)
{
    if (asked != GPUDSP_OUT_AUTO)
        return static_cast<gpudsp_sample_type>(asked - GPUDSP_OUT_CF32);
    return in_double(input_type, asked) ? GPUDSP_CF64 : GPUDSP_CF32;
}

gpudsp_sample_type complex_type(const typed_options& options)
{
    return complex_type(sample_type(options.input_type),
                        output_type(options.output_type));
}

bool is_integer(gpudsp_sample_type type)
{
    return type >= GPUDSP_CI16 && type <= GPUDSP_I8;
}

bool in_double(gpudsp_sample_type input_type, gpudsp_output_type asked)
{
    return input_type == GPUDSP_CF64 || input_type == GPUDSP_F64 ||
           asked == GPUDSP_OUT_CF64 || asked == GPUDSP_OUT_F64;
}

bool works_in_double(const typed_options& options)
{
    return in_double(sample_type(options.input_type), output_type(options.output_type));
}

reals::reals(std::vector<double> values, bool in_double)
{
    if (in_double)
        d_doubles = std::move(values);
    else
        d_floats = converted<float>(values);
}

} // namespace gr::gpudsp::core

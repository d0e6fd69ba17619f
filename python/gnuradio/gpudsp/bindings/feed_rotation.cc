#include "blocks.h"

#include <gnuradio/gpudsp/feed_rotation.h>

using namespace py::literals;
using gr::gpudsp::feed_rotation;

namespace {

const char* const summary =
    R"(Rotates a pair of polarisations by africanus's matrix, or back.

The angle is angle_rad plus receptor_angle_rad, plus a tracker's parallactic angle if one is
connected. Every setter also works as a dictionary sent to the "cmd" port, keyed by argument
name.

Args:
    feed_type: "linear" is [[cos, sin], [-sin, cos]], and "circular" is
        [[exp(-j angle), 0], [0, exp(j angle)]].
    angle_rad: such as the parallactic angle.
    inverse: undoes the rotation.
    receptor_angle_rad: of the feed on its antenna.
    device: "auto", "cpu", "cuda" or "cuda:N".
    input_type: "cf32", "f32", "ci16", "ci8", "cu8", "i16" or "i8".
    samp_rate: of an input, in Hz. None takes it from rx_rate tags.
    center_freq: of the inputs, in Hz. 0 takes it from rx_freq tags.
    buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
)";

feed_rotation::sptr make(const std::string& feed_type,
                         double angle_rad,
                         bool inverse,
                         double receptor_angle_rad,
                         const std::string& device,
                         const std::string& input_type,
                         std::optional<double> samp_rate,
                         double center_freq,
                         std::optional<int64_t> buffer_bytes)
{
    gr::gpudsp::feed_rotation_config config;
    config.feed_type = feed_type;
    config.angle_rad = angle_rad;
    config.inverse = inverse;
    config.receptor_angle_rad = receptor_angle_rad;
    config.device = device;
    config.input_type = input_type;
    config.samp_rate = samp_rate;
    config.center_freq = center_freq;
    config.buffer_bytes = buffer_bytes;
    const py::gil_scoped_release others_may_run;
    return feed_rotation::make(config);
}

} // namespace

void bind_feed_rotation(py::module& m)
{
    block_class<feed_rotation>(m, "feed_rotation", summary)
        .def(py::init(&make),
             "feed_type"_a = "linear",
             "angle_rad"_a = 0.0,
             py::kw_only(),
             "inverse"_a = false,
             "receptor_angle_rad"_a = 0.0,
             "device"_a = "auto",
             "input_type"_a = "cf32",
             "samp_rate"_a = py::none(),
             "center_freq"_a = 0.0,
             "buffer_bytes"_a = py::none())
        .def("set_angle_rad",
             &feed_rotation::set_angle_rad,
             "angle_rad"_a,
             without_gil(),
             "In radians.")
        .def("set_receptor_angle_rad",
             &feed_rotation::set_receptor_angle_rad,
             "receptor_angle_rad"_a,
             without_gil(),
             "In radians.")
        .def("set_inverse",
             &feed_rotation::set_inverse,
             "inverse"_a,
             without_gil(),
             "Whether the rotation is undone.")
        .def("set_samp_rate",
             &feed_rotation::set_samp_rate,
             "samp_rate"_a,
             without_gil(),
             "The inputs' rate in Hz, from now on.");
}

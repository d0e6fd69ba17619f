#include "blocks.h"

#include <gnuradio/gpudsp/feed_rotation.h>

namespace {

using config = feed_rotation_config;

const char* const help =
    R"(Rotates a pair of polarisations by africanus's matrix, or back.

The angle is angle_rad plus receptor_angle_rad, plus a tracker's parallactic angle if
one is connected.

Args:
    feed_type: "linear" is [[cos, sin], [-sin, cos]], and "circular" is
        [[exp(-j angle), 0], [0, exp(j angle)]].
    angle_rad: such as the parallactic angle.
    inverse: undoes the rotation.
    receptor_angle_rad: of the feed on its antenna.
)";

const binding bound([](py::module& m) {
    block_class<feed_rotation, config>(m, "feed_rotation", help)
        .arguments(
            std::tuple{ defaulted("feed_type", &config::feed_type),
                        defaulted("angle_rad", &config::angle_rad) },
            std::tuple{ defaulted("inverse", &config::inverse),
                        defaulted("receptor_angle_rad", &config::receptor_angle_rad) })
        .setter("angle_rad", &feed_rotation::set_angle_rad, "In radians.")
        .setter(
            "receptor_angle_rad", &feed_rotation::set_receptor_angle_rad, "In radians.")
        .setter(
            "inverse", &feed_rotation::set_inverse, "Whether the rotation is undone.");
});

} // namespace

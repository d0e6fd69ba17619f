#include "blocks/correlator/tracking.h"
#include "runtime/stream_block.h"
#include "tags/input_clock.h"

#include <gnuradio/gpudsp/feed_rotation.h>

extern "C" const gpudsp_internal_operation gpudsp_internal_feed_rotation_operation;

namespace gr::gpudsp {

static double checked(const char* name, double angle_rad)
{
    if (!std::isfinite(angle_rad))
        refuse("feed_rotation: {} is {}; use a finite angle", name, angle_rad);
    return angle_rad;
}

class feed_rotation_impl : public feed_rotation, public stream_block
{
public:
    feed_rotation_impl(const feed_rotation_config& config, const core::stream& stream)
        : gr::block("gpudsp_feed_rotation", inputs_of(stream), outputs_of(stream)),
          stream_block(config, stream, {}),
          d_angle_rad(checked("angle_rad", config.angle_rad)),
          d_receptor_rad(checked("receptor_angle_rad", config.receptor_angle_rad)),
          d_inverse(config.inverse)
    {
        d_tag_mapper.announce_nothing();
        on_command("samp_rate", &feed_rotation::set_samp_rate);
        on_command("angle_rad", &feed_rotation::set_angle_rad);
        on_command("receptor_angle_rad", &feed_rotation::set_receptor_angle_rad);
        on_command("inverse", &feed_rotation::set_inverse);
        on_command("angle_track", [this](const auto& value) { d_tracking.take(value); });
    }

    void set_angle_rad(double angle_rad) override
    {
        d_angle_rad = checked("angle_rad", angle_rad);
    }
    void set_receptor_angle_rad(double angle_rad) override
    {
        d_receptor_rad = checked("receptor_angle_rad", angle_rad);
    }
    void set_inverse(bool inverse) override { d_inverse = inverse; }
    void set_samp_rate(double samp_rate) override
    {
        const std::lock_guard lock(d_mutex);
        d_tag_mapper.set_samp_rate(samp_rate);
        d_clock.state_rate(samp_rate);
    }

private:
    void begin(bool resumed) override
    {
        stream_block::begin(resumed);
        d_clock.restart(resumed);
        d_tracking.restart(resumed, before(0));
    }

    int steer(int n, int available) override
    {
        n = d_clock.follow(n);
        track::motion tracked; // with its rate in radians a sample
        if (d_tracking.is_on()) {
            const double rate_hz = d_clock.band().rate_for("feed_rotation: a tracker");
            const double item = d_clock.item();
            set_spoiled(!d_tracking.follow(d_clock, item, item + available) ||
                        !d_tracking.is_dated());
            tracked = d_tracking.at(d_clock, item, 0);
            tracked.rate /= rate_hz;
            n = static_cast<int>(std::min<double>(n, 1 + track::straight_s * rate_hz));
        }
        const double sign = d_inverse ? -1.0 : 1.0;
        core::check(gpudsp_feed_rotation_set_angle(
            d_stream.as<gpudsp_feed_rotation>(),
            sign * (d_angle_rad + d_receptor_rad + tracked.value),
            sign * tracked.rate));
        d_clock.pass(n);
        return n;
    }

    std::atomic<double> d_angle_rad, d_receptor_rad;
    std::atomic<bool> d_inverse;
    input_clock d_clock{ *this };
    tracking d_tracking{ 1, d_logger }; // only the block's own thread uses it
};

feed_rotation::sptr feed_rotation::make(const feed_rotation_config& config)
{
    gpudsp_feed_rotation_config core = GPUDSP_FEED_ROTATION_CONFIG_INIT;
    core.feed_type = core::named<gpudsp_feed_type>(
        "feed_type", config.feed_type, { "linear", "circular" });
    core::set_types(core, config);
    const core::stream stream(
        block_runner::queue_for(config), gpudsp_internal_feed_rotation_operation, &core);
    return gnuradio::make_block_sptr<feed_rotation_impl>(config, stream);
}

} // namespace gr::gpudsp

#include "blocks/correlator/tracking.h"
#include "runtime/scheduler/runners.h"
#include "tags/stream_tuning.h"

#include <gnuradio/gpudsp/feed_rotation.h>

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

double checked_angle(const char* name, double angle_rad)
{
    if (!std::isfinite(angle_rad))
        refuse("feed_rotation: {} is {}; use a finite angle", name, angle_rad);
    return angle_rad;
}

class feed_rotation_impl : public feed_rotation, public lockstep_block
{
public:
    feed_rotation_impl(const feed_rotation_config& c,
                       const gpudsp_feed_rotation_config& core)
        : gr::block(
              "gpudsp_feed_rotation",
              io_signature::make(
                  2, 2, static_cast<int>(gpudsp_internal_sample_bytes(core.input_type))),
              device_outputs(2, 2, sizeof(gr_complex))),
          lockstep_block(c, {}),
          d_core(core::make(
              queue(), gpudsp_feed_rotation_create, gpudsp_feed_rotation_destroy, &core)),
          d_angle_rad(checked_angle("angle_rad", c.angle_rad)),
          d_receptor_angle_rad(checked_angle("receptor_angle_rad", c.receptor_angle_rad)),
          d_inverse(c.inverse),
          d_tunings{ { { c.samp_rate, c.center_freq }, d_logger },
                     { { c.samp_rate, c.center_freq }, nullptr } },
          d_tracking(1, d_logger)
    {
        on_command("samp_rate", &feed_rotation::set_samp_rate);
        on_command("angle_rad", &feed_rotation::set_angle_rad);
        on_command("receptor_angle_rad", &feed_rotation::set_receptor_angle_rad);
        on_command("inverse", &feed_rotation::set_inverse);
        on_command("angle_track", [this](const auto& value) {
            const std::lock_guard lock(d_mutex);
            d_tracking.take(value);
        });
    }

    void set_angle_rad(double angle_rad) override
    {
        const std::lock_guard lock(d_mutex);
        d_angle_rad = checked_angle("angle_rad", angle_rad);
    }

    void set_receptor_angle_rad(double angle_rad) override
    {
        const std::lock_guard lock(d_mutex);
        d_receptor_angle_rad = checked_angle("receptor_angle_rad", angle_rad);
    }

    void set_inverse(bool inverse) override
    {
        const std::lock_guard lock(d_mutex);
        d_inverse = inverse;
    }

    void set_samp_rate(double samp_rate) override
    {
        const std::lock_guard lock(d_mutex);
        for (stream_tuning& input : d_tunings)
            input.state_rate(check_samp_rate(samp_rate));
    }

private:
    void begin(bool resumed) override
    {
        d_clock.renumber(std::exchange(d_position, 0));
        d_tracking.restart(resumed, before(0));
        d_is_spoiled = false;
        if (resumed)
            return;
        d_clock = {};
        for (int port = 0; port < 2; port++)
            d_tunings[port].restart(before(port).rate_is_misstated);
    }

    progress process(int available, int room) override;
    int follow_clock(int n);
    void pass_tags(int n, bool is_spoiled);

    const std::shared_ptr<gpudsp_feed_rotation> d_core;
    double d_angle_rad, d_receptor_angle_rad;
    bool d_inverse;
    std::vector<stream_tuning> d_tunings; // of each input
    tracking d_tracking;
    bool d_is_spoiled = false;
    stream_clock d_clock;
    int64_t d_position = 0;
};

// Sets the clock by the tags on the next sample. Returns how many of n lie before the
// next that sets it.
int feed_rotation_impl::follow_clock(int n)
{
    std::vector<tag_t> tags;
    // In growing spans, or each tag that ends a call would read all the later ones.
    for (int64_t from = 0, span = 256; from < n; from += span, span *= 2) {
        get_tags_in_window(tags, 0, from, std::min<int64_t>(from + span, n));
        for (const tag_t& tag : tags) {
            const bool is_rate = tag.key == keys::rx_rate && is_retune(tag);
            if (!is_rate && !(tag.key == keys::rx_time && is_time(tag.value)))
                continue;
            if (static_cast<int64_t>(tag.offset) > d_position)
                return static_cast<int>(tag.offset - d_position);
            if (is_rate)
                d_tunings[0].follow(tag);
            else
                d_clock.stamp(d_position, tag.value);
        }
    }
    return n;
}

void feed_rotation_impl::pass_tags(int n, bool is_spoiled)
{
    const bool changes = std::exchange(d_is_spoiled, is_spoiled) != is_spoiled;
    for (int port = 0; port < 2; port++) {
        if (changes)
            add_item_tag(port, d_position, keys::spoiled, pmt::from_bool(is_spoiled));
        std::vector<tag_t> tags;
        get_tags_in_window(tags, port, 0, n);
        for (const tag_t& tag : tags)
            add_item_tag(port, d_tunings[port].follow(tag));
    }
}

feed_rotation_impl::progress feed_rotation_impl::process(int available, int room)
{
    if (available == 0)
        return {};
    int n = follow_clock(std::min(available, room));
    const tuning band = d_tunings[0].now();
    d_clock.set_rate(d_position, band.rate_hz);
    track::motion tracked; // for each sample
    bool is_spoiled = false;
    if (d_tracking.is_on()) {
        const double rate_hz = band.rate_for("feed_rotation: a tracker");
        const auto item = static_cast<double>(d_position);
        is_spoiled =
            !d_tracking.follow(d_clock, item, item + available) || !d_tracking.is_dated();
        tracked = d_tracking.at(d_clock, item, 0);
        tracked.rate /= rate_hz;
        n = static_cast<int>(std::min<double>(n, 1 + track::straight_s * rate_hz));
    }
    const double sign = d_inverse ? -1.0 : 1.0;
    const void* const in[] = { read(0, n), read(1, n) };
    void* const out[] = { write(0, n), write(1, n) };
    core::check(gpudsp_feed_rotation_process(
        d_core.get(),
        in,
        n,
        sign * (d_angle_rad + d_receptor_angle_rad + tracked.value),
        sign * tracked.rate,
        out));
    pass_tags(n, is_spoiled);
    d_position += n;
    return { n, n };
}

} // namespace

feed_rotation::sptr feed_rotation::make(const feed_rotation_config& config)
{
    const gpudsp_feed_rotation_config core{ sizeof core,
                                            core::feed_type(config.feed_type),
                                            core::sample_type(config.input_type) };
    return gnuradio::make_block_sptr<feed_rotation_impl>(config, core);
}

} // namespace gr::gpudsp

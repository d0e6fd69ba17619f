#include "blocks/correlator/xcorr_impl.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gr::gpudsp {

namespace {

const pmt::pmt_t locked_key = pmt::mp("locked"), corrections_key = pmt::mp("corrections");

// A call ends after so many samples while a lock is watched, so that a slip spoils few.
constexpr int64_t watched_samples = 1 << 16;

int skew_of(const xcorr_config& c)
{
    return c.max_skew_samples.value_or((1 << 26) / std::max(c.ninputs, 8));
}

} // namespace

xcorr::sptr xcorr::make(const xcorr_config& config)
{
    gpudsp_xcorr_config core = xcorr_impl::core_of(config);
    const core::reals taps(core::taps_of<double>("xcorr", config), core::in_double(core));
    taps.lend_as_taps(core);
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the runtime takes it over
    return gnuradio::make_block_sptr<xcorr_impl>(config, core);
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
}

gpudsp_xcorr_config xcorr_impl::core_of(const xcorr_config& c)
{
    gpudsp_xcorr_config core =
        core_config("xcorr", c.ninputs, c.numchans, c.averages, c.mode, c);
    calibrator::check(c);
    if (c.taps_per_channel < 1)
        refuse("xcorr: taps_per_channel is {}; use 1 or more", c.taps_per_channel);
    const int skew = skew_of(c);
    if (skew < 0 || skew > 1 << 28)
        refuse("xcorr: max_skew_samples is {}; use 0 to 2^28", skew);
    core.max_skew = skew + c.calibration_samples;
    core.taps_per_channel = c.taps_per_channel;
    core.remove_dc = c.remove_dc;
    core.normalize = c.normalize;
    core.shift = c.shift;
    return core;
}

xcorr_impl::xcorr_impl(const xcorr_config& config, const gpudsp_xcorr_config& core)
    : gr::block("gpudsp_xcorr", inputs_of(core), outputs_of(core)),
      correlator_block(config, core),
      d_config(config),
      d_corrections(config, config.ninputs),
      d_tracking(config.ninputs, d_logger)
{
    xcorr_impl::set_band_hz(config.band_hz);
    if (config.calibrate || config.calibration_period_s)
        d_calibrator = std::make_unique<calibrator>(queue(), config, most_held());
    message_port_register_out(pmt::mp("calibration"));
    for (const auto& field : gpudsp::corrections::fields)
        on_command(field.name, [this, &field](const auto& value) {
            set(field.values, to_numbers(value));
        });
    on_command("band_hz", &xcorr::set_band_hz);
    on_command("calibrate", [this](const auto& value) {
        if (to_switch(value))
            calibrate();
    });
    on_command("delay_track", [this](const auto& value) {
        const std::lock_guard lock(d_mutex);
        const pmt::pmt_t earlier = d_tracking.is_on() ? d_tracking.source() : pmt::PMT_F;
        d_tracking.take(value);
        if (!pmt::equal(earlier, d_tracking.source()))
            spoil_open_integration(); // it is steered to both
    });
}

void xcorr_impl::set(gpudsp::corrections::field which, const values& v)
{
    const std::lock_guard lock(d_mutex);
    d_corrections.set(which, v, now_s());
    d_is_stale = d_has_new_corrections = true;
    d_is_steered_by_hand |= which == &xcorr_corrections::delay_s && !d_is_fresh;
    if (which == &xcorr_corrections::delay_s || which == &xcorr_corrections::phase_rad)
        d_slips_when_steered = steps().slips();
    // What the user states wins over any doubt of ours.
    const bool sets_offset = which == &xcorr_corrections::offset_samples;
    if (sets_offset)
        steps().trust_exactly();
    d_offsets_are_found &= !sets_offset;
    if (which == &xcorr_corrections::phase_rad && !running_as())
        d_calibrated_band.reset();
    // The signal is no longer where it was last measured.
    if (inspects() && (sets_offset || which == &xcorr_corrections::gain))
        d_calibrator->look_now();
    if (calibrates() && !d_is_fresh && !d_calibrator->all_locked() &&
        (d_calibrator->is_calibrated() ? sets_offset
                                       : which == &xcorr_corrections::phase_rad)) {
        d_calibrator->assume(held());
        d_calibrated_band = band();
        d_is_loaded = false;
    }
}

void xcorr_impl::set_band_hz(const values& band_hz)
{
    if (!band_hz.empty() && d_config.mode != "continuum")
        refuse("xcorr: band_hz is given for a spectrum; use the mode 'continuum'");
    const std::lock_guard lock(d_mutex);
    d_band_hz = check_band(band_hz);
    d_is_stale = true;
}

double xcorr_impl::now_s() const
{
    return d_is_fresh ? 0.0 : clock().elapsed_s(static_cast<double>(place(0).time));
}

xcorr_corrections xcorr_impl::corrections() const
{
    const std::lock_guard lock(d_mutex);
    return d_corrections.at(now_s());
}

void xcorr_impl::begin(bool resumed)
{
    correlator_block::begin(resumed);
    if (!resumed)
        d_corrections.restart();
    d_is_fresh |= !resumed;
    d_is_steered_by_hand &= resumed;
    d_has_new_corrections = true;
    d_tracking.restart(resumed, before(0));
    begin_calibration(resumed);
}

void xcorr_impl::on_change(bool is_retuned)
{
    d_is_stale = true;
    d_is_retuned |= is_retuned;
}

void xcorr_impl::conclude()
{
    if (d_calibrator)
        d_calibrator->conclude(held());
}

std::vector<gpudsp_correction> xcorr_impl::corrections_at(double time) const
{
    std::vector<track::motion> tracked(ninputs());
    for (size_t i = 0; d_tracking.is_on() && i < tracked.size(); i++)
        tracked[i] = d_tracking.at(clock(), time, i);
    return d_corrections.now(clock().elapsed_s(time), tracked);
}

// The core's corrections are straight lines from its time 0. These touch ours now.
void xcorr_impl::steer()
{
    const tuning now = band();
    if (d_corrections.need_the_rate())
        now.rate_for("xcorr: a delay_s or a rate");
    const double rate_hz = now.rate_hz.value_or(1.0),
                 time = static_cast<double>(place(0).time);
    std::vector<gpudsp_correction> each = corrections_at(time);
    const auto [earliest, latest] =
        std::minmax_element(each.begin(), each.end(), [&](const auto& a, const auto& b) {
            return total_delay(a, now) < total_delay(b, now);
        });
    const double spread = total_delay(*latest, now) - total_delay(*earliest, now);
    if (spread > skew_of(d_config) + d_config.calibration_samples &&
        !std::exchange(d_has_warned_of_skew, true))
        d_logger->warn(
            "the delays differ by {:.0f} samples; if the inputs come from one source, "
            "raise max_skew_samples to that, or it will stall",
            spread);
    for (gpudsp_correction& c : each) {
        c.delay_s -= c.delay_rate * time / rate_hz;
        c.phase_rad -= c.phase_rate_rad_s * time / rate_hz;
    }
    core::check(
        gpudsp_xcorr_set_corrections(correlator(), each.data(), rate_hz, now.center_hz));
}

void xcorr_impl::describe_bins()
{
    const tuning now = band();
    const auto [low, high] = now.cycles(d_band_hz);
    core::check(gpudsp_xcorr_set_band(correlator(), low, high));
    if (!now.rate_hz) {
        d_bin_freqs = nullptr;
        return;
    }
    const int m = d_config.numchans;
    values freqs;
    d_bin_width_hz = *now.rate_hz / m;
    for (const int bin : bin_numbers(d_config))
        if (bin >= low * m - 1e-6 && bin <= high * m + 1e-6)
            freqs.push_back(now.center_hz + bin * d_bin_width_hz);
    if (!std::exchange(d_has_no_bins, freqs.empty()) && freqs.empty())
        d_logger->warn(
            "band_hz holds none of the bins, so the continuum is 0, and flagged");
    if (freqs.empty())
        freqs = { (d_band_hz[0] + d_band_hz[1]) / 2 };
    if (d_config.mode == "continuum") {
        const auto count = static_cast<double>(freqs.size());
        d_bin_width_hz *= count;
        freqs = { std::accumulate(freqs.begin(), freqs.end(), 0.0) / count };
    }
    d_bin_freqs = from_numbers(freqs);
}

pmt::pmt_t xcorr_impl::time_of(double time) const
{
    if (pmt::pmt_t tagged = clock().time_of(time); tagged || !d_tracking.is_on())
        return tagged;
    return d_tracking.utc_of(clock(), time);
}

void xcorr_impl::describe(integration& made)
{
    if (d_bin_freqs) {
        made.tags.push_back(make_tag(keys::channel_freqs_hz, d_bin_freqs));
        made.tags.push_back(
            make_tag(keys::bin_width_hz, pmt::from_double(d_bin_width_hz)));
    }
    if (calibrates())
        made.tags.push_back(make_tag(locked_key, pmt::from_bool(is_locked())));
    tag_change(made,
               keys::tracked,
               d_tracking.is_on()
                   ? d_tracking.source()
                   : pmt::from_bool(d_is_steered_by_hand || d_corrections.have_rates()));
    if (std::exchange(d_has_new_corrections, false)) {
        const xcorr_corrections now = d_corrections.at(d_corrections.since_s());
        std::vector<std::pair<const char*, pmt::pmt_t>> entries;
        entries.reserve(gpudsp::corrections::fields.size());
        for (const auto& field : gpudsp::corrections::fields)
            entries.emplace_back(field.name, from_numbers(now.*field.values));
        tag_change(made, corrections_key, dictionary(entries));
    }
    made.is_flagged |= d_tracking.is_on() && !d_tracking.is_dated();
}

// A source's delay turns the carrier, which complex samples have lost.
bool xcorr_impl::lacks_center()
{
    const bool lacks =
        d_tracking.is_on() && pmt::is_dict(d_tracking.source()) &&
        band().center_hz == 0.0 &&
        gpudsp_internal_sample_is_complex(core::sample_type(d_config.input_type));
    if (lacks && !std::exchange(d_has_warned_of_center, true))
        d_logger->warn(
            "a tracker needs center_freq to stop the fringes, so all is flagged");
    return lacks;
}

int64_t xcorr_impl::wanted_backlog() const
{
    const bool is_due =
        d_calibrator && d_calibrator->due() <= place(0).time && are_tuned_alike();
    return is_due ? d_calibrator->samples() : 0;
}

bool xcorr_impl::prepare(const std::vector<backlog>& waiting, bounds& next)
{
    const auto where = [&] {
        std::vector<int64_t> items(ninputs());
        for (int i = 0; i < ninputs(); i++)
            items[i] = place(i).item;
        return items;
    };
    const std::vector<int64_t> earlier = where();
    if (d_tracking.is_on()) {
        const double rate_hz = band().rate_for("xcorr: a tracker");
        const int64_t time = place(0).time;
        if (!d_tracking.follow(
                clock(), static_cast<double>(time), static_cast<double>(newest_time()))) {
            spoil_open_integration();
            next.is_spoiled = true;
        }
        next.time = time + 1 + static_cast<int64_t>(track::straight_s * rate_hz);
    }
    if (d_is_stale)
        describe_bins();
    if (std::exchange(d_is_stale, false) || d_tracking.is_on())
        steer();
    if (std::exchange(d_is_fresh, false) && d_corrections.have_offsets())
        weigh_offsets();
    follow_tuning();
    // Once a place has moved, what waits there must be counted again.
    if (where() != earlier || (wanted_backlog() > 0 && look(waiting))) {
        next.time = INT64_MIN;
        return true;
    }
    next.is_spoiled |=
        d_has_no_bins || (calibrates() && !d_calibrator->all_locked()) || lacks_center();
    // Rates have not run on through a gap of unknown length.
    next.is_spoiled |= clock().has_lapsed() && d_corrections.have_rates() &&
                       d_slips_when_steered != steps().slips();
    if (d_calibrator && are_tuned_alike())
        next.time = std::min(next.time, d_calibrator->due());
    if (inspects())
        next.outputs = static_cast<int>((watched_samples - 1) / integration_items() + 1);
    return false;
}

} // namespace gr::gpudsp

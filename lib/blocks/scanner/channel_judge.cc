#include "blocks/scanner/channel_judge.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double noise_widths = 1.22; // the tuner's noise bandwidth, over its flat one
constexpr double hysteresis = 0.5;
constexpr double idle_doubt = 1.25;   // by which noise from an earlier time may be out
constexpr double worst_image = 0.005; // 23 dB down

// Which side of its frequency a channel's signal lies on, or 0 for both.
int side_of(const channel_group& group)
{
    return group.mode == "usb" ? 1 : group.mode == "lsb" ? -1 : 0;
}

// So many signals wide. But it must fit under the flat part of the band, and it should
// not fit under one signal.
int ruler_bins(double widths, double signal_bins, int bins)
{
    const double least = std::min(1.5 * signal_bins, 0.6 * bins);
    return static_cast<int>(std::max(std::min(widths * signal_bins, bins / 3.0), least));
}

} // namespace

double channel_judge::signal_width_hz(const channel_group& group)
{
    return group.bandwidth_hz / (side_of(group) ? 2 : 1);
}

channel_judge::channel_judge(const scanner_config& config,
                             const channel_group& group,
                             int bins)
    : d_bins(bins),
      d_bin_hz(*config.samp_rate / bins),
      d_filter_bins(std::min<double>(noise_widths * group.bandwidth_hz / d_bin_hz, bins)),
      d_own_shift(side_of(group) * group.bandwidth_hz / 4 / d_bin_hz),
      d_own_bins(side_of(group) ? signal_width_hz(group) / d_bin_hz : d_filter_bins),
      d_short_ruler(ruler_bins(4, signal_width_hz(group) / d_bin_hz, bins)),
      d_long_ruler(ruler_bins(32, signal_width_hz(group) / d_bin_hz, bins)),
      d_open_ratio(std::pow(10.0, config.squelch_snr_db / 10))
{
    for (const scanned_channel& channel : group.channels)
        d_reaches_hz.push_back(channel.reach_hz);
}

void channel_judge::restart(const std::vector<double>& offsets_hz)
{
    d_offsets_hz = offsets_hz;
    d_idle_noise.assign(offsets_hz.size(), INFINITY);
    d_earlier_clutter.assign(d_bins, 0.0f);
    d_images.assign(offsets_hz.size(), { worst_image, 0.0 });
}

// Calls each(place, bin, share) for the bins that a span touches. Unlike the bin, the
// place does not wrap round.
template <class Visit>
void channel_judge::visit(span where, Visit each) const
{
    const double low = where.centre - where.width / 2 + 0.5, high = low + where.width;
    for (auto place = static_cast<int>(std::floor(low)); place < high; place++)
        each(place,
             static_cast<unsigned>(place) & (d_bins - 1),
             std::min<double>(place + 1, high) - std::max<double>(place, low));
}

double channel_judge::sum(const std::vector<float>& bins, span where) const
{
    double total = 0.0;
    visit(where, [&](int, unsigned bin, double share) { total += share * bins[bin]; });
    return total;
}

// A window that is moved to its own centre of power, again and again, comes to rest on
// the signal that fills it. From a neighbour's skirt it slides away to the neighbour.
bool channel_judge::is_centred_on(const band_spectrum& spectrum,
                                  span own,
                                  double reach) const
{
    span window = { own.centre, own.width / noise_widths };
    for (int step = 0; step < 8; step++) {
        double power = 0.0, moment = 0.0;
        visit(window, [&](int place, unsigned bin, double share) {
            power += share * spectrum.bins[bin];
            moment += share * spectrum.bins[bin] * (place - window.centre);
        });
        const double move = power > 0.0 ? moment / power : 0.0;
        window.centre += move;
        if (std::abs(window.centre - own.centre) > reach)
            return false;
        if (std::abs(move) < 0.01 * own.width)
            break;
    }
    return true;
}

// Whether what stands over the floor is a scaled copy of what lies opposite, bin by bin,
// as nearly as noise allows.
bool channel_judge::mirrors(const band_spectrum& spectrum, span own) const
{
    const std::vector<float>& floor = d_clutter.bins();
    const auto over = [&](unsigned bin) -> double {
        bin &= d_bins - 1;
        return spectrum.bins[bin] - floor[bin];
    };
    double here = 0.0, opposite = 0.0;
    visit(own, [&](int, unsigned bin, double share) {
        here += share * over(bin);
        opposite += share * over(0 - bin);
    });
    if (opposite <= 0.0)
        return false;
    const double tilt = 0.02 + own.width / d_bins; // the imbalance varies over the band
    double misfit = 0.0;
    visit(own, [&](int, unsigned bin, double share) {
        const double copy = std::max(over(0 - bin), 0.0) * here / opposite;
        const double noise = std::max(floor[bin], spectrum.least_noise);
        // A signal's start or end splatters in one segment, which is not averaged away.
        const double splatter =
            std::max(noise - idle_doubt * d_earlier_clutter[bin], 0.0);
        const double variance = noise * (noise + 2 * copy) / spectrum.segments +
                                2 * splatter * copy + std::pow(0.25 * noise, 2) +
                                std::pow(tilt * copy, 2);
        misfit += share * std::pow(over(bin) - copy, 2) / variance;
    });
    return misfit < 4 * own.width + 10;
}

// To lose a station is worse than to log an image. So a signal is the channel's own if it
// is too strong for an image or has another shape, and it stays so while its level
// lasts: two bare carriers look alike.
bool channel_judge::is_image(const band_spectrum& spectrum,
                             span own,
                             double excess,
                             size_t channel)
{
    image_watch& watch = d_images[channel];
    const double opposite = sum(spectrum.bins, { -own.centre, own.width });
    if (excess > watch.most_share * opposite || !mirrors(spectrum, own))
        watch.own_power = excess;
    else if (excess < watch.own_power / 4 || excess > 4 * watch.own_power)
        watch.own_power = 0.0;
    return watch.own_power == 0.0;
}

verdict channel_judge::judge_one(const band_spectrum& spectrum, size_t channel)
{
    const double centre = d_offsets_hz[channel] / d_bin_hz;
    if (std::isnan(centre))
        return { verdict::none, INFINITY, 0.0f, 0.0f };
    const span filter = { centre, d_filter_bins };
    const span own = { centre + d_own_shift, d_own_bins };
    double power = 0.0, opposite = 0.0, clutter = 0.0, noise = 0.0;
    visit(own, [&](int, unsigned bin, double share) {
        power += share * spectrum.bins[bin];
        opposite += share * spectrum.bins[(0 - bin) & (d_bins - 1)];
        clutter += share * d_clutter.bins()[bin];
        noise += share * d_noise.bins()[bin];
    });
    const double least_noise = spectrum.least_noise * own.width;
    clutter = std::max(clutter, least_noise);
    noise = std::max(noise, least_noise);

    const double excess = power - clutter, opens_at = d_open_ratio * clutter;
    verdict found;
    image_watch& watch = d_images[channel];
    if (2 * power <
        watch.most_share * opposite) // an image is there whenever its source is
        watch.most_share = 2 * power / opposite;
    if (excess <= hysteresis * opens_at ||
        !is_centred_on(spectrum, own, d_reaches_hz[channel] / d_bin_hz))
        watch.own_power = 0.0;
    else if (!is_image(spectrum, own, excess, channel))
        found.signal = excess > opens_at ? verdict::strong : verdict::weak;

    double& idle_noise = d_idle_noise[channel];
    if (found.signal && d_lowest_noise > 0.0)
        noise = std::min(noise, idle_doubt * idle_noise * d_lowest_noise);
    else if (power < 2 * noise && d_lowest_noise > 0.0)
        idle_noise = noise / d_lowest_noise;

    // The spike is in each frame's power. But a signal beats with it, or may be part of
    // it.
    const double spike = std::abs(centre) < filter.width / 2 ? spectrum.spike : 0.0;
    const double other_side = d_own_shift != 0.0 ? sum(spectrum.bins, filter) - power : 0;
    found.least_power =
        static_cast<float>(clutter * filter.width / own.width + hysteresis * opens_at +
                           spike * (found.signal ? 0.5 : 2));
    found.noise = static_cast<float>(noise);
    found.background = static_cast<float>(noise + spike + other_side);
    return found;
}

void channel_judge::judge(const band_spectrum& spectrum, std::vector<verdict>& verdicts)
{
    d_clutter.measure(spectrum.bins, d_short_ruler, spectrum.segments);
    d_noise.measure(spectrum.bins, d_long_ruler, spectrum.segments);
    d_lowest_noise =
        std::max(*std::min_element(d_noise.bins().begin(), d_noise.bins().end()),
                 spectrum.least_noise);
    for (size_t channel = 0; channel < d_offsets_hz.size(); channel++)
        verdicts.push_back(judge_one(spectrum, channel));
    d_earlier_clutter = d_clutter.bins();
}

} // namespace gr::gpudsp

#include "blocks/scanner/band_survey.h"

#include <algorithm>
#include <cmath>
#include <utility>

extern "C" const gpudsp_internal_operation gpudsp_internal_welch_operation;

namespace gr::gpudsp {

namespace {

constexpr double usual_interval_s = 0.04;
constexpr uint64_t least_averages = 32; // which makes a bin steady to 0.8 dB
constexpr uint64_t least_averages_of_last = 8;

size_t count_channels(const scanner_config& config)
{
    size_t count = 0;
    for (const channel_group& group : config.groups)
        count += group.channels.size();
    return count;
}

std::shared_ptr<gpudsp_internal_judge> make_judge(const scanner_config& config)
{
    std::deque<std::vector<double>> reaches_hz;
    std::vector<gpudsp_internal_channel_group> groups;
    for (const channel_group& group : config.groups) {
        std::vector<double>& own = reaches_hz.emplace_back();
        for (const scanned_channel& channel : group.channels)
            own.push_back(channel.reach_hz);
        const int side = group.mode == "usb" ? 1 : group.mode == "lsb" ? -1 : 0;
        groups.push_back({ own.size(), own.data(), group.bandwidth_hz, side });
    }
    gpudsp_internal_judge* made = nullptr;
    core::check(gpudsp_internal_judge_create(
        *config.samp_rate, config.squelch_snr_db, groups.data(), groups.size(), &made));
    return { made, gpudsp_internal_judge_destroy };
}

core::stream make_welch(const core::queue& queue,
                        const scanner_config& config,
                        int bins,
                        uint64_t averages)
{
    gpudsp_welch_config core = GPUDSP_WELCH_CONFIG_INIT;
    core.nperseg = bins;
    core.noverlap = bins / 2;
    core.averages = averages;
    core.samp_rate = bins; // so that a density is the power in one bin
    core.two_sided = true;
    core.input_type = core::sample_type(config.input_type);
    return { queue, gpudsp_internal_welch_operation, &core };
}

} // namespace

band_survey::band_survey(const core::queue& queue, const scanner_config& config)
    : d_queue(queue),
      d_rate_hz(*config.samp_rate),
      d_channels(count_channels(config)),
      d_judge(make_judge(config)),
      d_bins(gpudsp_internal_judge_bins(d_judge.get())),
      d_averages(std::max<uint64_t>(
          std::llround(usual_interval_s * d_rate_hz * 2 / d_bins), least_averages)),
      d_interval_samples(static_cast<double>(d_averages) * d_bins / 2),
      d_welch(make_welch(queue, config, d_bins, d_averages))
{
    const gpudsp_sample_type type = core::sample_type(config.input_type);
    if (gpudsp_internal_sample_is_complex(type))
        d_meter = core::make(queue,
                             gpudsp_internal_mirror_meter_create,
                             gpudsp_internal_mirror_meter_destroy,
                             type,
                             d_bins,
                             static_cast<uint64_t>(d_interval_samples),
                             d_channels);
}

void band_survey::reserve(size_t most_input)
{
    d_most_rows = most_input / static_cast<size_t>(d_interval_samples) + 1;
    d_spectra = { d_queue, d_most_rows * d_bins };
    d_meter_rows = { d_queue, d_most_rows * d_channels };
    d_device_spectra = core::allocate(d_queue, d_spectra.capacity() * sizeof(float));
    d_device_meter_rows =
        core::allocate(d_queue, d_meter_rows.capacity() * sizeof(float));
}

void band_survey::restart(const std::vector<double>& offsets_hz)
{
    core::check(gpudsp_welch_reset(d_welch.as<gpudsp_welch>()));
    const auto* spans = gpudsp_internal_judge_restart(d_judge.get(), offsets_hz.data());
    if (d_meter)
        core::check(gpudsp_internal_mirror_meter_restart(d_meter.get(), spans));
    d_queued = d_downloaded = {};
    d_unmirrored.clear();
    d_verdicts.clear();
    d_first = 0;
}

void band_survey::process(const void* samples, size_t n)
{
    d_queued.segments = d_averages;
    core::check(gpudsp_welch_process(d_welch.as<gpudsp_welch>(),
                                     samples,
                                     n,
                                     d_device_spectra.get(),
                                     d_most_rows,
                                     &d_queued.spectra));
    if (d_meter)
        core::check(gpudsp_internal_mirror_meter_process(
            d_meter.get(), samples, n, d_device_meter_rows.get(), &d_queued.meter_rows));
}

// A spectrum of a few segments is too rough to judge by. The one before it then stands.
void band_survey::flush()
{
    auto* const welch = d_welch.as<gpudsp_welch>();
    d_queued.segments = gpudsp_welch_pending_segments(welch);
    if (d_queued.segments >= least_averages_of_last)
        core::check(
            gpudsp_welch_flush(welch, d_device_spectra.get(), 1, &d_queued.spectra));
}

void band_survey::download()
{
    d_downloaded = std::exchange(d_queued, {});
    d_spectra.download(d_device_spectra.get(), d_downloaded.spectra * d_bins);
    d_meter_rows.download(d_device_meter_rows.get(),
                          d_downloaded.meter_rows * d_channels);
}

void band_survey::judge()
{
    const results come = std::exchange(d_downloaded, {});
    d_unmirrored.insert(d_unmirrored.end(),
                        d_meter_rows.data(),
                        d_meter_rows.data() + come.meter_rows * d_channels);
    size_t used = 0;
    for (size_t i = 0; i < come.spectra; i++) {
        const bool is_measured =
            used < d_unmirrored.size(); // a last one may be too short
        const verdict* all =
            gpudsp_internal_judge_next(d_judge.get(),
                                       d_spectra.data() + i * d_bins,
                                       come.segments,
                                       is_measured ? &d_unmirrored[used] : nullptr);
        d_verdicts.emplace_back(all, all + d_channels);
        used += is_measured ? d_channels : 0;
    }
    d_unmirrored.erase(d_unmirrored.begin(),
                       d_unmirrored.begin() + static_cast<ptrdiff_t>(used));
}

// A segment stands for its middle half.
int64_t band_survey::interval_at(double time_s) const
{
    const double segment = std::max(time_s * d_rate_hz * 2 / d_bins - 0.5, 0.0);
    return static_cast<int64_t>(segment / static_cast<double>(d_averages));
}

void band_survey::forget_before(int64_t interval)
{
    for (; d_first < interval && d_verdicts.size() > 1; d_first++)
        d_verdicts.pop_front();
}

} // namespace gr::gpudsp

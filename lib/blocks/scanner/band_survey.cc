#include "blocks/scanner/band_survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

extern "C" const gpudsp_internal_operation gpudsp_internal_welch_operation;

namespace gr::gpudsp {

namespace {

constexpr double interval_s = 0.04;
constexpr uint64_t least_averages = 32; // which makes a bin steady to 0.8 dB
constexpr uint64_t least_averages_of_last = 8;
// What is this far under the whole band's power is taken for noise, if there is no other.
constexpr double dynamic_range = 1e-9;

// Fine enough to show the gaps between signals, and to tell the spike from a sideband.
int bins_for(const scanner_config& config)
{
    double bin_hz = 1600.0;
    for (const channel_group& group : config.groups)
        bin_hz = std::min(bin_hz, channel_judge::signal_width_hz(group) / 8);
    int bins = 64;
    while (bins < 1 << 24 && *config.samp_rate / bins > std::max(bin_hz, 125.0))
        bins *= 2;
    return bins;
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
      d_bins(bins_for(config)),
      d_averages(std::max<uint64_t>(std::llround(interval_s * d_rate_hz * 2 / d_bins),
                                    least_averages)),
      d_welch(make_welch(queue, config, d_bins, d_averages)),
      d_device_spectra(queue, d_bins * sizeof(float))
{
    for (const channel_group& group : config.groups) {
        d_judges.emplace_back(config, group, d_bins);
        d_channels += group.channels.size();
    }
}

void band_survey::restart(const std::vector<std::vector<double>>& offsets_hz)
{
    core::check(gpudsp_welch_reset(d_welch.as<gpudsp_welch>()));
    for (size_t group = 0; group < d_judges.size(); group++)
        d_judges[group].restart(offsets_hz[group]);
    d_spectra.clear();
    d_verdicts.clear();
    d_first = 0;
}

void band_survey::download(const void* spectra, size_t n, uint64_t segments)
{
    d_spectra.resize(n * d_bins);
    d_spectrum.segments = static_cast<double>(segments);
    if (n > 0)
        core::check(gpudsp_queue_download(
            d_queue.get(), d_spectra.data(), spectra, d_spectra.size() * sizeof(float)));
}

void band_survey::process(const void* samples, size_t n)
{
    auto* const welch = d_welch.as<gpudsp_welch>();
    size_t n_out = gpudsp_welch_output_count(welch, n);
    d_device_spectra.clear();
    void* const spectra = d_device_spectra.push(n_out);
    core::check(gpudsp_welch_process(welch, samples, n, spectra, n_out, &n_out));
    download(spectra, n_out, d_averages);
}

// A spectrum of a few segments is too rough to judge by. The one before it then stands.
void band_survey::flush()
{
    auto* const welch = d_welch.as<gpudsp_welch>();
    const uint64_t segments = gpudsp_welch_pending_segments(welch);
    if (segments < least_averages_of_last)
        return;
    size_t n_out = 0;
    d_device_spectra.clear();
    void* const spectrum = d_device_spectra.push(1);
    core::check(gpudsp_welch_flush(welch, spectrum, 1, &n_out));
    download(spectrum, n_out, segments);
}

void band_survey::judge()
{
    for (size_t first = 0; first < d_spectra.size(); first += d_bins)
        judge_spectrum(&d_spectra[first]);
    d_spectra.clear();
}

void band_survey::judge_spectrum(const float* bins)
{
    const float total = std::reduce(bins, bins + d_bins);
    if (!std::isfinite(total)) { // one bad sample must not end every transmission
        d_verdicts.push_back(d_verdicts.empty() ? std::vector<verdict>(d_channels)
                                                : d_verdicts.back());
        return;
    }
    d_spectrum.bins.assign(bins, bins + d_bins);
    d_spectrum.least_noise = static_cast<float>(total * dynamic_range / 8);
    d_spectrum.spike = d_spike.remove_from(d_spectrum.bins,
                                           d_spectrum.segments * d_bins / 2 / d_rate_hz);
    d_verdicts.emplace_back().reserve(d_channels);
    for (channel_judge& each : d_judges)
        each.judge(d_spectrum, d_verdicts.back());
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

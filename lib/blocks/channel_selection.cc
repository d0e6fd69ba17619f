#include "blocks/channel_selection.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

size_t count_outputs(const char* block,
                     const std::vector<int>& channels,
                     const std::vector<double>& freqs_hz)
{
    constexpr size_t most = 1 << 20;
    if (!channels.empty() && !freqs_hz.empty())
        refuse("{}: both channel_map and channel_freqs_hz are given; use one", block);
    const size_t count = channels.size() + freqs_hz.size();
    if (count > most)
        refuse("{}: {} has {} entries; use at most {}",
               block,
               channels.empty() ? "channel_freqs_hz" : "channel_map",
               count,
               most);
    return count;
}

} // namespace

channel_selection::channel_selection(const char* block,
                                     int numchans,
                                     const std::vector<int>& channels,
                                     const std::vector<double>& freqs_hz,
                                     const tuning& band)
    : d_block(block),
      d_numchans(numchans),
      d_takes_short_lists(channels.empty() && freqs_hz.empty()),
      d_channels(d_takes_short_lists ? numchans
                                     : count_outputs(block, channels, freqs_hz)),
      d_is_silent(d_channels.size())
{
    std::iota(d_channels.begin(), d_channels.end(), 0);
    select(channels);
    select(freqs_hz, band);
    const std::string name = std::string(block) + ": channel_freqs_hz";
    for (size_t i = 0; i < freqs_hz.size(); i++)
        band.check_covers(name.c_str(), i, freqs_hz[i]);
    retune(band);
}

void channel_selection::check_length(const char* name, size_t length) const
{
    if (length > d_channels.size() ||
        (length < d_channels.size() && !d_takes_short_lists))
        refuse("{}: {} has {} entries; use {}, as when the block was made",
               d_block,
               name,
               length,
               d_channels.size());
}

void channel_selection::select(const std::vector<int>& channels)
{
    if (channels.empty())
        return;
    check_length("channel_map", channels.size());
    for (size_t i = 0; i < channels.size(); i++)
        if (channels[i] < 0 || channels[i] >= d_numchans)
            refuse("{}: channel_map[{}] is {}; use 0 to {}",
                   d_block,
                   i,
                   channels[i],
                   d_numchans - 1);
    std::copy(channels.begin(), channels.end(), d_channels.begin());
    d_freqs_hz.clear();
    d_is_silent.assign(d_channels.size(), false);
}

void channel_selection::select(const std::vector<double>& freqs_hz, const tuning& band)
{
    if (freqs_hz.empty())
        return;
    if (!band.rate_hz)
        refuse("{}: channel_freqs_hz needs the input's rate; give samp_rate", d_block);
    check_length("channel_freqs_hz", freqs_hz.size());
    for (size_t i = 0; i < freqs_hz.size(); i++)
        if (!std::isfinite(freqs_hz[i]))
            refuse("{}: channel_freqs_hz[{}] is {}; use a finite frequency",
                   d_block,
                   i,
                   freqs_hz[i]);
    d_freqs_hz = freqs_hz;
    std::fill(d_is_silent.begin() + static_cast<long>(freqs_hz.size()),
              d_is_silent.end(),
              false);
    d_origin.restate(band);
}

int channel_selection::nearest(double freq_hz, const tuning& band) const
{
    const auto channel =
        std::lround((freq_hz - band.center_hz) / *band.rate_hz * d_numchans);
    return static_cast<int>((channel + d_numchans) % d_numchans);
}

std::vector<double> channel_selection::retune(const tuning& band)
{
    if (!band.rate_hz)
        return {};
    d_origin.settle(d_freqs_hz, band);
    std::vector<double> outside;
    for (size_t i = 0; i < d_freqs_hz.size(); i++) {
        const double freq_hz = d_origin.hz(band) + d_freqs_hz[i];
        if (band.covers(freq_hz))
            d_channels[i] = nearest(freq_hz, band);
        else if (!d_is_silent[i])
            outside.push_back(freq_hz);
        d_is_silent[i] = !band.covers(freq_hz);
    }
    return outside;
}

bool channel_selection::is_all_in_order() const
{
    return d_channels.size() == static_cast<size_t>(d_numchans) &&
           std::count(d_is_silent.begin(), d_is_silent.end(), true) == 0 &&
           std::adjacent_find(d_channels.begin(),
                              d_channels.end(),
                              std::greater_equal()) == d_channels.end();
}

std::vector<double> channel_selection::centers_hz(const tuning& band) const
{
    std::vector<double> centers;
    for (size_t i = 0; band.rate_hz && i < d_channels.size(); i++) {
        const int steps =
            d_channels[i] - (2 * d_channels[i] >= d_numchans ? d_numchans : 0);
        centers.push_back(d_is_silent[i]
                              ? d_origin.hz(band) + d_freqs_hz[i]
                              : band.center_hz + steps * *band.rate_hz / d_numchans);
    }
    return centers;
}

} // namespace gr::gpudsp

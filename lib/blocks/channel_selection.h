#pragma once

#include "blocks/freq_origin.h"

#include <vector>

namespace gr::gpudsp {

// Which channel each of a channelizer's outputs carries, chosen by index or by frequency.
// A synthesizer's inputs are chosen in the same way.
class channel_selection
{
public:
    // With neither list, every channel in order. `block` starts a message.
    channel_selection(const char* block,
                      int numchans,
                      const std::vector<int>& channels,
                      const std::vector<double>& freqs_hz,
                      const tuning& band);

    // Both throw and change nothing if the list is bad. An empty one changes nothing.
    // Frequencies take effect at the next retune().
    void select(const std::vector<int>& channels);
    void select(const std::vector<double>& freqs_hz, const tuning& band);

    // Follows frequencies to their channels. An output whose frequency is outside the
    // band is silent. Returns the frequencies that have just become so.
    std::vector<double> retune(const tuning& band);
    bool is_silent(size_t output) const { return d_is_silent[output]; }
    const std::vector<bool>& silence() const { return d_is_silent; }

    const std::vector<int>& channels() const { return d_channels; }
    bool is_all_in_order() const;
    bool is_by_frequency() const { return !d_freqs_hz.empty(); }

    // Empty if the rate is not known. A silent output has the frequency that it asks for.
    std::vector<double> centers_hz(const tuning& band) const;

private:
    void check_length(const char* name, size_t length) const;
    int nearest(double freq_hz, const tuning& band) const;

    const char* d_block;
    int d_numchans;
    bool d_takes_short_lists; // as the stock block does, which has a port for every
                              // channel
    std::vector<int> d_channels;
    std::vector<double> d_freqs_hz; // empty when chosen by index
    std::vector<bool> d_is_silent;
    freq_origin d_origin;
};

} // namespace gr::gpudsp

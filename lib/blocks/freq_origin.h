#pragma once

#include "tags/tuning.h"

#include <algorithm>

namespace gr::gpudsp {

// Whether a user's frequencies are absolute, or offsets from the centre. While no centre
// is known the two are the same. When one comes, as by a radio's first tag, they are
// absolute unless they make sense only as offsets.
class freq_origin
{
public:
    // For each new list.
    void restate(const tuning& band)
    {
        if (band.center_hz == 0.0 || d_meaning == meaning::offsets)
            d_meaning = meaning::open;
    }

    // For each new list and each new band, whose rate must be known.
    void settle(const std::vector<double>& freqs_hz, const tuning& band)
    {
        if (d_meaning != meaning::open || band.center_hz == 0.0)
            return;
        const tuning about_0{ band.rate_hz };
        const bool are_offsets =
            std::all_of(freqs_hz.begin(), freqs_hz.end(), [&](double freq_hz) {
                return about_0.covers(freq_hz) && !band.covers(freq_hz);
            });
        d_meaning = are_offsets ? meaning::offsets : meaning::absolute;
    }

    // What to add to them.
    double hz(const tuning& band) const
    {
        return d_meaning == meaning::offsets ? band.center_hz : 0.0;
    }

    std::vector<double> absolute(std::vector<double> freqs_hz, const tuning& band) const
    {
        for (double& freq_hz : freqs_hz)
            freq_hz += hz(band);
        return freqs_hz;
    }

    // The next list may be of either kind, whatever the last one was.
    void reopen() { d_meaning = meaning::open; }

private:
    enum class meaning { absolute, offsets, open };
    meaning d_meaning = meaning::absolute;
};

} // namespace gr::gpudsp

#pragma once

#include "blocks/scanner/noise_floor.h"
#include "blocks/scanner/scanner.h"

namespace gr::gpudsp {

// The band over one interval. Bins are in FFT order, and add up to the band's power.
struct band_spectrum {
    std::vector<float> bins; // without the radio's spike at 0 Hz
    double segments = 0.0;
    float spike = 0.0f;       // the power that was taken off for it
    float least_noise = 0.0f; // in a bin. Less may be the arithmetic's own.
};

// What an interval's spectrum says of one channel. Powers are as the tuner's output has
// them.
struct verdict {
    // Of a signal of the channel's own. A weak one is enough to stay open, but not to
    // open.
    enum strength : uint8_t { none, weak, strong } signal = none;
    float least_power = 0.0f; // of a frame that holds it
    float noise = 0.0f;       // within the channel
    float background = 0.0f;  // all that is not the channel's signal
};

// Reads a group's channels from the band's spectrum.
class channel_judge
{
public:
    channel_judge(const scanner_config& config, const channel_group& group, int bins);

    // The width that a signal of the group may fill.
    static double signal_width_hz(const channel_group& group);

    void restart(const std::vector<double>& offsets_hz);
    // Appends a verdict for each channel.
    void judge(const band_spectrum& spectrum, std::vector<verdict>& verdicts);

private:
    struct span {
        double centre, width; // in bins
    };

    // A radio whose I and Q are unequal shows each signal again, faintly, on the other
    // side of the centre. This is what is known of that image in one channel.
    struct image_watch {
        double most_share; // of the power opposite that an image can have here
        double own_power;  // of a signal that has proved to be no image, while it lasts
    };

    verdict judge_one(const band_spectrum& spectrum, size_t channel);
    bool is_centred_on(const band_spectrum& spectrum, span own, double reach) const;
    bool mirrors(const band_spectrum& spectrum, span own) const;
    bool is_image(const band_spectrum& spectrum, span own, double excess, size_t channel);
    template <class Visit>
    void visit(span where, Visit each) const;
    double sum(const std::vector<float>& bins, span where) const;

    const int d_bins;
    const double d_bin_hz;
    const double d_filter_bins;           // the tuner's noise bandwidth
    const double d_own_shift, d_own_bins; // the part of that which the mode hears
    const int d_short_ruler, d_long_ruler;
    const double d_open_ratio;
    std::vector<double> d_offsets_hz, d_reaches_hz;
    // The short ruler's floor takes in the skirts of strong signals, and sets the
    // squelch. The long one's finds the true noise in a crowded band, for the
    // signal-to-noise ratio.
    noise_floor d_clutter, d_noise;
    // Signals that overlap hide the noise from both. So each channel's is also kept from
    // when it was last idle, as a multiple of the band's lowest, which follows the gain.
    std::vector<double> d_idle_noise;
    double d_lowest_noise = 0.0;
    std::vector<image_watch> d_images;
    std::vector<float> d_earlier_clutter; // of the interval before
};

} // namespace gr::gpudsp

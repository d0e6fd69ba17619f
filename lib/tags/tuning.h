// A stream's rate and centre frequency, and the tags that carry them.
#pragma once

#include <gnuradio/tags.h>
#include <pmt/pmt.h>
#include <spdlog/fmt/fmt.h>

#include <cmath>
#include <optional>
#include <stdexcept>
#include <vector>

namespace gr::gpudsp {

template <class... Values>
[[noreturn]] void refuse(const char* format, const Values&... values)
{
    throw std::invalid_argument(fmt::vformat(format, fmt::make_format_args(values...)));
}

inline double check_samp_rate(double samp_rate)
{
    if (!std::isfinite(samp_rate) || samp_rate <= 0.0)
        refuse("samp_rate is {}; use a positive rate in Hz", samp_rate);
    return samp_rate;
}

inline double check_center_freq(double center_freq)
{
    if (!std::isfinite(center_freq))
        refuse("center_freq is {}; use a finite frequency in Hz", center_freq);
    return center_freq;
}

// Empty, or the two ends of a band.
inline const std::vector<double>& check_band(const std::vector<double>& band_hz)
{
    if (!band_hz.empty() && !(band_hz.size() == 2 && band_hz[0] <= band_hz[1]))
        refuse("band_hz has {} values, from {}; give its low end and then its high end, "
               "in Hz",
               band_hz.size(),
               band_hz[0]);
    return band_hz;
}

inline bool is_same_rate(double a_hz, double b_hz)
{
    return std::abs(a_hz - b_hz) < 1e-6 * a_hz;
}

// Synthesizers round one request differently, but by less than this.
inline bool is_same_center(double a_hz, double b_hz)
{
    return std::abs(a_hz - b_hz) < 100;
}

struct tuning {
    std::optional<double> rate_hz;
    double center_hz = 0.0;

    double rate_for(const char* user) const
    {
        if (!rate_hz)
            refuse("{} needs the sample rate; give samp_rate, or send an rx_rate tag",
                   user);
        return *rate_hz;
    }

    // A checked band in cycles a sample. Empty is all of it.
    std::pair<double, double> cycles(const std::vector<double>& band_hz) const
    {
        if (band_hz.empty())
            return { -1.0, 1.0 };
        const double rate = rate_for("band_hz");
        return { (band_hz[0] - center_hz) / rate, (band_hz[1] - center_hz) / rate };
    }

    // These two need the rate.
    bool covers(double freq_hz) const
    {
        return std::abs(freq_hz - center_hz) <= *rate_hz / 2;
    }

    void check_covers(const char* name, size_t index, double freq_hz) const
    {
        if (!covers(freq_hz))
            refuse("{}[{}] is {:.12g}, outside the band; use {:.12g} to {:.12g} Hz",
                   name,
                   index,
                   freq_hz,
                   center_hz - *rate_hz / 2,
                   center_hz + *rate_hz / 2);
    }
};

namespace keys {
inline const pmt::pmt_t rx_rate = pmt::mp("rx_rate");
inline const pmt::pmt_t rx_freq = pmt::mp("rx_freq");
inline const pmt::pmt_t rx_time = pmt::mp("rx_time");
inline const pmt::pmt_t channel_freqs_hz = pmt::mp("channel_freqs_hz");
inline const pmt::pmt_t averages = pmt::mp("averages");
inline const pmt::pmt_t flagged = pmt::mp("flagged");
// True from this item on, until a tag of False: every item in between may be wrong.
inline const pmt::pmt_t spoiled = pmt::mp("spoiled");
inline const pmt::pmt_t bin_width_hz = pmt::mp("bin_width_hz");
inline const pmt::pmt_t integration_s = pmt::mp("integration_s");
inline const pmt::pmt_t tracked = pmt::mp("tracked");
} // namespace keys

inline tag_t make_tag(const pmt::pmt_t& key, const pmt::pmt_t& value, uint64_t offset = 0)
{
    tag_t made;
    made.offset = offset;
    made.key = key;
    made.value = value;
    return made;
}

// Whether it is an rx_rate or an rx_freq tag, with a value that can be one.
bool is_retune(const tag_t& tag);

// UHD's form: a tuple of whole seconds and a fraction.
bool is_time(const pmt::pmt_t& value);

// Whether a time is a date. A radio's own clock starts near 0.
bool is_utc(const pmt::pmt_t& time);

double seconds_between(const pmt::pmt_t& from, const pmt::pmt_t& to);

// Any other value is left alone.
pmt::pmt_t later(const pmt::pmt_t& time, double by_s);

} // namespace gr::gpudsp

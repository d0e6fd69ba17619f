// A stream's rate and centre frequency, and the tags that carry them.
#pragma once

#include <gnuradio/tags.h>
#include <pmt/pmt.h>
#include <spdlog/fmt/fmt.h>

#include <cmath>
#include <optional>
#include <stdexcept>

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

struct tuning {
    std::optional<double> rate_hz;
    double center_hz = 0.0;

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
} // namespace keys

// Whether it is an rx_rate or an rx_freq tag, with a value that can be one.
bool is_retune(const tag_t& tag);

// UHD's form: a tuple of whole seconds and a fraction.
bool is_time(const pmt::pmt_t& value);

// Any other value is left alone.
pmt::pmt_t later(const pmt::pmt_t& time, double by_s);

} // namespace gr::gpudsp

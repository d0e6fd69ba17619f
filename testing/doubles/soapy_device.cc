// A SoapySDR receiver with no hardware behind it. radio.py builds it.
//
// It delivers samples at the pace of the wall clock, and fills each request before it
// returns, as some drivers do. A reader that falls behind catches up and loses nothing.
// Open it as "driver=gpudsp_test,key=value,...". Each opening is a radio of its own.
//
//   channels          how many it has (1)
//   tones             radio frequencies in Hz, as in "100.1e6;99.8e6". A retune moves
//                     them, and those outside the band are silent.
//   amplitude         of each tone, where full scale is 1 (0.25)
//   noise             RMS of Gaussian noise (0). It depends only on the sample's number,
//                     so it is the same in every channel of every radio.
//   offset            samples by which the whole radio lags (0)
//   delay             samples by which each further channel lags the one before (0)
//   overflow_at       seconds of stream after which it reports an overflow, once
//   overflow_samples  how many are then lost (1000). The hardware time counts them.
//   vanish_at         seconds of stream after which every read fails
//   vanish            "silent": those reads only time out
//   hold_at           it delivers only so many samples, and then reads time out
//   time              0: it has no hardware time, which otherwise starts at 0
//   clock_pace        its hardware time over the true time (1). SoapyRTLSDR 0.3.3 has 2.
//   full_scale        of CS16 (32768). A bladeRF's is 2048.
//   direct_samp       as on an RTL-SDR: it then lists this setting, and tunes outside the
//                     band that it lists
//   unlocked_above    a tuning in Hz, above which it prints what librtlsdr does when the
//                     tuner fails to lock
//   formats           those that it can stream ("CF32;CS16;CS8")
//   max_rate          the highest sample rate in Hz (20e6). It starts at 1e6 or this.
//   min_freq          the lowest tuning in Hz (1e6). It starts at 100e6.
//   max_freq          the highest (6e9)
//   log               a file to which it appends lines: "rate HZ", "format NAME",
//                     "frequency CHANNEL HZ", "gain CHANNEL DB", "agc CHANNEL 0|1",
//                     and "largest_request SAMPLES" whenever that grows
//   absent            1: it is not found
//
// Gain changes no sample. A read stops short where an overflow, a vanishing or a hold
// begins. The setting "hold_at" can be written while it runs, and these can be read:
// "delivered" and "largest_request" in samples, "failed_reads" since it vanished, and
// "started_s", the monotonic clock's time at the first sample.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Formats.h>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <complex>
#include <condition_variable>
#include <fstream>
#include <iostream>
#include <limits>
#include <mutex>
#include <sstream>
#include <stdexcept>

namespace {

using SoapySDR::Kwargs;
using sample = std::complex<float>;
using steady = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double turn = 2 * M_PI;

std::string text(const Kwargs& args, const std::string& key, const std::string& otherwise)
{
    const auto found = args.find(key);
    return found == args.end() ? otherwise : found->second;
}

double number(const Kwargs& args, const std::string& key, double otherwise)
{
    return args.count(key) ? std::stod(args.at(key)) : otherwise;
}

std::vector<std::string> split(const std::string& list)
{
    std::vector<std::string> parts;
    std::istringstream stream(list);
    for (std::string part; std::getline(stream, part, ';');)
        parts.push_back(part);
    return parts;
}

// Complex Gaussian noise of unit power: a hash of n picks a radius and an angle.
class noise_table
{
public:
    noise_table()
    {
        for (size_t i = 0; i < size; i++) {
            const double share = (i + 0.5) / size;
            d_radii[i] = static_cast<float>(std::sqrt(-std::log(share)));
            d_angles[i] = sample(std::polar(1.0, turn * share));
        }
    }

    sample at(int64_t n) const
    {
        auto bits = static_cast<uint64_t>(n);
        for (int round = 0; round < 3; round++) {
            bits = (bits + 1) * 0x9e3779b97f4a7c15;
            bits ^= bits >> 32;
        }
        return d_radii[bits % size] * d_angles[bits / size % size];
    }

private:
    static constexpr size_t size = 4096;
    std::array<float, size> d_radii;
    std::array<sample, size> d_angles;
};

template <typename Integer>
void quantize(const std::vector<sample>& samples, float scale, void* out)
{
    auto* next = static_cast<Integer*>(out);
    for (const sample x : samples)
        for (const float part : { x.real(), x.imag() }) {
            const float level = std::clamp(part * scale, -scale, scale - 1);
            *next++ = static_cast<Integer>(level + std::copysign(0.5f, level));
        }
}

class test_radio : public SoapySDR::Device
{
public:
    explicit test_radio(const Kwargs& args)
        : d_amplitude(number(args, "amplitude", 0.25)),
          d_noise_rms(static_cast<float>(number(args, "noise", 0))),
          d_offset(std::llround(number(args, "offset", 0))),
          d_delay(std::llround(number(args, "delay", 0))),
          d_overflow_at_s(number(args, "overflow_at", never)),
          d_overflow_samples(std::llround(number(args, "overflow_samples", 1000))),
          d_vanish_at_s(number(args, "vanish_at", never)),
          d_vanishes_silently(text(args, "vanish", "") == "silent"),
          d_has_time(number(args, "time", 1) != 0),
          d_clock_pace(number(args, "clock_pace", 1)),
          d_full_scale(static_cast<float>(number(args, "full_scale", 32768))),
          d_is_rtl_sdr(args.count("direct_samp") > 0),
          d_unlocked_above_hz(number(args, "unlocked_above", never)),
          d_formats(split(text(args, "formats", "CF32;CS16;CS8"))),
          d_max_rate(number(args, "max_rate", 20e6)),
          d_band(number(args, "min_freq", 1e6), number(args, "max_freq", 6e9)),
          d_log(text(args, "log", "")),
          d_tuners(std::lround(number(args, "channels", 1))),
          d_rate(std::min(1e6, d_max_rate)),
          d_hold_at(number(args, "hold_at", never))
    {
        for (const std::string& tone : split(text(args, "tones", "")))
            d_tones_hz.push_back(std::stod(tone));
    }

    std::string getDriverKey() const override { return "gpudsp_test"; }
    std::string getHardwareKey() const override { return "gpudsp_test"; }
    bool hasHardwareTime(const std::string&) const override { return d_has_time; }
    size_t getNumChannels(int direction) const override
    {
        return direction == SOAPY_SDR_RX ? d_tuners.size() : 0;
    }

    SoapySDR::RangeList getSampleRateRange(int, size_t) const override
    {
        return { SoapySDR::Range(1e3, d_max_rate) };
    }
    double getSampleRate(int, size_t) const override
    {
        const std::lock_guard lock(d_mutex);
        return d_rate;
    }
    void setSampleRate(int, size_t, double rate_hz) override
    {
        require_within(getSampleRateRange(0, 0)[0], rate_hz, "sample rate");
        const std::lock_guard lock(d_mutex);
        d_rate_since_s = time_s(d_next);
        d_rate_since = d_next;
        d_rate = rate_hz;
        record("rate", rate_hz);
    }

    std::vector<std::string> listFrequencies(int, size_t) const override
    {
        return { "RF" };
    }
    SoapySDR::RangeList getFrequencyRange(int, size_t, const std::string&) const override
    {
        return { d_band };
    }
    double getFrequency(int, size_t channel, const std::string&) const override
    {
        const std::lock_guard lock(d_mutex);
        return d_tuners.at(channel).freq_hz;
    }
    void setFrequency(
        int, size_t channel, const std::string&, double freq_hz, const Kwargs&) override
    {
        if (!d_is_rtl_sdr)
            require_within(d_band, freq_hz, "frequency");
        if (freq_hz > d_unlocked_above_hz)
            std::cerr << "[R82XX] PLL not locked!\n";
        const std::lock_guard lock(d_mutex);
        d_tuners.at(channel).freq_hz = freq_hz;
        record("frequency", channel, freq_hz);
    }

    std::vector<std::string> listGains(int, size_t) const override { return { "TUNER" }; }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override
    {
        return { 0, 50 };
    }
    double getGain(int, size_t channel, const std::string&) const override
    {
        const std::lock_guard lock(d_mutex);
        return d_tuners.at(channel).gain_db;
    }
    void setGain(int, size_t channel, const std::string&, double gain_db) override
    {
        const std::lock_guard lock(d_mutex);
        d_tuners.at(channel).gain_db = gain_db;
        record("gain", channel, gain_db);
    }
    bool hasGainMode(int, size_t) const override { return true; }
    void setGainMode(int, size_t channel, bool automatic) override
    {
        record("agc", channel, automatic);
    }

    // GNU Radio's read_setting, in Python, gives the value that is listed here.
    SoapySDR::ArgInfoList getSettingInfo() const override
    {
        const std::lock_guard lock(d_mutex);
        const std::pair<const char*, double> values[] = {
            { "hold_at", std::min(d_hold_at, 1e18) },
            { "delivered", d_delivered },
            { "largest_request", d_largest_request },
            { "failed_reads", d_failed_reads },
            { "started_s", seconds(d_started.time_since_epoch()).count() },
        };
        SoapySDR::ArgInfoList settings;
        for (const auto& [key, value] : values) {
            SoapySDR::ArgInfo& setting = settings.emplace_back();
            setting.key = key;
            setting.value = std::to_string(value);
            setting.type = SoapySDR::ArgInfo::FLOAT;
        }
        if (d_is_rtl_sdr) {
            SoapySDR::ArgInfo& setting = settings.emplace_back();
            setting.key = "direct_samp";
            setting.value = "0";
            setting.type = SoapySDR::ArgInfo::STRING;
        }
        return settings;
    }
    void writeSetting(const std::string& key, const std::string& value) override
    {
        if (key == "direct_samp")
            return;
        if (key != "hold_at")
            throw std::invalid_argument("gpudsp_test: " + key + " is read-only");
        const std::lock_guard lock(d_mutex);
        d_hold_at = std::stod(value);
        d_hold_moved.notify_all();
    }

    std::vector<std::string> getStreamFormats(int, size_t) const override
    {
        return d_formats;
    }
    size_t getStreamMTU(SoapySDR::Stream*) const override { return 16384; }
    SoapySDR::Stream* setupStream(int,
                                  const std::string& format,
                                  const std::vector<size_t>& channels,
                                  const Kwargs&) override
    {
        if (std::count(d_formats.begin(), d_formats.end(), format) == 0)
            throw std::runtime_error("gpudsp_test: cannot stream " + format);
        const std::lock_guard lock(d_mutex);
        d_format = format;
        d_streamed = channels.empty() ? std::vector<size_t>{ 0 } : channels;
        record("format", format);
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }
    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        const std::lock_guard lock(d_mutex);
        d_started = steady::now() - ticks(time_s(d_next));
        return 0;
    }
    int deactivateStream(SoapySDR::Stream*, int, long long) override { return 0; }

    int readStream(SoapySDR::Stream*,
                   void* const* buffers,
                   size_t wanted,
                   int& flags,
                   long long& time_ns,
                   long timeout_us) override
    {
        std::unique_lock lock(d_mutex);
        flags = 0;
        if (wanted > d_largest_request)
            record("largest_request", d_largest_request = wanted);
        if (const int failure = wait_until_readable(lock, timeout_us))
            return failure;

        // The samples are made after the wait: GNU Radio tags a retune during a read at
        // that read's first sample.
        while (steady::now() < due(readable(wanted)))
            d_hold_moved.wait_until(lock, due(readable(wanted)));
        const int64_t n = readable(wanted);
        for (size_t i = 0; i < d_streamed.size(); i++)
            fill(d_streamed[i], n, buffers[i]);
        if (d_has_time) {
            flags = SOAPY_SDR_HAS_TIME;
            time_ns = std::llround(1e9 * d_clock_pace * time_s(d_next));
        }
        d_next += n;
        d_delivered += n;
        return static_cast<int>(n);
    }

private:
    struct tuner {
        double freq_hz = 100e6, gain_db = 0;
    };

    static void require_within(const SoapySDR::Range& range, double hz, const char* what)
    {
        if (!(hz >= range.minimum() && hz <= range.maximum()))
            throw std::runtime_error("gpudsp_test: the " + std::string(what) + " " +
                                     std::to_string(hz) + " is out of range");
    }

    template <typename... Values>
    void record(const char* what, Values... values) const
    {
        if (d_log.empty())
            return;
        std::ofstream file(d_log, std::ios::app);
        file.precision(15);
        file << what;
        ((file << ' ' << values), ...);
        file << '\n';
    }

    static steady::duration ticks(double s)
    {
        return std::chrono::duration_cast<steady::duration>(seconds(s));
    }
    double time_s(int64_t n) const
    {
        return d_rate_since_s + (n - d_rate_since) / d_rate;
    }
    steady::time_point due(int64_t n) const
    {
        return d_started + ticks(time_s(d_next + n));
    }
    double samples_until(double s) const
    {
        return std::round((s - time_s(d_next)) * d_rate);
    }

    int64_t readable(size_t wanted) const
    {
        const double most = std::min({ static_cast<double>(wanted),
                                       d_hold_at - d_delivered,
                                       samples_until(d_overflow_at_s),
                                       samples_until(d_vanish_at_s) });
        return static_cast<int64_t>(std::max(most, 0.0));
    }

    // Gives 0, or the error for the read to return.
    int wait_until_readable(std::unique_lock<std::mutex>& lock, long timeout_us)
    {
        if (samples_until(d_vanish_at_s) <= 0) {
            d_hold_moved.wait_for(lock, std::chrono::milliseconds(20));
            d_failed_reads++;
            return d_vanishes_silently ? SOAPY_SDR_TIMEOUT : SOAPY_SDR_STREAM_ERROR;
        }
        // Shorter than GNU Radio's half second, which stopping a flowgraph would wait
        // out.
        const std::chrono::microseconds patience(std::min(timeout_us, 20000L));
        if (!d_hold_moved.wait_for(
                lock, patience, [&] { return d_delivered < d_hold_at; }))
            return SOAPY_SDR_TIMEOUT;
        if (samples_until(d_overflow_at_s) > 0)
            return 0;
        d_overflow_at_s = never;
        d_next += d_overflow_samples;
        return SOAPY_SDR_OVERFLOW;
    }

    void fill(size_t channel, int64_t n, void* out)
    {
        static const noise_table noise;
        const int64_t first = d_next - d_offset - static_cast<int64_t>(channel) * d_delay;
        d_samples.assign(n, 0);
        if (d_noise_rms > 0)
            for (int64_t i = 0; i < n; i++)
                d_samples[i] = d_noise_rms * noise.at(first + i);
        for (const double tone_hz : d_tones_hz) {
            const double hz = tone_hz - d_tuners.at(channel).freq_hz;
            if (std::abs(hz) >= d_rate / 2)
                continue;
            auto phasor = std::polar(d_amplitude, turn * hz * time_s(first));
            const auto step = std::polar(1.0, turn * hz / d_rate);
            for (sample& x : d_samples) {
                x += sample(phasor);
                phasor *= step;
            }
        }
        if (d_format == SOAPY_SDR_CS16)
            quantize<int16_t>(d_samples, d_full_scale, out);
        else if (d_format == SOAPY_SDR_CS8)
            quantize<int8_t>(d_samples, 128, out);
        else
            std::copy(d_samples.begin(), d_samples.end(), static_cast<sample*>(out));
    }

    std::vector<double> d_tones_hz;
    const double d_amplitude;
    const float d_noise_rms;
    const int64_t d_offset, d_delay;
    double d_overflow_at_s;
    const int64_t d_overflow_samples;
    const double d_vanish_at_s;
    const bool d_vanishes_silently, d_has_time;
    const double d_clock_pace;
    const float d_full_scale;
    const bool d_is_rtl_sdr;
    const double d_unlocked_above_hz;
    const std::vector<std::string> d_formats;
    const double d_max_rate;
    const SoapySDR::Range d_band;
    const std::string d_log;

    mutable std::mutex d_mutex;
    std::condition_variable d_hold_moved;
    std::vector<tuner> d_tuners;
    double d_rate, d_hold_at;
    std::string d_format;
    std::vector<size_t> d_streamed;
    std::vector<sample> d_samples;
    steady::time_point d_started;
    int64_t d_next = 0; // the next sample's number, which counts the lost ones
    int64_t d_delivered = 0, d_failed_reads = 0;
    size_t d_largest_request = 0;
    // The number and the time of the present rate's first sample.
    int64_t d_rate_since = 0;
    double d_rate_since_s = 0;
};

// SoapySDR hands out the open device again when it finds one with the same description.
SoapySDR::KwargsList find_radios(const Kwargs& args)
{
    static std::atomic<int> found = 0;
    if (number(args, "absent", 0) != 0)
        return {};
    return { { { "label", "gpudsp test radio " + std::to_string(found++) } } };
}

SoapySDR::Device* open_radio(const Kwargs& args)
{
    if (number(args, "absent", 0) != 0)
        throw std::runtime_error("gpudsp_test: no radio found");
    return new test_radio(args);
}

const SoapySDR::Registry
    registration("gpudsp_test", find_radios, open_radio, SOAPY_SDR_ABI_VERSION);

} // namespace

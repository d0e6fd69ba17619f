#include "blocks/demodulation.h"
#include "blocks/squelch_tags.h"
#include "runtime/stream_block.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/gpudsp/demodulator.h>

#include <cmath>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr int max_vlen = 1 << 20;
constexpr int spare_history = 1 << 16; // samples of all streams, for set_mode

// The core would take 0 for its default.
double positive(const char* name, const std::optional<double>& value)
{
    if (value && !(*value > 0.0))
        refuse("demodulator: {} is {}; use a positive number", name, *value);
    return value.value_or(0.0);
}

// Where 0 is a value too, the core takes -1 for it.
double zero_or_more(const char* name, const std::optional<double>& value)
{
    if (value && !(*value >= 0.0))
        refuse("demodulator: {} is {}; use a number from 0 up", name, *value);
    return value == 0.0 ? -1.0 : value.value_or(0.0);
}

gpudsp_demodulator_config core_config(const demodulator_config& config)
{
    if (config.vlen < 1 || config.vlen > max_vlen)
        refuse("demodulator: vlen is {}; use 1 to {}", config.vlen, max_vlen);
    if (!config.samp_rate)
        refuse("demodulator: samp_rate is not set; give the input's rate in {}", "Hz");
    gpudsp_demodulator_config core = GPUDSP_DEMODULATOR_CONFIG_INIT;
    core.mode = mode_named(config.mode);
    core::set_types(core, config);
    core.samp_rate = *config.samp_rate;
    core.audio_rate_hz = config.audio_rate_hz
                             ? positive("audio_rate_hz", config.audio_rate_hz)
                             : core.samp_rate;
    core.deviation_hz = positive("deviation_hz", config.deviation_hz);
    core.deemphasis_s = zero_or_more("deemphasis_s", config.deemphasis_s);
    core.squelch_hysteresis_db =
        zero_or_more("squelch_hysteresis_db", config.squelch_hysteresis_db);
    core.squelch_hang_s = zero_or_more("squelch_hang_s", config.squelch_hang_s);
    core.audio_bandwidth_hz = positive("audio_bandwidth_hz", config.audio_bandwidth_hz);
    core.no_agc = !config.agc;
    core.stereo = config.stereo;
    core.batch = config.vlen;
    core.layout = GPUDSP_INTERLEAVED;
    return core;
}

core::stream make_stream(const core::queue& queue,
                         const gpudsp_demodulator_config& config)
{
    const int history = spare_history / static_cast<int>(config.batch);
    core::stream made(queue, gpudsp_internal_demodulator_operation, &config, history);
    gpudsp_internal_demodulator_split_channels(made.as<gpudsp_demodulator>());
    return made;
}

// The last convergent of its continued fraction that fits. That is exact for any two
// whole rates, and else as close as a double, or within a sample in 2^31.
rate_ratio fraction_near(long double ratio)
{
    uint64_t up = 1, down = 0, earlier_up = 0, earlier_down = 1;
    for (long double rest = ratio; rest < INT32_MAX;) {
        const auto whole = static_cast<uint64_t>(rest);
        if (std::max(whole * up + earlier_up, whole * down + earlier_down) > INT32_MAX)
            break;
        earlier_up = std::exchange(up, whole * up + earlier_up);
        earlier_down = std::exchange(down, whole * down + earlier_down);
        if (std::abs(ratio * down - up) <= 1e-17L * up)
            break;
        rest = 1 / (rest - whole);
    }
    return { static_cast<uint32_t>(up), static_cast<uint32_t>(down) };
}

class demodulator_impl : public demodulator, public stream_block
{
public:
    demodulator_impl(const demodulator_config& config,
                     const gpudsp_demodulator_config& core,
                     const core::stream& stream)
        : gr::block("gpudsp_demodulator", inputs_of(stream), outputs_of(stream)),
          stream_block(config,
                       stream,
                       fraction_near(static_cast<long double>(core.audio_rate_hz) /
                                     core.samp_rate)),
          d_config(core),
          d_states_audio_rate(config.audio_rate_hz.has_value()),
          d_mode(core.mode),
          d_rate_hz(core.samp_rate),
          d_input({ config.samp_rate, 0.0 }, nullptr),
          d_squelch_tags(queue())
    {
        demodulator_impl::follow_stream();
        demodulator_impl::set_squelch_db(config.squelch_db);
        on_command("samp_rate", &demodulator::set_samp_rate);
        on_command("center_freq", &demodulator::set_center_freq);
        on_command("mode", &demodulator::set_mode);
        on_command("squelch_db", &demodulator::set_squelch_db);
    }

    void set_mode(const std::string& name) override
    {
        const gpudsp_demodulation mode = mode_named(name);
        std::unique_lock lock(d_mutex);
        const double rate_hz = d_rate_hz;
        lock.unlock();
        core::stream next = stream_for(mode, rate_hz);
        lock.lock();
        go_on_with(next, mode, rate_hz);
    }

    void set_squelch_db(const std::vector<double>& squelch_db) override
    {
        const std::lock_guard lock(d_mutex);
        const double none = -std::numeric_limits<double>::infinity();
        core::check(gpudsp_demodulator_set_squelch_db(
            object(),
            squelch_db.empty() ? &none : squelch_db.data(),
            std::max<size_t>(squelch_db.size(), 1)));
        d_squelch_tags.set_has_squelch(!squelch_db.empty());
        reserve_records();
    }

    void set_samp_rate(double samp_rate) override
    {
        std::unique_lock lock(d_mutex);
        const gpudsp_demodulation mode = d_mode;
        lock.unlock();
        core::stream next = stream_for(mode, check_samp_rate(samp_rate));
        lock.lock();
        go_on_with(next, mode, samp_rate);
        d_input.state_rate(samp_rate);
        d_tag_mapper.set_samp_rate(samp_rate);
    }

    void set_center_freq(double center_freq) override { state_center(center_freq); }
    std::string plan() const override { return stream_plan(); }

private:
    gpudsp_demodulator* object() const { return d_stream.as<gpudsp_demodulator>(); }

    core::stream stream_for(gpudsp_demodulation mode, double rate_hz) const
    {
        gpudsp_demodulator_config config = d_config;
        config.mode = mode;
        config.samp_rate = rate_hz;
        if (rate_hz != d_config.samp_rate)
            config.audio_rate_hz = rate_hz * ratio().interpolation / ratio().decimation;
        if (mode >= GPUDSP_MODE_AM) // these wait for the next FM mode
            config.deviation_hz = config.deemphasis_s = 0.0;
        return make_stream(queue(), config);
    }

    // It needs d_mutex to be held, and leaves the old stream in `next`.
    void go_on_with(core::stream& next, gpudsp_demodulation mode, double rate_hz)
    {
        swap_stream(next);
        d_mode = mode;
        d_rate_hz = rate_hz;
        reserve_records();
    }

    // For a call that fills the output's ring, or a flush of what the filters hold back.
    void reserve_records()
    {
        if (!running_as())
            return;
        const size_t owed = gpudsp_internal_demodulator_total_count(
                                object(), gpudsp_internal_demodulator_reach(object())) +
                            3 * gpudsp_internal_demodulator_frame_size(object());
        d_squelch_tags.reserve(d_stream,
                               std::max<size_t>(detail()->output(0)->bufsize(), owed));
    }

    void follow_stream() override
    {
        const double reach = gpudsp_internal_demodulator_reach(object());
        set_filter_smear({ reach, reach });
    }

    void begin(bool resumed) override
    {
        stream_block::begin(resumed);
        if (!resumed)
            d_squelch_tags.restart();
        reserve_records();
        if (resumed)
            return;
        d_input.restart(before(0).rate_is_misstated);
        d_must_check_rate = d_states_audio_rate && before(0).rate_is_misstated;
    }

    // The ratio of the rates is fixed. So where samp_rate is only the flowgraph's, left
    // in by mistake, going by the tags would give another audio rate than was asked for.
    void check_first_rate(double rate_hz)
    {
        if (std::exchange(d_must_check_rate, false) &&
            !is_same_rate(rate_hz, d_config.samp_rate))
            refuse("demodulator: samp_rate is {:.12g}, but the blocks before it give "
                   "{:.12g}; use that, for an audio_rate_hz of {:.12g}",
                   d_config.samp_rate,
                   rate_hz,
                   d_config.audio_rate_hz);
    }

    // The filters depend on the rate, so a call ends where a tag changes it.
    int steer(int n, int available) override
    {
        const uint64_t first = nitems_read(0);
        for (const tag_t& tag : input_tags(0, first, first + n)) {
            if (tag.key != keys::rx_rate)
                continue;
            if (tag.offset > first && d_input.is_retuned_by(tag)) {
                n = static_cast<int>(tag.offset - first);
                break;
            }
            d_input.follow(tag);
        }
        if (const auto tagged_hz = d_input.now().rate_hz)
            check_first_rate(*tagged_hz);
        if (const double rate_hz = d_input.now().rate_hz.value_or(d_rate_hz);
            rate_hz != d_rate_hz) {
            core::stream next = stream_for(d_mode, rate_hz);
            go_on_with(next, d_mode, rate_hz);
        }
        d_squelch_tags.expect(d_stream, gpudsp_demodulator_output_count(object(), n));
        return n;
    }

    progress process(int available, int room) override
    {
        return with_squelch_tags(stream_block::process(available, room));
    }

    // While outputs wait for room the stream is not flushed, and afterwards it owes none.
    progress finish(int room) override
    {
        if (!has_spill())
            d_squelch_tags.expect(d_stream, gpudsp_demodulator_flush_count(object()));
        return with_squelch_tags(stream_block::finish(room));
    }

    progress with_squelch_tags(progress made)
    {
        for (tag_t tag : d_squelch_tags.advance(d_stream, made.n_out)) {
            tag.offset += nitems_written(0);
            for (int port = 0; port < n_outputs(); port++)
                send_tag(port, tag);
        }
        return made;
    }

    const gpudsp_demodulator_config d_config; // as it was made
    const bool d_states_audio_rate;
    bool d_must_check_rate = false;
    gpudsp_demodulation d_mode;
    double d_rate_hz;
    stream_tuning d_input; // at the next input, where the tags' own is at the next output
    squelch_tags d_squelch_tags;
};

} // namespace

demodulator::sptr demodulator::make(const demodulator_config& config)
{
    const gpudsp_demodulator_config core = core_config(config);
    return gnuradio::make_block_sptr<demodulator_impl>(
        config, core, make_stream(block_runner::queue_for(config), core));
}

} // namespace gr::gpudsp

#include "runtime/stream_block.h"
#include "tags/retimed_tags.h"

#include <gnuradio/gpudsp/arb_resampler.h>

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr int max_vlen = 1 << 20, max_flt_size = 1 << 16;

core::stream make_stream(const core::queue& queue, const arb_resampler_config& config)
{
    if (config.vlen < 1 || config.vlen > max_vlen)
        refuse("arb_resampler: vlen is {}; use 1 to {}", config.vlen, max_vlen);
    if (config.flt_size < 1)
        refuse(
            "arb_resampler: flt_size is {}; use 1 to {}", config.flt_size, max_flt_size);
    if (config.atten == 0.0)
        refuse("arb_resampler: atten is 0; use more than 0, and at most 130 dB");
    gpudsp_arb_resampler_config core = GPUDSP_ARB_RESAMPLER_CONFIG_INIT;
    core.rate = config.rate;
    core.flt_size = config.flt_size;
    core::set_types(core, config);
    const core::reals taps(core::taps_of<double>("arb_resampler", config),
                           core::in_double(core));
    taps.lend_as_taps(core);
    core.atten = config.atten;
    core.batch = config.vlen;
    core.layout = GPUDSP_INTERLEAVED;
    return { queue, gpudsp_internal_arb_resampler_operation, &core };
}

// For the scheduler and the block's neighbours, which need no exact value.
rate_ratio ratio_near(double rate)
{
    constexpr uint32_t many = 3'603'600'000; // with factors that keep usual rates exact
    const auto part = [](double share) {
        return static_cast<uint32_t>(std::llround(many * share));
    };
    return rate < 1.0 ? rate_ratio{ part(rate), many }
                      : rate_ratio{ many, part(1 / rate) };
}

// One input can bring far more outputs than a ring holds, and so can a higher rate. So
// each call asks the core for no more than fit, and the rest stay owed.
class arb_resampler_impl : public arb_resampler, public stream_block
{
public:
    arb_resampler_impl(const arb_resampler_config& config, const core::stream& stream)
        : gr::block("gpudsp_arb_resampler", inputs_of(stream), outputs_of(stream)),
          stream_block(config, stream, ratio_near(config.rate)),
          d_config(config),
          d_tags(stream_tuning({ config.samp_rate, config.center_freq }, logger()))
    {
        arb_resampler_impl::follow_stream();
        on_command("samp_rate", &arb_resampler::set_samp_rate);
        on_command("center_freq", &arb_resampler::set_center_freq);
        on_command("taps", &arb_resampler::set_taps_f64);
        on_command("rate", &arb_resampler::set_rate);
    }

    void set_rate(double rate) override
    {
        const std::lock_guard lock(d_mutex);
        core::check(gpudsp_arb_resampler_set_rate(filter(), rate));
        d_config.rate = rate;
        follow_stream();
    }
    double rate() const override { return settings().rate; }
    void set_taps(const std::vector<float>& taps) override
    {
        set_taps_f64(core::converted<double>(taps));
    }
    void set_taps_f64(const std::vector<double>& taps) override;
    std::vector<float> taps() const override
    {
        return core::converted<float>(taps_f64());
    }
    std::vector<double> taps_f64() const override;
    double delay_samples() const override { return stream_delay_samples(); }
    std::string plan() const override { return stream_plan(); }

    void set_samp_rate(double samp_rate) override
    {
        const std::lock_guard lock(d_mutex);
        d_tags.set_samp_rate(check_samp_rate(samp_rate));
    }
    void set_center_freq(double center_freq) override
    {
        const std::lock_guard lock(d_mutex);
        d_tags.set_center_freq(check_center_freq(center_freq));
    }

private:
    gpudsp_arb_resampler* filter() const { return d_stream.as<gpudsp_arb_resampler>(); }
    size_t outputs_of_next(int n_in) const
    {
        return gpudsp_arb_resampler_output_count(filter(), n_in);
    }
    arb_resampler_config settings() const
    {
        const std::lock_guard lock(d_mutex);
        return d_config;
    }

    void follow_stream() override;
    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int room) override;
    int input_to_fill(int available, int room) const;
    void advance(int n_in, int n_out, bool ends);

    arb_resampler_config d_config; // with what the setters have set
    retimed_tags d_tags;
    bool d_has_ended = false, d_has_warned = false;
};

// The old stream ends up in `next`, so it is freed only after the lock is.
void arb_resampler_impl::set_taps_f64(const std::vector<double>& taps)
{
    arb_resampler_config config = settings();
    config.taps.clear();
    config.taps_f64 = taps;
    core::stream next = make_stream(queue(), config);
    const std::lock_guard lock(d_mutex);
    auto* const made = next.as<gpudsp_arb_resampler>();
    core::check(gpudsp_arb_resampler_set_rate(made, d_config.rate));
    core::check(gpudsp_arb_resampler_take_over(made, filter()));
    std::swap(d_stream, next);
    count_clipping_of_stream();
    d_config.taps.swap(config.taps);
    d_config.taps_f64.swap(config.taps_f64);
    follow_stream();
}

std::vector<double> arb_resampler_impl::taps_f64() const
{
    const arb_resampler_config config = settings();
    const auto taps = core::taps_of<double>("arb_resampler", config);
    return core::works_in_double(config)
               ? taps
               : core::converted<double>(core::converted<float>(taps));
}

void arb_resampler_impl::follow_stream()
{
    const double reach = gpudsp_internal_arb_resampler_reach_samples(filter());
    const double delay = d_stream.format().delay_samples;
    set_filter_smear({ reach - delay, reach + delay });
    set_ratio(ratio_near(d_config.rate));
}

// The stream goes on through unlock(), or the outputs that it owes would be lost.
void arb_resampler_impl::begin(bool resumed)
{
    if (!std::exchange(d_has_ended, false) && resumed)
        return;
    core::check(gpudsp_arb_resampler_reset(filter()));
    d_tags.restart(before(0).rate_is_misstated);
}

// The fewest items whose outputs fill the room, or else all that there are.
int arb_resampler_impl::input_to_fill(int available, int room) const
{
    if (outputs_of_next(available) <= static_cast<size_t>(room))
        return available;
    int too_few = -1, enough = available;
    while (enough - too_few > 1) {
        const int middle = too_few + (enough - too_few) / 2;
        (outputs_of_next(middle) < static_cast<size_t>(room) ? too_few : enough) = middle;
    }
    return enough;
}

stream_block::progress arb_resampler_impl::process(int available, int room)
{
    const int n_in = input_to_fill(available, room);
    const auto n_out = static_cast<int>(std::min<size_t>(outputs_of_next(n_in), room));
    advance(n_in, n_out, false);
    return { n_in, n_out, outputs_of_next(0) > 0 ? next::more : next::input };
}

stream_block::progress arb_resampler_impl::finish(int room)
{
    const size_t owed = gpudsp_arb_resampler_flush_count(filter());
    const auto n_out = static_cast<int>(std::min<size_t>(owed, room));
    d_has_ended = owed <= static_cast<size_t>(room);
    advance(0, n_out, d_has_ended);
    return { 0, n_out, d_has_ended ? next::end : next::more };
}

void arb_resampler_impl::advance(int n_in, int n_out, bool ends)
{
    const uint64_t position = nitems_read(0);
    for (const tag_t& tag : input_tags(0, position, position + n_in))
        d_tags.add(tag, static_cast<int64_t>(tag.offset - position), sample_delay(0));
    std::vector<tag_t> tags = d_tags.advance(filter(), n_in, n_out, ends);
    const size_t incomplete = gpudsp_internal_arb_resampler_incomplete(filter());
    for (size_t m = 0; m < std::min<size_t>(incomplete, n_out); m++)
        tags.push_back(make_tag(keys::flagged, pmt::PMT_T, m));
    core::check(gpudsp_internal_arb_resampler_advance(
        filter(), n_in > 0 ? read(0, n_in) : nullptr, n_in, write(0, n_out), n_out));
    for (tag_t& tag : tags) {
        tag.offset += nitems_written(0);
        send_tag(0, tag);
    }
    if (d_tags.missed_rate() && !std::exchange(d_has_warned, true))
        logger()->warn("rx_time tags keep the input's values, since its rate is not "
                       "known; give samp_rate");
}

} // namespace

arb_resampler::sptr arb_resampler::make(const arb_resampler_config& config)
{
    return gnuradio::make_block_sptr<arb_resampler_impl>(
        config, make_stream(block_runner::queue_for(config), config));
}

} // namespace gr::gpudsp

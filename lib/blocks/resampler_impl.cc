#include "internal/resampler.h"
#include "runtime/stream_block.h"

#include <gnuradio/gpudsp/resampler.h>

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr int max_vlen = 1 << 20;
constexpr int spare_history = 8192; // samples of all streams, for set_taps
constexpr int64_t max_lookahead_bytes = 16 << 20;

uint32_t factor(const char* name, int64_t value)
{
    if (value < 1 || value > UINT32_MAX)
        refuse("resampler: {} is {}; use 1 or more, and at most 2^24 in lowest terms",
               name,
               value);
    return static_cast<uint32_t>(value);
}

gpudsp_resampler_config core_config(const resampler_config& config, bool has_taps)
{
    if (config.vlen < 1 || config.vlen > max_vlen)
        refuse("resampler: vlen is {}; use 1 to {}", config.vlen, max_vlen);
    if (config.tap_type != "real" && config.tap_type != "complex")
        refuse("resampler: tap_type is '{}'; use real or complex", config.tap_type);
    gpudsp_resampler_config core = GPUDSP_RESAMPLER_CONFIG_INIT;
    core.interpolation = factor("interpolation", config.interpolation);
    core.decimation = factor("decimation", config.decimation);
    if (!has_taps) {
        const uint32_t common = std::gcd(core.interpolation, core.decimation);
        core.interpolation /= common;
        core.decimation /= common;
    }
    core::set_types(core, config);
    core.tap_type = config.tap_type == "real" ? GPUDSP_REAL_TAPS : GPUDSP_COMPLEX_TAPS;
    core.align = core::alignment(config.align);
    core.batch = config.vlen;
    core.layout = GPUDSP_INTERLEAVED;
    // Like the stock block, this takes anything up to 0 for the default.
    core.fractional_bw = config.fractional_bw <= 0.0 ? 0.0 : config.fractional_bw;
    return core;
}

size_t numbers_in_a_tap(gpudsp_tap_type type)
{
    return type == GPUDSP_COMPLEX_TAPS ? 2 : 1;
}

std::vector<double> numbers_of(const std::vector<gr_complexd>& taps, gpudsp_tap_type type)
{
    std::vector<double> numbers;
    for (const gr_complexd tap : taps) {
        if (type == GPUDSP_REAL_TAPS && tap.imag() != 0.0)
            refuse("resampler: taps[{}] is complex; use real taps, or tap_type complex",
                   numbers.size());
        numbers.push_back(tap.real());
        if (type == GPUDSP_COMPLEX_TAPS)
            numbers.push_back(tap.imag());
    }
    return numbers;
}

core::stream make_stream(const core::queue& queue,
                         gpudsp_resampler_config core,
                         const std::vector<gr_complexd>& given)
{
    const core::reals taps(numbers_of(given, core.tap_type), core::in_double(core));
    taps.lend_as_taps(core, numbers_in_a_tap(core.tap_type));
    const int least_history = std::max(spare_history / static_cast<int>(core.batch), 256);
    return { queue, gpudsp_internal_resampler_operation, &core, least_history };
}

class resampler_impl : public resampler, public stream_block
{
public:
    // `core` has all but the taps.
    resampler_impl(const resampler_config& config,
                   const gpudsp_resampler_config& core,
                   const core::stream& stream)
        : gr::block("gpudsp_resampler", inputs_of(stream), outputs_of(stream)),
          stream_block(config, stream, { core.interpolation, core.decimation }),
          d_config(core)
    {
        reserve_lookahead(lookahead_for(0.0));
        resampler_impl::follow_stream();
        on_command("samp_rate", &resampler::set_samp_rate);
        on_command("center_freq", &resampler::set_center_freq);
        on_command("taps", [this](const auto& value) {
            set_taps_f64(to_complex_numbers(value));
        });
    }

    unsigned interpolation() const override { return d_config.interpolation; }
    unsigned decimation() const override { return d_config.decimation; }
    void set_taps(const resampler_taps& taps) override
    {
        set_taps_f64(core::converted<gr_complexd>(taps));
    }
    void set_taps_f64(const resampler_taps_f64& taps) override
    {
        take_over_with(
            make_stream(queue(), d_config, core::converted<gr_complexd>(taps)));
    }
    resampler_taps taps() const override;
    resampler_taps_f64 taps_f64() const override;
    double delay_samples() const override { return stream_delay_samples(); }
    void set_samp_rate(double samp_rate) override { state_rate(samp_rate); }
    void set_center_freq(double center_freq) override { state_center(center_freq); }
    std::string plan() const override { return stream_plan(); }

private:
    const gpudsp_resampler* filter() const { return d_stream.as<gpudsp_resampler>(); }

    int lookahead_for(double start_samples) const
    {
        const int item_bytes = d_stream.item_bytes(d_stream.format().in);
        return static_cast<int>(std::min(d_tag_mapper.lookahead(start_samples),
                                         max_lookahead_bytes / item_bytes));
    }

    void follow_stream() override
    {
        size_t n_taps = 0;
        gpudsp_resampler_taps(filter(), &n_taps);
        const double half_samples = static_cast<double>(n_taps - 1) / 2 /
                                    gpudsp_resampler_interpolation(filter());
        const double start_samples = half_samples - d_stream.format().delay_samples;
        set_lookahead(lookahead_for(start_samples));
        set_filter_smear({ start_samples, 2 * half_samples - start_samples });
    }

    const gpudsp_resampler_config d_config;
};

resampler_taps resampler_impl::taps() const
{
    const resampler_taps_f64 taps = taps_f64();
    if (const auto* real = std::get_if<std::vector<double>>(&taps))
        return core::converted<float>(*real);
    return core::converted<gr_complex>(std::get<std::vector<gr_complexd>>(taps));
}

resampler_taps_f64 resampler_impl::taps_f64() const
{
    const std::lock_guard lock(d_mutex);
    const size_t each = numbers_in_a_tap(d_config.tap_type);
    const std::vector<double> numbers = core::taps_in_use(
        filter(), gpudsp_resampler_taps, gpudsp_resampler_taps_f64, each);
    const size_t n_taps = numbers.size() / each;
    // Taps designed for lowest terms are spread out to the block's own interpolation.
    const size_t spread = interpolation() / gpudsp_resampler_interpolation(filter());
    const size_t multiple = d_config.align == GPUDSP_ALIGN_STOCK ? interpolation() : 1;
    const auto copy = [&](const auto* from) -> resampler_taps_f64 {
        const size_t length = ((n_taps - 1) * spread / multiple + 1) * multiple;
        std::vector<std::decay_t<decltype(*from)>> all(length);
        for (size_t i = 0; i < n_taps; i++)
            all[i * spread] = from[i];
        return all;
    };
    return d_config.tap_type == GPUDSP_REAL_TAPS
               ? copy(numbers.data())
               : copy(reinterpret_cast<const gr_complexd*>(numbers.data()));
}

} // namespace

resampler::sptr resampler::make(const resampler_config& config)
{
    const auto taps = core::taps_of<gr_complexd>("resampler", config);
    const gpudsp_resampler_config core = core_config(config, !taps.empty());
    return gnuradio::make_block_sptr<resampler_impl>(
        config, core, make_stream(block_runner::queue_for(config), core, taps));
}

} // namespace gr::gpudsp

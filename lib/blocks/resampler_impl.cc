#include "blocks/resampler_impl.h"

#include "internal/resampler.h"

#include <algorithm>
#include <numeric>
#include <utility>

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

gpudsp_resampler_config core_config(const resampler_config& config)
{
    if (config.vlen < 1 || config.vlen > max_vlen)
        refuse("resampler: vlen is {}; use 1 to {}", config.vlen, max_vlen);
    if (config.tap_type != "real" && config.tap_type != "complex")
        refuse("resampler: tap_type is '{}'; use real or complex", config.tap_type);
    gpudsp_resampler_config core = GPUDSP_RESAMPLER_CONFIG_INIT;
    core.interpolation = factor("interpolation", config.interpolation);
    core.decimation = factor("decimation", config.decimation);
    if (std::visit([](const auto& taps) { return taps.empty(); }, config.taps)) {
        const uint32_t common = std::gcd(core.interpolation, core.decimation);
        core.interpolation /= common;
        core.decimation /= common;
    }
    core.input_type = core::sample_type(config.input_type);
    core.tap_type = config.tap_type == "real" ? GPUDSP_REAL_TAPS : GPUDSP_COMPLEX_TAPS;
    core.align = core::alignment(config.align);
    core.batch = config.vlen;
    core.layout = GPUDSP_INTERLEAVED;
    // Like the stock block, this takes anything up to 0 for the default.
    core.fractional_bw = config.fractional_bw <= 0.0 ? 0.0 : config.fractional_bw;
    return core;
}

int least_history(const gpudsp_resampler_config& core)
{
    return std::max(spare_history / static_cast<int>(core.batch), 256);
}

int input_bytes(const gpudsp_resampler_config& core)
{
    return static_cast<int>(core.batch * gpudsp_internal_sample_bytes(core.input_type));
}

size_t output_bytes(const gpudsp_resampler_config& core)
{
    const bool is_complex = core.tap_type == GPUDSP_COMPLEX_TAPS ||
                            gpudsp_internal_sample_is_complex(core.input_type);
    return core.batch * (is_complex ? sizeof(gr_complex) : sizeof(float));
}

template <class Tap>
std::vector<float> as_floats(const std::vector<Tap>& taps, gpudsp_tap_type type)
{
    std::vector<float> floats;
    for (const gr_complex tap : taps) {
        if (type == GPUDSP_REAL_TAPS && tap.imag() != 0.0f)
            refuse("resampler: taps[{}] is complex; use real taps, or tap_type complex",
                   floats.size());
        floats.push_back(tap.real());
        if (type == GPUDSP_COMPLEX_TAPS)
            floats.push_back(tap.imag());
    }
    return floats;
}

} // namespace

resampler::sptr resampler::make(const resampler_config& config)
{
    return gnuradio::make_block_sptr<resampler_impl>(config, core_config(config));
}

resampler_impl::resampler_impl(const resampler_config& config,
                               const gpudsp_resampler_config& core)
    : gr::block("gpudsp_resampler",
                io_signature::make(1, 1, input_bytes(core)),
                device_outputs(1, 1, output_bytes(core))),
      lockstep_block(config, { core.interpolation, core.decimation }),
      d_config(core),
      d_core(make_core(config.taps)),
      d_tags(core.interpolation,
             core.decimation,
             resampled_tags::landing::nearest,
             { { config.samp_rate, config.center_freq }, d_logger })
{
    reserve_lookahead(lookahead_for(0.0));
    follow_filter();

    on_command("samp_rate", &resampler::set_samp_rate);
    on_command("center_freq", &resampler::set_center_freq);
    on_command("taps",
               [this](const auto& value) { set_taps(to_complex_numbers(value)); });
}

std::shared_ptr<gpudsp_resampler>
resampler_impl::make_core(const resampler_taps& taps) const
{
    const std::vector<float> floats = std::visit(
        [&](const auto& given) { return as_floats(given, d_config.tap_type); }, taps);
    gpudsp_resampler_config config = d_config;
    config.taps = floats.empty() ? nullptr : floats.data();
    config.n_taps = floats.size() / (config.tap_type == GPUDSP_COMPLEX_TAPS ? 2 : 1);
    gpudsp_internal_options options{};
    options.least_history = least_history(config);
    return std::reinterpret_pointer_cast<gpudsp_resampler>(
        core::make(queue(),
                   gpudsp_internal_stream_create,
                   gpudsp_internal_stream_destroy,
                   &gpudsp_internal_resampler_operation,
                   &config,
                   &options));
}

int resampler_impl::lookahead_for(double start_samples) const
{
    return static_cast<int>(std::min(d_tags.lookahead(start_samples),
                                     max_lookahead_bytes / input_bytes(d_config)));
}

void resampler_impl::follow_filter()
{
    size_t n_taps = 0;
    gpudsp_resampler_taps(d_core.get(), &n_taps);
    const double half_samples = static_cast<double>(n_taps - 1) / 2 /
                                gpudsp_resampler_interpolation(d_core.get());
    const double start_samples =
        half_samples - gpudsp_resampler_delay_samples(d_core.get());
    set_lookahead(lookahead_for(start_samples));
    set_filter_smear({ start_samples, 2 * half_samples - start_samples });
}

void resampler_impl::set_taps(const resampler_taps& taps)
{
    auto other = make_core(taps); // and the old one, freed after the lock is
    const std::lock_guard lock(d_mutex);
    core::check(gpudsp_resampler_take_over(other.get(), d_core.get()));
    d_core.swap(other);
    const auto length = [this] { return filter_smear().before + filter_smear().after; };
    const double history = std::max<double>(length(), least_history(d_config));
    follow_filter();
    d_lacks_history |= length() > history;
}

resampler_taps resampler_impl::taps() const
{
    const std::lock_guard lock(d_mutex);
    size_t n_taps = 0;
    const float* floats = gpudsp_resampler_taps(d_core.get(), &n_taps);
    // Taps designed for lowest terms are spread out to the block's own interpolation.
    const size_t spread = interpolation() / gpudsp_resampler_interpolation(d_core.get());
    const size_t multiple = d_config.align == GPUDSP_ALIGN_STOCK ? interpolation() : 1;
    const auto copy = [&](const auto* from) -> resampler_taps {
        const size_t length = ((n_taps - 1) * spread / multiple + 1) * multiple;
        std::vector<std::decay_t<decltype(*from)>> all(length);
        for (size_t i = 0; i < n_taps; i++)
            all[i * spread] = from[i];
        return all;
    };
    return d_config.tap_type == GPUDSP_REAL_TAPS
               ? copy(floats)
               : copy(reinterpret_cast<const gr_complex*>(floats));
}

double resampler_impl::delay_samples() const
{
    const std::lock_guard lock(d_mutex);
    return gpudsp_resampler_delay_samples(d_core.get());
}

void resampler_impl::set_samp_rate(double samp_rate)
{
    const std::lock_guard lock(d_mutex);
    d_tags.set_samp_rate(check_samp_rate(samp_rate));
}

void resampler_impl::set_center_freq(double center_freq)
{
    const std::lock_guard lock(d_mutex);
    d_tags.set_center_freq(check_center_freq(center_freq));
}

std::string resampler_impl::plan() const
{
    const std::lock_guard lock(d_mutex);
    return on_device(gpudsp_resampler_plan(d_core.get()));
}

// The stream goes on through unlock(), or the outputs still owed would be lost.
void resampler_impl::begin(bool resumed)
{
    d_tags_end = 0;
    if (resumed && !d_finished)
        return;
    core::check(gpudsp_resampler_reset(d_core.get()));
    d_tags.restart(before(0).rate_is_misstated);
    d_finished = d_lacks_history = false;
}

resampler_impl::progress resampler_impl::process(int available, int room)
{
    take_tags(available);
    if (items_left())
        d_tags.end_after(*items_left());
    const auto n_in = static_cast<int>(std::min<size_t>(
        available, gpudsp_internal_resampler_input_count(d_core.get(), room)));
    const size_t ready = gpudsp_resampler_output_count(d_core.get(), n_in);
    const auto n_out = static_cast<int>(std::min<size_t>(ready, room));
    filter(n_in, n_out);
    return { n_in, n_out, ready > static_cast<size_t>(room) ? next::more : next::input };
}

resampler_impl::progress resampler_impl::finish(int room)
{
    const size_t owed = gpudsp_resampler_flush_count(d_core.get());
    d_tags.end_after(0);
    const auto n_out = static_cast<int>(std::min<size_t>(owed, room));
    filter(0, n_out);
    d_finished = owed <= static_cast<size_t>(room);
    return { 0, n_out, d_finished ? next::end : next::more };
}

void resampler_impl::take_tags(int available)
{
    const uint64_t position = nitems_read(0), end = position + available + lookahead();
    if (end <= d_tags_end)
        return;
    std::vector<tag_t> tags;
    get_tags_in_range(tags, 0, d_tags_end, end);
    for (const tag_t& tag : tags)
        d_tags.add(tag, static_cast<int64_t>(tag.offset - position), sample_delay(0));
    d_tags_end = end;
}

void resampler_impl::filter(int n_in, int n_out)
{
    const void* in = n_in > 0 ? read(0, n_in) : nullptr;
    core::check(gpudsp_internal_resampler_advance(
        d_core.get(), in, n_in, write(0, n_out), n_out));
    for (tag_t& tag :
         d_tags.advance(n_in, n_out, gpudsp_resampler_delay_samples(d_core.get()))) {
        tag.offset += nitems_written(0);
        add_item_tag(0, tag);
    }
    if (n_out > 0 && std::exchange(d_lacks_history, false))
        add_item_tag(0, nitems_written(0), keys::flagged, pmt::PMT_T);
    if (d_tags.missed_rate() && !std::exchange(d_warned_of_rate, true))
        d_logger->warn(
            "rx_time tags keep the input's values, since its rate is not known; "
            "give samp_rate");
}

} // namespace gr::gpudsp

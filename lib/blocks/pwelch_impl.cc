#include "blocks/pwelch_impl.h"

#include "internal/welch.h"
#include "internal/window.h"

#include <algorithm>
#include <utility>

extern "C" const gpudsp_internal_operation gpudsp_internal_welch_operation;

namespace gr::gpudsp {

namespace {

constexpr int max_points = 1 << 24;
constexpr int64_t max_item_floats = 1 << 26;

uint32_t bins_of(const gpudsp_welch_config& core)
{
    return gpudsp_internal_sample_is_complex(core.input_type) ? core.nfft
                                                              : core.nfft / 2 + 1;
}

gpudsp_detrend detrend_of(const std::variant<bool, std::string>& given)
{
    const auto* name = std::get_if<std::string>(&given);
    if (!name)
        return std::get<bool>(given) ? GPUDSP_DETREND_CONSTANT : GPUDSP_DETREND_NONE;
    if (*name != "constant" && *name != "linear")
        refuse("pwelch: detrend is '{}'; use False, 'constant' or 'linear'", *name);
    return *name == "linear" ? GPUDSP_DETREND_LINEAR : GPUDSP_DETREND_CONSTANT;
}

// It checks only the values that size the ports, or that the core's unsigned fields could
// not hold. The core checks the rest.
gpudsp_welch_config core_config(const pwelch_config& config)
{
    const int nperseg = config.nperseg, nfft = config.nfft.value_or(nperseg);
    const int noverlap = config.noverlap.value_or(nperseg / 2);
    if (nperseg < 1 || nperseg > max_points)
        refuse("pwelch: nperseg is {}; use 1 to {}", nperseg, max_points);
    if (noverlap < 0 || noverlap >= nperseg)
        refuse("pwelch: noverlap is {}; use 0 or more, and less than nperseg ({})",
               noverlap,
               nperseg);
    if (nfft < nperseg || nfft > max_points)
        refuse("pwelch: nfft is {}; use nperseg ({}) to {}", nfft, nperseg, max_points);
    if (config.averages < 1 || config.averages > int64_t{ 1 } << 38)
        refuse("pwelch: averages is {}; use 1 to 2^38", config.averages);
    if (config.alpha == 0.0) // which to the core means its default
        refuse("pwelch: alpha is 0; use a value above 0 and up to 1");

    gpudsp_welch_config core = GPUDSP_WELCH_CONFIG_INIT;
    core.nperseg = nperseg;
    core.noverlap = noverlap;
    core.nfft = nfft;
    core.averages = config.averages;
    core.scaling = core::scaling(config.scaling);
    core.mode = core::averaging(config.mode);
    core.alpha = config.alpha;
    core.detrend = detrend_of(config.detrend);
    core.db = config.db;
    core.shift = config.shift;
    core::set_types(core, config);
    core.batch = config.vlen;
    core.layout = GPUDSP_INTERLEAVED;
    const int64_t most = std::min<int64_t>(max_item_floats / bins_of(core), 1 << 20);
    if (config.vlen < 1 || config.vlen > most)
        refuse("pwelch: vlen is {}; with this nfft, use 1 to {}", config.vlen, most);
    return core;
}

void check_has_values(size_t n_values, int nperseg)
{
    if (n_values == 0) // which to the core means its default
        refuse("pwelch: the window has 0 values; give nperseg ({}) of them", nperseg);
}

std::vector<double> window_of(const pwelch_config& config)
{
    if (!config.window_f64.empty())
        return config.window_f64;
    if (const auto* given = std::get_if<std::vector<float>>(&config.window)) {
        check_has_values(given->size(), config.nperseg);
        return core::converted<double>(*given);
    }
    std::vector<double> values(config.nperseg);
    const char* name = std::get<std::string>(config.window).c_str();
    core::check(gpudsp_internal_window(name, NAN, true, values.size(), values.data()));
    return values;
}

uint32_t samples_apart(const gpudsp_welch_config& core)
{
    return static_cast<uint32_t>(
        std::min<uint64_t>(core.averages * (core.nperseg - core.noverlap), INT32_MAX));
}

core::stream make_stream(const core::queue& queue,
                         gpudsp_welch_config core,
                         const pwelch_config& config)
{
    const core::reals window(window_of(config), core::in_double(core));
    core.window = window.floats();
    core.window_f64 = window.doubles();
    core.n_window = window.size();
    return { queue, gpudsp_internal_welch_operation, &core };
}

} // namespace

pwelch::sptr pwelch::make(const pwelch_config& config)
{
    const gpudsp_welch_config core = core_config(config);
    return gnuradio::make_block_sptr<pwelch_impl>(
        config, core, make_stream(block_runner::queue_for(config), core, config));
}

pwelch_impl::pwelch_impl(const pwelch_config& config,
                         const gpudsp_welch_config& core,
                         const core::stream& stream)
    : gr::block("gpudsp_pwelch", inputs_of(stream), outputs_of(stream)),
      stream_block(config, stream, { 1, samples_apart(core) }),
      d_nperseg(config.nperseg),
      d_step(static_cast<int>(core.nperseg - core.noverlap)),
      d_nfft(static_cast<int>(core.nfft)),
      d_config(config),
      d_now(core),
      d_tags({ { config.samp_rate, config.center_freq }, d_logger })
{
    add_commands();
}

void pwelch_impl::add_commands()
{
    on_command("samp_rate", &pwelch::set_samp_rate);
    on_command("center_freq", &pwelch::set_center_freq);
    on_command("averages", &pwelch::set_averages);
    on_command("alpha", &pwelch::set_alpha);
    on_command("mode", &pwelch::set_mode);
    on_command("window", [this](const auto& value) {
        if (pmt::is_symbol(value))
            return set_window(pmt::symbol_to_string(value));
        set_window_f64(to_numbers(value));
    });
    take_flushes();
}

template <class Change>
void pwelch_impl::reconfigure(Change change)
{
    const std::lock_guard one_setter(d_config_mutex);
    pwelch_config config = d_config;
    change(config);
    const gpudsp_welch_config core = core_config(config);
    std::optional<estimator> next({ make_stream(queue(), core, config), core });
    d_config = std::move(config);
    const std::lock_guard lock(d_mutex);
    d_next.swap(next);
}

void pwelch_impl::set_window(const pwelch_window& window)
{
    reconfigure([&](pwelch_config& config) {
        config.window = window;
        config.window_f64.clear();
    });
}

void pwelch_impl::set_window_f64(const std::vector<double>& window)
{
    check_has_values(window.size(), d_nperseg);
    reconfigure([&](pwelch_config& config) { config.window_f64 = window; });
}

void pwelch_impl::set_averages(int64_t averages)
{
    reconfigure([&](pwelch_config& config) { config.averages = averages; });
}

void pwelch_impl::set_mode(const std::string& mode)
{
    reconfigure([&](pwelch_config& config) { config.mode = mode; });
}

void pwelch_impl::set_alpha(double alpha)
{
    reconfigure([&](pwelch_config& config) { config.alpha = alpha; });
}

void pwelch_impl::set_samp_rate(double samp_rate)
{
    const std::lock_guard lock(d_mutex);
    d_retunings.push_back({ check_samp_rate(samp_rate), {} });
}

void pwelch_impl::set_center_freq(double center_freq)
{
    const std::lock_guard lock(d_mutex);
    d_retunings.push_back({ {}, check_center_freq(center_freq) });
}

int pwelch_impl::bins() const
{
    const std::lock_guard lock(d_mutex);
    return static_cast<int>(gpudsp_welch_bins(welch()));
}

std::string pwelch_impl::plan() const
{
    const std::lock_guard lock(d_mutex);
    return on_device(
        gpudsp_internal_stream_plan((d_next ? d_next->stream : d_stream).get()));
}

std::pair<double, double> pwelch_impl::kurtosis_thresholds(double false_alarm_rate) const
{
    const std::lock_guard one_setter(d_config_mutex);
    gpudsp_welch_config core = core_config(d_config);
    const std::vector<double> window = window_of(d_config);
    core.window_f64 = window.data();
    core.n_window = window.size();
    double low = 0.0, high = 0.0;
    core::check(gpudsp_welch_kurtosis_thresholds(&core, false_alarm_rate, &low, &high));
    return { low, high };
}

// The open average outlives unlock(), and goes out first.
void pwelch_impl::begin(bool resumed)
{
    if (!resumed) {
        core::check(gpudsp_welch_reset(welch()));
        d_tags_of_open.clear();
    }
    const uint64_t segments = gpudsp_welch_pending_segments(welch());
    if (segments > 0 && d_tags_of_open.empty())
        d_tags_of_open = describe(segments);
    gpudsp_internal_welch_drop_samples(welch());
    d_tags.restart(resumed, before(0));
    d_gap_at.reset();
    d_flags_next = false;
    d_position = d_tags_end = 0;
    d_first = clean_from(0);
}

// A break in the stream splatters across the band, and a filter before us draws it out.
// In a mean that spoils one spectrum, but a maximum or an exponential average keeps it.
uint64_t pwelch_impl::clean_from(uint64_t sample) const
{
    const double smeared = holds() ? std::ceil(before(0).spread.after) : 0.0;
    return sample + static_cast<uint64_t>(smeared);
}

// Returns whether the open average had to be closed first, and gave a spectrum.
bool pwelch_impl::apply_setters()
{
    if (!d_next && d_retunings.empty())
        return false;
    spectrum_tags trial = d_tags;
    const auto retune = [&](spectrum_tags& tags) {
        bool changes = false;
        for (const retuning& one : d_retunings)
            changes |= one.rate_hz ? tags.set_samp_rate(*one.rate_hz, d_position)
                                   : tags.set_center_freq(one.center_hz.value_or(0.0));
        return changes;
    };
    const int closed = retune(trial) || d_next ? restart(false) : 0;
    retune(d_tags);
    d_retunings.clear();
    if (d_next) {
        d_stream = d_next->stream;
        d_now = d_next->config;
        d_next.reset();
    }
    d_first = std::max(d_first, clean_from(0));
    return closed > 0;
}

// Returns where the call must end: at a later retune, or at a gap if a result is held.
uint64_t pwelch_impl::read_tags(uint64_t end)
{
    std::vector<tag_t> tags;
    const auto retunes = [&](const tag_t& tag) { return d_tags.retunes(tag); };
    // In growing steps, or each retune would read the tags of all the later ones.
    for (uint64_t step = 256; d_tags_end < end && !d_gap_at; step *= 2) {
        const uint64_t from = std::exchange(d_tags_end, std::min(d_tags_end + step, end));
        get_tags_in_range(tags, 0, from, d_tags_end);
        for (auto tag = tags.begin(); tag != tags.end();) {
            const uint64_t sample = tag->offset;
            const auto next = std::find_if(
                tag, tags.end(), [&](const tag_t& one) { return one.offset > sample; });
            const bool is_retune = std::any_of(tag, next, retunes);
            if (is_retune && sample > d_position)
                return d_tags_end = sample;
            bool is_gap = false;
            for (; tag != next; ++tag)
                is_gap |= d_tags.add(*tag);
            if (is_gap && !is_retune && holds()) {
                d_tags_end = sample + 1;
                return *(d_gap_at = sample);
            }
        }
    }
    return std::min(end, d_gap_at.value_or(end));
}

pwelch_impl::progress pwelch_impl::process(int available, int room)
{
    if (!d_tags_of_open.empty())
        return { 0, close_average(), next::more };
    if (apply_setters())
        return { 0, 1 };
    if (d_gap_at == d_position) {
        d_gap_at.reset();
        d_flags_next = true;
        // A filter that answers early has already let the gap into what is held.
        const int closed = restart(before(0).spread.before == 0.0);
        d_first = clean_from(d_position + 1);
        return { 0, closed };
    }
    std::vector<tag_t> tags;
    if (available > 0 && d_tags_end == d_position)
        get_tags_in_range(tags, 0, d_position, d_position + 1);
    if (std::any_of(tags.begin(), tags.end(), [&](const tag_t& tag) {
            return d_tags.retunes(tag);
        })) {
        const int closed = restart(false);
        d_first = clean_from(d_position);
        if (closed > 0)
            return { 0, 1 };
    }
    return average(available, room);
}

// A call ends with the last spectrum that there is room for.
pwelch_impl::progress pwelch_impl::average(int available, int room)
{
    const uint64_t stride = d_now.averages * d_step;
    const uint64_t spectra = std::min<uint64_t>(room, available / stride + 1);
    const bool skips = d_position < d_first;
    const uint64_t most =
        skips ? d_first : d_first + spectra * stride + d_nperseg - d_step;
    const auto n_in =
        static_cast<int>(read_tags(std::min(d_position + available, most)) - d_position);
    const void* in = n_in > 0 ? read(0, n_in) : nullptr;

    size_t n_out = skips ? 0 : gpudsp_welch_output_count(welch(), n_in);
    core::check(gpudsp_welch_set_samp_rate(welch(), d_tags.band().rate_hz.value_or(1.0)));
    if (!skips)
        core::check(gpudsp_welch_process(
            welch(), in, n_in, write(0, static_cast<int>(n_out)), n_out, &n_out));
    for (int spectrum = 0; spectrum < static_cast<int>(n_out);
         spectrum++, d_first += stride)
        send(spectrum, describe(d_now.averages));
    d_position += n_in;
    return { n_in, static_cast<int>(n_out) };
}

pwelch_impl::progress pwelch_impl::finish(int room)
{
    if (close_average() > 0)
        return { 0, 1, next::end };
    return { 0, carry_last_tags(d_tags.take_others()), next::end };
}

// Returns the spectra that it wrote: 1, or 0 if no segment was waiting. The next segment
// starts where it would have.
int pwelch_impl::close_average()
{
    const uint64_t segments = gpudsp_welch_pending_segments(welch());
    if (segments == 0)
        return 0;
    core::check(gpudsp_internal_welch_close(welch(), write(0, 1)));
    if (!d_tags_of_open.empty()) {
        send(0, std::exchange(d_tags_of_open, {}));
        return 1;
    }
    send(0, describe(segments));
    d_first += segments * d_step;
    return 1;
}

// Closes the average, and starts the next segment afresh.
int pwelch_impl::restart(bool keeps_held)
{
    const int closed = close_average();
    if (keeps_held)
        gpudsp_internal_welch_drop_samples(welch());
    else
        core::check(gpudsp_welch_reset(welch()));
    d_first = std::max(d_first, d_position);
    return closed;
}

std::vector<tag_t> pwelch_impl::describe(uint64_t segments)
{
    return d_tags.describe({ d_first,
                             d_first + (segments - 1) * d_step + d_nperseg,
                             d_position,
                             segments,
                             static_cast<double>(d_now.averages * d_step),
                             d_nfft,
                             std::exchange(d_flags_next, false) });
}

void pwelch_impl::send(int spectrum, std::vector<tag_t> tags)
{
    for (tag_t& tag : tags) {
        tag.offset = nitems_written(0) + spectrum;
        add_item_tag(0, tag);
    }
}

} // namespace gr::gpudsp

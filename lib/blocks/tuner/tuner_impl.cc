#include "blocks/tuner/tuner_impl.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

extern "C" const gpudsp_internal_operation gpudsp_internal_tuner_operation;

namespace gr::gpudsp {

namespace {

// The most that a call puts in the frame_queue, unless the core gives no fewer.
constexpr size_t most_queued_bytes = 64 << 20;

// A block's config as the core takes it, at some input rate. Its tuners are all at 0 Hz.
class core_config
{
public:
    core_config(const tuner_config& config, double rate_hz)
        : d_zeros(config.freqs_hz.size())
    {
        std::visit([this](const auto& taps) { take(taps); }, config.taps);
        if (d_taps.empty() && config.atten == 0.0) // which to the core means its default
            refuse("tuner: atten is 0; use 20 to 120 dB");
        d_core.freqs_hz = d_zeros.data();
        d_core.n_freqs_hz = d_zeros.size();
        d_core.samp_rate = rate_hz;
        d_core.out_rate_hz =
            d_taps.empty() || rate_hz == *config.samp_rate
                ? config.out_rate_hz
                : rate_hz / std::round(*config.samp_rate / config.out_rate_hz);
        d_core.n_bandwidth_hz = config.bandwidth_hz.size();
        d_core.bandwidth_hz =
            d_core.n_bandwidth_hz ? config.bandwidth_hz.data() : nullptr;
        d_core.atten = config.atten;
        d_core.input_type = core::sample_type(config.input_type);
    }
    core_config(const core_config&) = delete;

    double out_rate_hz() const { return d_core.out_rate_hz; }
    core::stream make(const core::queue& queue) const
    {
        return { queue, gpudsp_internal_tuner_operation, &d_core };
    }
    void check() const
    {
        gpudsp_internal_format format;
        core::check(gpudsp_internal_stream_preview(&gpudsp_internal_tuner_operation,
                                                   &d_core,
                                                   nullptr,
                                                   false,
                                                   &format,
                                                   nullptr,
                                                   0));
    }

private:
    template <class Tap>
    void take(const std::vector<Tap>& taps)
    {
        const bool is_complex = std::any_of(
            taps.begin(), taps.end(), [](gr_complex tap) { return tap.imag() != 0.0f; });
        for (const gr_complex tap : taps) {
            d_taps.push_back(tap.real());
            if (is_complex)
                d_taps.push_back(tap.imag());
        }
        d_core.taps = taps.empty() ? nullptr : d_taps.data();
        d_core.n_taps = taps.size();
        d_core.tap_type = is_complex ? GPUDSP_COMPLEX_TAPS : GPUDSP_REAL_TAPS;
    }

    std::vector<double> d_zeros;
    std::vector<float> d_taps;
    gpudsp_tuner_config d_core = GPUDSP_TUNER_CONFIG_INIT;
};

// Input samples from one frame to the next. As in the core, a rate such as samp_rate / 3
// has been rounded, and still means a whole number.
long double frame_samples(double rate_hz, double out_rate_hz)
{
    const long double ratio = static_cast<long double>(rate_hz) / out_rate_hz;
    return std::abs(ratio - std::round(ratio)) <= 1e-15L * ratio ? std::round(ratio)
                                                                 : ratio;
}

// For the scheduler and the block's neighbours, which need no exact value.
rate_ratio ratio_of(double rate_hz, double out_rate_hz)
{
    const long double samples = frame_samples(rate_hz, out_rate_hz);
    const auto frames = static_cast<uint32_t>(UINT32_MAX / samples);
    const auto all = static_cast<uint32_t>(std::llround(frames * samples));
    return { frames / std::gcd(frames, all), all / std::gcd(frames, all) };
}

// Samples from the middle of the designed filter to where it is `atten` down. Its impulse
// response falls as a Gaussian, which is longest for the steepest edge.
double reach_of(const tuner_config& config, double rate_hz)
{
    double edge_hz = config.bandwidth_hz.empty() ? 0.2 * config.out_rate_hz : INFINITY;
    for (const double hz : config.bandwidth_hz)
        edge_hz = std::min({ edge_hz, hz / 4, 0.6 * config.out_rate_hz - hz / 2 });
    return config.atten * std::log(10.0) / 10 / M_PI * rate_hz / edge_hz;
}

size_t count_taps(const tuner_config& config)
{
    return std::visit([](const auto& taps) { return taps.size(); }, config.taps);
}

bool is_time_tag(const tag_t& tag)
{
    return tag.key == keys::rx_time && is_time(tag.value);
}

doppler_table to_table(const pmt::pmt_t& rows)
{
    if (pmt::is_null(rows) || (pmt::is_uniform_vector(rows) && pmt::length(rows) == 0))
        return {};
    if (!pmt::is_vector(rows) && !pmt::is_tuple(rows))
        refuse("{:.60} is no table; use a list of rows", pmt::write_string(rows));
    doppler_table table(pmt::length(rows));
    for (size_t i = 0; i < table.size(); i++)
        table[i] = to_numbers(pmt::is_tuple(rows) ? pmt::tuple_ref(rows, i)
                                                  : pmt::vector_ref(rows, i));
    return table;
}

} // namespace

tuner::sptr tuner::make(const tuner_config& config)
{
    if (!config.samp_rate)
        refuse("tuner: samp_rate is not given; use the input's rate in Hz");
    const core::queue queue = block_runner::queue_for(config);
    // With no centre, one may still come by a tag.
    const tuning band{ config.samp_rate, config.center_freq };
    for (size_t i = 0; band.center_hz != 0.0 && i < config.freqs_hz.size(); i++)
        band.check_covers("tuner: freqs_hz", i, config.freqs_hz[i]);
    return gnuradio::make_block_sptr<tuner_impl>(
        config, core_config(config, *config.samp_rate).make(queue));
}

tuner_impl::tuner_impl(const tuner_config& config, const core::stream& stream)
    : gr::block("gpudsp_tuner",
                io_signature::make(1, 1, stream.item_bytes(stream.format().in)),
                config.vector_output
                    ? device_outputs(1, 1, stream.item_bytes(stream.format().out))
                    : scattered_outputs(1,
                                        static_cast<int>(config.freqs_hz.size()),
                                        sizeof(gr_complex))),
      lockstep_block(
          config, ratio_of(*config.samp_rate, config.out_rate_hz), stream.queue()),
      d_config(config),
      d_has_taps(count_taps(config) > 0),
      d_frame_bytes(stream.item_bytes(stream.format().out)),
      d_stream(stream),
      d_rate_hz(*config.samp_rate),
      d_out_rate_hz(config.out_rate_hz),
      d_frames(queue(), d_frame_bytes),
      d_tuning({ config.samp_rate, config.center_freq }, d_logger),
      d_doppler(config.start_time, d_logger),
      d_tags(*this, config.vector_output)
{
    state_freqs(config.freqs_hz, false);
    d_doppler.set_table(std::exchange(d_config.doppler, {}), place());
    start_core();
    if (!config.vector_output) {
        std::vector<uint32_t> columns(config.freqs_hz.size());
        std::iota(columns.begin(), columns.end(), 0);
        const auto count = static_cast<uint32_t>(columns.size());
        d_splitter = core::make(queue(),
                                gpudsp_internal_splitter_create,
                                gpudsp_internal_splitter_destroy,
                                count,
                                count);
        core::check(
            gpudsp_internal_splitter_set_columns(d_splitter.get(), columns.data()));
    }
    add_commands();
}

// The band goes first, since frequencies in the same message lie in the new one. Stock
// blocks take an offset as "freq", and the Qt sinks send an absolute frequency.
void tuner_impl::add_commands()
{
    on_command("samp_rate", &tuner::set_samp_rate);
    on_command("center_freq", &tuner::set_center_freq);
    on_command("freqs_hz", &tuner::set_freqs_hz);
    on_command("freq",
               [this](const auto& value) { state_freqs(to_numbers(value), true); });
    on_command("doppler", [this](const auto& value) { set_doppler(to_table(value)); });
}

void tuner_impl::set_freqs_hz(const std::vector<double>& freqs_hz)
{
    state_freqs(freqs_hz, false);
}

void tuner_impl::state_freqs(const std::vector<double>& freqs_hz, bool of_either_kind)
{
    const std::lock_guard lock(d_mutex);
    if (freqs_hz.size() != d_config.freqs_hz.size())
        refuse("tuner: freqs_hz has {} values; give one for each of the {} tuners",
               freqs_hz.size(),
               d_config.freqs_hz.size());
    for (size_t i = 0; i < freqs_hz.size(); i++)
        if (!std::isfinite(freqs_hz[i]))
            refuse("tuner: freqs_hz[{}] is {}; use a finite frequency", i, freqs_hz[i]);
    d_config.freqs_hz = freqs_hz;
    if (of_either_kind)
        d_origin.reopen();
    d_origin.restate(band());
    d_origin.settle(freqs_hz, band());
    d_is_retuned = true;
}

std::vector<double> tuner_impl::freqs_hz() const
{
    const std::lock_guard lock(d_mutex);
    freq_origin origin = d_origin;
    origin.settle(d_config.freqs_hz, band());
    return origin.absolute(d_config.freqs_hz, band());
}

void tuner_impl::set_doppler(const doppler_table& doppler)
{
    const std::lock_guard lock(d_mutex);
    d_doppler.set_table(doppler, place());
}

void tuner_impl::set_samp_rate(double samp_rate)
{
    const std::lock_guard lock(d_mutex);
    core_config(d_config, check_samp_rate(samp_rate)).check();
    d_tuning.state_rate(samp_rate);
}

void tuner_impl::set_center_freq(double center_freq)
{
    const std::lock_guard lock(d_mutex);
    d_tuning.state_center(check_center_freq(center_freq));
    d_is_retuned = true;
}

double tuner_impl::delay_samples() const
{
    const std::lock_guard lock(d_mutex);
    return gpudsp_tuner_delay_samples(bank());
}

std::string tuner_impl::plan() const
{
    const std::lock_guard lock(d_mutex);
    return on_device(gpudsp_tuner_plan(bank()));
}

tuning tuner_impl::band() const
{
    const tuning now = d_tuning.now();
    return { now.rate_hz.value_or(d_rate_hz), now.center_hz };
}

doppler_follower::place tuner_impl::place() const
{
    return { bank(),
             d_clock,
             static_cast<double>(d_samples),
             static_cast<double>(d_samples - d_first_sample) / d_rate_hz };
}

// The core goes on through unlock(), or the frames that it owes would be lost. The
// samples in the ring are gone, but what their tags have said still holds.
void tuner_impl::begin(bool resumed)
{
    if (d_splitter) {
        const auto all = targets();
        core::check(gpudsp_internal_splitter_set_targets(
            d_splitter.get(), all.data(), all.size()));
    }
    d_tags.restart(resumed);
    d_tags_end = 0;
    if (resumed) {
        d_ahead.erase(std::remove_if(d_ahead.begin(), d_ahead.end(), is_time_tag),
                      d_ahead.end());
        for (tag_t& tag : d_ahead)
            tag.offset = d_samples;
        d_doppler.lapse();
        return;
    }
    d_ahead.clear();
    d_frames.clear();
    d_samples = d_frames_sent = 0;
    d_tuning.restart(before(0).rate_is_misstated);
    d_outputs = {};
    d_clock = {};
    d_doppler.restart();
    start_core();
}

// From the next sample on, which is also the time of its first frame.
void tuner_impl::start_core()
{
    core::check(gpudsp_tuner_reset(bank()));
    d_first_sample = d_samples;
    d_first_frame = d_frames_sent + d_frames.size();
    d_has_ended = false;
    d_offsets_hz.clear();
    d_is_retuned = true;
    d_clock.set_rate(static_cast<int64_t>(d_samples), d_rate_hz);
    d_doppler.start_core(bank());

    set_ratio(ratio_of(d_rate_hz, d_out_rate_hz));
    const double reach = d_has_taps ? 0.0 : reach_of(d_config, d_rate_hz);
    set_filter_smear({ reach, reach + 2 * gpudsp_tuner_delay_samples(bank()) });
    if (d_samples == 0)
        return;
    d_tags.add(d_first_frame, make_tag(keys::flagged, pmt::PMT_T));
    const bool is_timed =
        std::any_of(d_ahead.begin(), d_ahead.end(), [&](const tag_t& tag) {
            return tag.offset == d_samples && is_time_tag(tag);
        });
    if (const pmt::pmt_t time = d_clock.time_of(static_cast<double>(d_samples));
        time && !is_timed)
        land(make_tag(keys::rx_time, time, d_samples));
}

void tuner_impl::end_core()
{
    size_t n_frames = gpudsp_tuner_flush_count(bank());
    core::check(gpudsp_tuner_flush(bank(), d_frames.push(n_frames), n_frames, &n_frames));
    d_has_ended = true;
}

void tuner_impl::follow_rate()
{
    const double rate_hz = *band().rate_hz;
    if (rate_hz != d_rate_hz) {
        const core_config config(d_config, rate_hz);
        core::stream next = config.make(queue());
        end_core();
        core::check(gpudsp_queue_wait(queue().get()));
        d_stream = std::move(next);
        d_rate_hz = rate_hz;
        d_out_rate_hz = config.out_rate_hz();
    }
    if (d_has_ended) // or unlock() has brought a new input
        start_core();
}

void tuner_impl::follow_freqs()
{
    const tuning now = band();
    d_origin.settle(d_config.freqs_hz, now);
    d_outputs.rate_hz = d_out_rate_hz;
    d_outputs.center_hz = now.center_hz;
    d_outputs.freqs_hz = d_origin.absolute(d_config.freqs_hz, now);
    d_outputs.is_silent.resize(d_config.freqs_hz.size());

    std::vector<double> offsets_hz, newly_outside_hz;
    for (size_t i = 0; i < d_config.freqs_hz.size(); i++) {
        const double offset_hz =
            d_config.freqs_hz[i] - (now.center_hz - d_origin.hz(now));
        const bool is_outside = std::abs(offset_hz) > d_rate_hz / 2;
        if (is_outside && !d_outputs.is_silent[i])
            newly_outside_hz.push_back(d_outputs.freqs_hz[i]);
        d_outputs.is_silent[i] = is_outside;
        offsets_hz.push_back(is_outside ? NAN : offset_hz);
    }
    if (!newly_outside_hz.empty())
        d_logger->warn(
            "{:.12g} Hz is outside the band, so its output gives zeros{}{}",
            newly_outside_hz[0],
            newly_outside_hz.size() > 1
                ? fmt::format(", as do {} more", newly_outside_hz.size() - 1)
                : "",
            d_tuning.knows_center() ? "" : "; give center_freq, or send an rx_freq tag");

    // By their bits, so that one NaN is the same as another.
    const size_t bytes = offsets_hz.size() * sizeof(double);
    if (d_offsets_hz.empty() ||
        std::memcmp(offsets_hz.data(), d_offsets_hz.data(), bytes) != 0)
        core::check(
            gpudsp_tuner_set_freqs_hz(bank(), offsets_hz.data(), offsets_hz.size()));
    d_offsets_hz = std::move(offsets_hz);
}

// Follows the setters, and the tags of the next sample. Returns how many of the available
// samples come before anything else changes.
int tuner_impl::steer(int available)
{
    // A radio sends rx_time before the rx_rate that it goes with.
    for (auto tag = d_ahead.begin(); tag != d_ahead.end() && tag->offset == d_samples;
         ++tag) {
        d_is_retuned |= is_retune(*tag);
        if (is_retune(*tag))
            d_tuning.follow(*tag);
    }
    follow_rate();
    pass_tags_before(d_samples + 1);

    const doppler_follower::verdict doppler = d_doppler.follow(place());
    if (d_is_retuned)
        follow_freqs();
    const bool was_spoiled = std::exchange(d_outputs.is_spoiled, !doppler.is_right);
    if (std::exchange(d_is_retuned, false) || was_spoiled != d_outputs.is_spoiled)
        d_tags.add(first_frame_from(d_samples), d_outputs);

    const auto change =
        std::find_if(d_ahead.begin(), d_ahead.end(), [&](const tag_t& tag) {
            return is_retune(tag) ||
                   (d_doppler.is_on() && (is_time_tag(tag) || tag.key == keys::flagged));
        });
    const double steady = change == d_ahead.end()
                              ? available
                              : static_cast<double>(change->offset - d_samples);
    return static_cast<int>(std::min(
        { steady, 1.0 * available, std::floor(doppler.lasts_s * d_rate_hz) + 1 }));
}

void tuner_impl::read_tags(int available)
{
    const uint64_t next = nitems_read(0);
    for (tag_t tag : input_tags(0, d_tags_end, next + available)) {
        tag.offset += d_samples - next;
        if (tag.key != keys::channel_freqs_hz) // those of the input, which are not ours
            d_ahead.push_back(tag);
    }
    d_tags_end = std::max(d_tags_end, next + available);
}

void tuner_impl::pass_tags_before(uint64_t end)
{
    for (; !d_ahead.empty() && d_ahead.front().offset < end; d_ahead.pop_front()) {
        d_doppler.note(d_ahead.front(), d_clock);
        land(d_ahead.front());
    }
}

long double tuner_impl::frames_to(uint64_t sample) const
{
    return (sample - d_first_sample) / frame_samples(d_rate_hz, d_out_rate_hz);
}

// Rounding must not take a frame that falls on the sample for one before it.
uint64_t tuner_impl::first_frame_from(uint64_t sample) const
{
    return d_first_frame +
           static_cast<uint64_t>(std::ceil(frames_to(sample) * (1 - 1e-18L)));
}

// A tag goes on the nearest frame, as in a stock block. But one that tells of the samples
// from its own on would be false on an earlier frame.
void tuner_impl::land(tag_t tag)
{
    const bool tells_of_rest =
        is_retune(tag) || tag.key == keys::rx_time ||
        (tag.key == keys::flagged && tag.value == pmt::mp("gap")) ||
        (tag.key == keys::spoiled && pmt::is_false(tag.value));
    const uint64_t frame = tells_of_rest
                               ? first_frame_from(tag.offset)
                               : d_first_frame + std::llround(frames_to(tag.offset));
    if (is_time_tag(tag)) {
        d_clock.stamp(static_cast<int64_t>(tag.offset), tag.value);
        const auto later_s =
            static_cast<double>((frame - d_first_frame) - frames_to(tag.offset)) /
            d_out_rate_hz;
        tag.value =
            later(tag.value, later_s - gpudsp_tuner_delay_samples(bank()) / d_rate_hz);
    }
    d_tags.add(frame, tag);
}

// The most samples whose frames fit in the room. If those give none, it is one more.
int tuner_impl::most_input(int available, int room) const
{
    const auto frames_of = [this](int n) { return gpudsp_tuner_output_count(bank(), n); };
    const size_t most = std::min<size_t>(room, most_queued_bytes / d_frame_bytes);
    if (frames_of(available) <= most)
        return available;
    int fits = 0, too_many = available;
    while (too_many - fits > 1) {
        const int middle = fits + (too_many - fits) / 2;
        (frames_of(middle) <= most ? fits : too_many) = middle;
    }
    return frames_of(fits) > 0 ? fits : too_many;
}

// With taps a frame is made at its own sample. So the latest one waits for the tags of
// the samples just after it. The designed filter's frames are later than that anyway.
size_t tuner_impl::frames_to_send() const
{
    return d_frames.size() - (d_has_taps && !d_has_ended && d_frames.size() > 0);
}

tuner_impl::progress tuner_impl::process(int available, int room)
{
    if (frames_to_send() > 0 || available == 0)
        return send(0, room);
    read_tags(available);
    const int n_in = most_input(steer(available), room);
    pass_tags_before(d_samples + n_in);

    size_t n_out = gpudsp_tuner_output_count(bank(), n_in);
    const bool goes_straight = !d_splitter && !d_has_taps && d_frames.size() == 0 &&
                               n_out <= static_cast<size_t>(room);
    void* out = goes_straight ? write(0, static_cast<int>(n_out)) : d_frames.push(n_out);
    core::check(gpudsp_tuner_process(bank(), read(0, n_in), n_in, out, n_out, &n_out));
    d_samples += n_in;
    return goes_straight ? sent(n_in, static_cast<int>(n_out)) : send(n_in, room);
}

tuner_impl::progress tuner_impl::finish(int room)
{
    if (!d_has_ended)
        end_core();
    d_tags.end_after(d_frames_sent + d_frames.size());
    const progress made = send(0, room);
    return { 0, made.n_out, made.then == next::more ? next::more : next::end };
}

tuner_impl::progress tuner_impl::send(int n_in, int room)
{
    const auto n_out = static_cast<int>(std::min<size_t>(frames_to_send(), room));
    if (n_out > 0 && d_splitter) {
        for (int port = 0; port < n_outputs(); port++)
            write(port, n_out);
        core::check(gpudsp_internal_splitter_scatter(
            d_splitter.get(), d_frames.front(), n_out, nitems_written(0)));
    } else if (n_out > 0) {
        core::check(gpudsp_internal_copy(
            queue().get(), write(0, n_out), d_frames.front(), n_out * d_frame_bytes));
    }
    d_frames.pop(n_out);
    return sent(n_in, n_out);
}

tuner_impl::progress tuner_impl::sent(int n_in, int n_out)
{
    d_tags.send(d_frames_sent, n_out);
    d_frames_sent += n_out;
    return { n_in, n_out, frames_to_send() > 0 ? next::more : next::input };
}

} // namespace gr::gpudsp

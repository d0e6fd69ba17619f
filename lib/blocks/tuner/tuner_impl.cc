#include "blocks/tuner/tuner_impl.h"

#include "blocks/tuner/core_config.h"
#include "runtime/output_counts.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace gr::gpudsp {

namespace {

// The most that a call puts in the frame_queue, unless the core gives no fewer.
constexpr size_t most_queued_bytes = 64 << 20;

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
        config, tuner_core_config(config, *config.samp_rate).make(queue));
}

tuner_impl::tuner_impl(const tuner_config& config, const core::stream& stream)
    : gr::block("gpudsp_tuner",
                io_signature::make(1, 1, stream.item_bytes(stream.format().in)),
                config.vector_output
                    ? device_outputs(1, 1, stream.item_bytes(stream.format().out))
                    : scattered_outputs(
                          1,
                          static_cast<int>(config.freqs_hz.size()),
                          gpudsp_internal_sample_bytes(core::complex_type(config)))),
      lockstep_block(config,
                     frame_grid{ *config.samp_rate, config.out_rate_hz }.ratio(),
                     stream.queue()),
      d_config(config),
      d_has_taps(has_taps(config)),
      d_frame_bytes(stream.item_bytes(stream.format().out)),
      d_stream(stream),
      d_grid{ *config.samp_rate, config.out_rate_hz },
      d_frames(queue(), d_frame_bytes),
      d_tuning({ config.samp_rate, config.center_freq }, d_logger),
      d_doppler(config.start_time, d_logger),
      d_frame_tags(*this, config.vector_output),
      d_sample_tags(*this, d_grid, d_frame_tags, d_doppler)
{
    watch_clipping(core::complex_type(config),
                   config.vector_output ? 1 : config.freqs_hz.size());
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
                                count,
                                stream.format().out.type,
                                core::complex_type(config));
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
    on_command("doppler",
               [this](const auto& value) { set_doppler(to_doppler_table(value)); });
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
    tuner_core_config(d_config, check_samp_rate(samp_rate)).check();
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
    return { now.rate_hz.value_or(d_grid.rate_hz), now.center_hz };
}

doppler_follower::place tuner_impl::place() const
{
    return { bank(),
             d_sample_tags.clock(),
             static_cast<double>(d_samples),
             static_cast<double>(d_samples - d_grid.first_sample) / d_grid.rate_hz };
}

// The core goes on through unlock(), or the frames that it owes would be lost.
void tuner_impl::begin(bool resumed)
{
    if (d_splitter) {
        const auto all = targets();
        core::check(gpudsp_internal_splitter_set_targets(
            d_splitter.get(), all.data(), all.size()));
    }
    d_frame_tags.restart(resumed);
    d_sample_tags.restart(resumed, d_samples);
    if (resumed) {
        d_doppler.lapse();
    } else {
        d_frames.clear();
        d_samples = d_frames_sent = 0;
        d_tuning.restart(before(0).rate_is_misstated);
        d_outputs = {};
        d_doppler.restart();
        start_core();
    }
    reserve_frames();
}

// From the next sample on, which is also the time of its first frame.
void tuner_impl::start_core()
{
    core::check(gpudsp_tuner_reset(bank()));
    gpudsp_internal_stream_count_clipped_in(d_stream.get(), clip_counts());
    d_grid.delay_samples = gpudsp_tuner_delay_samples(bank());
    d_grid.first_sample = d_samples;
    d_grid.first_frame = d_frames_sent + d_frames.size();
    d_most_owed = d_grid.first_frame_from(d_samples + core::most_lag_samples(d_stream)) -
                  d_grid.first_frame + 1;
    d_has_ended = false;
    d_offsets_hz.clear();
    d_is_retuned = true;
    d_doppler.start_core(bank());
    d_sample_tags.start_core();

    set_ratio(d_grid.ratio());
    const double reach = d_has_taps ? 0.0 : designed_reach(d_config, d_grid.rate_hz);
    set_filter_smear({ reach, reach + 2 * d_grid.delay_samples });
}

// For one frame that is held back, then those of a call, and then those of a flush. Where
// frames can go straight to the ring, only a burst that does not fit there is queued.
void tuner_impl::reserve_frames()
{
    const size_t of_longest_call = std::min<size_t>(
        { static_cast<size_t>(largest_read(0) / d_grid.frame_samples()) + d_most_owed,
          detail()->output(0)->bufsize(),
          most_queued_bytes / d_frame_bytes });
    d_most_queued = std::max(d_splitter || d_has_taps ? of_longest_call : 0, d_most_owed);
    d_frames.reserve(1 + d_most_queued + d_most_owed);
}

void tuner_impl::end_core()
{
    size_t n_frames = gpudsp_tuner_flush_count(bank());
    core::check(gpudsp_tuner_flush(bank(), d_frames.push(n_frames), n_frames, &n_frames));
    d_has_ended = true;
}

// A new rate needs a new core, so it alone allocates and waits in mid-stream.
void tuner_impl::follow_rate()
{
    const double rate_hz = *band().rate_hz;
    if (rate_hz != d_grid.rate_hz) {
        const tuner_core_config config(d_config, rate_hz);
        core::stream next = config.make(queue());
        end_core();
        core::check(gpudsp_queue_wait(queue().get()));
        d_stream = std::move(next);
        d_grid = { rate_hz, config.out_rate_hz() };
    }
    if (d_has_ended) { // or unlock() has brought a new input
        start_core();
        reserve_frames();
    }
}

void tuner_impl::follow_freqs()
{
    const tuning now = band();
    d_origin.settle(d_config.freqs_hz, now);
    d_outputs.rate_hz = d_grid.out_rate_hz;
    d_outputs.center_hz = now.center_hz;
    d_outputs.freqs_hz = d_origin.absolute(d_config.freqs_hz, now);
    d_outputs.is_silent.resize(d_config.freqs_hz.size());

    std::vector<double> offsets_hz, newly_outside_hz;
    for (size_t i = 0; i < d_config.freqs_hz.size(); i++) {
        const double offset_hz =
            d_config.freqs_hz[i] - (now.center_hz - d_origin.hz(now));
        const bool is_outside = std::abs(offset_hz) > d_grid.rate_hz / 2;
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
    for (const tag_t& tag : d_sample_tags.retunes_at(d_samples)) {
        d_tuning.follow(tag);
        d_is_retuned = true;
    }
    follow_rate();
    d_sample_tags.pass_before(d_samples + 1);

    const doppler_follower::verdict doppler = d_doppler.follow(place());
    if (d_is_retuned)
        follow_freqs();
    const bool was_spoiled = std::exchange(d_outputs.is_spoiled, !doppler.is_right);
    if (std::exchange(d_is_retuned, false) || was_spoiled != d_outputs.is_spoiled)
        d_frame_tags.add(d_grid.first_frame_from(d_samples), d_outputs);

    const auto steady = static_cast<double>(d_sample_tags.next_change() - d_samples);
    return static_cast<int>(std::min(
        { steady, 1.0 * available, std::floor(doppler.lasts_s * d_grid.rate_hz) + 1 }));
}

// The most samples that give no more than so many frames. If those give none, it is one
// more.
int tuner_impl::most_input(int available, size_t frames) const
{
    if (gpudsp_tuner_output_count(bank(), available) <= frames)
        return available;
    const auto too_many =
        static_cast<int>(core::samples_beyond(d_stream, frames, available));
    return too_many - (gpudsp_tuner_output_count(bank(), too_many - 1) > 0);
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
    d_sample_tags.read(d_samples, available);
    const int steady = steer(available);
    const bool must_queue = d_splitter || d_has_taps || d_frames.size() > 0;
    const int n_in =
        most_input(steady, must_queue ? std::min<size_t>(room, d_most_queued) : room);
    d_sample_tags.pass_before(d_samples + n_in);

    size_t n_out = gpudsp_tuner_output_count(bank(), n_in);
    const bool goes_straight = !must_queue && n_out <= static_cast<size_t>(room);
    void* out = goes_straight ? write(0, static_cast<int>(n_out)) : d_frames.push(n_out);
    core::check(gpudsp_tuner_process(bank(), read(0, n_in), n_in, out, n_out, &n_out));
    d_samples += n_in;
    return goes_straight ? sent(n_in, static_cast<int>(n_out)) : send(n_in, room);
}

tuner_impl::progress tuner_impl::finish(int room)
{
    if (!d_has_ended)
        end_core();
    d_frame_tags.end_after(d_frames_sent + d_frames.size());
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
            d_splitter.get(), d_frames.front(), n_out, nitems_written(0), clip_counts()));
    } else if (n_out > 0) {
        core::check(gpudsp_internal_copy(
            queue().get(), write(0, n_out), d_frames.front(), n_out * d_frame_bytes));
    }
    d_frames.pop(n_out);
    return sent(n_in, n_out);
}

tuner_impl::progress tuner_impl::sent(int n_in, int n_out)
{
    d_frame_tags.send(d_frames_sent, n_out);
    d_frames_sent += n_out;
    return { n_in, n_out, frames_to_send() > 0 ? next::more : next::input };
}

} // namespace gr::gpudsp

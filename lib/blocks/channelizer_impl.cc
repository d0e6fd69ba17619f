#include "blocks/channelizer_impl.h"

#include "blocks/channel_bank.h"

#include <algorithm>
#include <utility>

extern "C" const gpudsp_internal_operation gpudsp_internal_channelizer_operation;

namespace gr::gpudsp {

namespace {

// All but the taps.
gpudsp_channelizer_config core_config(const channelizer_config& config)
{
    gpudsp_channelizer_config core = GPUDSP_CHANNELIZER_CONFIG_INIT;
    core.decimation = hop_of("channelizer", config.numchans, config.oversample_rate);
    core.numchans = config.numchans;
    core.atten = config.atten;
    core.passband = config.passband;
    core::set_types(core, config);
    core::leave_integers_to_splitter(core);
    return core;
}

core::stream make_stream(const core::queue& queue,
                         gpudsp_channelizer_config core,
                         std::vector<double> given)
{
    if (given.empty())
        check_design("channelizer", core.atten, core.passband);
    const core::reals taps(std::move(given), core::in_double(core));
    taps.lend_as_taps(core);
    return { queue, gpudsp_internal_channelizer_operation, &core };
}

size_t output_bytes(const channelizer_config& config)
{
    return gpudsp_internal_sample_bytes(core::complex_type(config));
}

} // namespace

channelizer::sptr channelizer::make(const channelizer_config& config)
{
    const gpudsp_channelizer_config core = core_config(config);
    if (config.samp_rate)
        check_samp_rate(*config.samp_rate);
    const channel_selection selection(
        "channelizer",
        config.numchans,
        config.channel_map,
        config.channel_freqs_hz,
        { config.samp_rate, check_center_freq(config.center_freq) });
    const core::stream stream = make_stream(block_runner::queue_for(config),
                                            core,
                                            core::taps_of<double>("channelizer", config));
    return gnuradio::make_block_sptr<channelizer_impl>(config, core, selection, stream);
}

channelizer_impl::channelizer_impl(const channelizer_config& config,
                                   const gpudsp_channelizer_config& core,
                                   channel_selection selection,
                                   const core::stream& stream)
    : gr::block(
          "gpudsp_channelizer",
          inputs_of(stream),
          config.vector_output
              ? device_outputs(1, 1, selection.channels().size() * output_bytes(config))
              : scattered_outputs(1,
                                  static_cast<int>(selection.channels().size()),
                                  output_bytes(config))),
      stream_block(config, stream, { 1, core.decimation }),
      d_numchans(config.numchans),
      d_decimation(static_cast<int>(core.decimation)),
      d_config(core),
      d_output_type(core::complex_type(config)),
      d_vector_output(config.vector_output),
      d_selection(std::move(selection)),
      d_splitter(core::make(queue(),
                            gpudsp_internal_splitter_create,
                            gpudsp_internal_splitter_destroy,
                            static_cast<uint32_t>(d_numchans),
                            static_cast<uint32_t>(d_selection.channels().size()),
                            stream.format().out.type,
                            d_output_type)),
      d_scratch_frames(scratch_frames(queue(), d_numchans)),
      d_scratch(core::allocate(queue(),
                               size_t{ 1 } * d_scratch_frames *
                                   stream.item_bytes(stream.format().out))),
      d_tuning({ config.samp_rate, config.center_freq }, d_logger),
      d_tags(d_numchans, d_decimation),
      d_labels(*this, d_vector_output)
{
    watch_clipping(d_output_type, d_vector_output ? 1 : d_selection.channels().size());
    reserve_lookahead(
        std::max(channel_tags::lookahead(d_numchans, d_decimation), d_decimation));
    channelizer_impl::follow_stream();
    add_commands();
}

void channelizer_impl::follow_stream()
{
    size_t n_taps = 0;
    gpudsp_channelizer_taps(bank(), &n_taps);
    set_filter_smear({ 0.0, std::max(static_cast<double>(n_taps) - d_decimation, 0.0) });
}

// The band goes first, since frequencies in the same message lie in the new one.
void channelizer_impl::add_commands()
{
    on_command("samp_rate", &channelizer::set_samp_rate);
    on_command("center_freq", &channelizer::set_center_freq);
    on_command("channel_map", &channelizer::set_channel_map);
    on_command("channel_freqs_hz", &channelizer::set_channel_freqs_hz);
    on_command("taps", &channelizer::set_taps_f64);
}

void channelizer_impl::set_taps(const std::vector<float>& taps)
{
    set_taps_f64(core::converted<double>(taps));
}

void channelizer_impl::set_taps_f64(const std::vector<double>& taps)
{
    take_over_with(make_stream(queue(), d_config, taps));
}

std::vector<double> channelizer_impl::taps_in_use() const
{
    const std::lock_guard lock(d_mutex);
    return core::taps_in_use(
        bank(), gpudsp_channelizer_taps, gpudsp_channelizer_taps_f64);
}

std::vector<std::vector<float>> channelizer_impl::taps() const
{
    return branches_of<float>(taps_in_use(), d_numchans);
}

std::vector<std::vector<double>> channelizer_impl::taps_f64() const
{
    return branches_of<double>(taps_in_use(), d_numchans);
}

void channelizer_impl::set_channel_map(const std::vector<int>& channel_map)
{
    const std::lock_guard lock(d_mutex);
    d_selection.select(channel_map);
    d_selection_changed = true;
}

std::vector<int> channelizer_impl::channel_map() const
{
    const std::lock_guard lock(d_mutex);
    return d_selection.channels();
}

void channelizer_impl::set_channel_freqs_hz(const std::vector<double>& channel_freqs_hz)
{
    const std::lock_guard lock(d_mutex);
    d_selection.select(channel_freqs_hz, band());
    retune();
}

std::vector<double> channelizer_impl::channel_freqs_hz() const
{
    const std::lock_guard lock(d_mutex);
    return d_selection.centers_hz(band());
}

void channelizer_impl::set_samp_rate(double samp_rate)
{
    const std::lock_guard lock(d_mutex);
    d_tuning.state_rate(check_samp_rate(samp_rate));
    retune();
}

void channelizer_impl::set_center_freq(double center_freq)
{
    const std::lock_guard lock(d_mutex);
    d_tuning.state_center(check_center_freq(center_freq));
    retune();
}

void channelizer_impl::declare_sample_delay(unsigned delay)
{
    const std::lock_guard lock(d_mutex);
    d_tags.declare_delay(delay);
}

void channelizer_impl::retune()
{
    for (const double freq_hz : d_selection.retune(band()))
        d_logger->warn("{:.12g} Hz is outside the band, so its output gives zeros",
                       freq_hz);
    d_selection_changed = true;
}

void channelizer_impl::begin(bool resumed)
{
    start_afresh();
    if (!d_vector_output) {
        const auto all = targets();
        core::check(gpudsp_internal_splitter_set_targets(
            d_splitter.get(), all.data(), all.size()));
    }
    if (!resumed)
        d_tuning.restart(before(0).rate_is_misstated);
    d_labels.restart();
    d_tags.clear();
    set_lookahead(channel_tags::lookahead(d_numchans, d_decimation));
    d_tags_end = 0;
    retune();
}

channelizer_impl::progress channelizer_impl::process(int available, int room)
{
    take_tags(available);
    available = keep_frame_for_tags(available);
    follow_retunes();
    const uint64_t frame = nitems_written(0);
    const uint64_t end = std::min(frame + room, d_tags.next_retune());
    const auto n_in = static_cast<int>(
        std::min<uint64_t>(available, end * d_decimation - nitems_read(0)));
    const auto n_frames = static_cast<int>(gpudsp_channelizer_output_count(bank(), n_in));

    if (n_frames > 0)
        send_tags(n_frames);
    if (n_in > 0)
        filter(static_cast<const char*>(read(0, n_in)), n_in, n_frames);
    return { n_in, n_frames };
}

// A tag can land on a frame that the stream may never reach. Until it is known whether it
// does, the latest frame stays unmade, to take the tag if not. Returns what is left of
// `available`.
int channelizer_impl::keep_frame_for_tags(int available)
{
    const int usual = channel_tags::lookahead(d_numchans, d_decimation);
    const int shown = items_left().value_or(available + lookahead());
    const uint64_t frames = (nitems_read(0) + shown) / d_decimation;
    const channel_tags::overhang late = d_tags.beyond(frames);
    if (items_left()) {
        d_tags.end_after(frames + late.from_rest);
        return available;
    }
    set_lookahead(late.from_frames ? std::max(usual, d_decimation) : usual);
    return std::clamp(shown - lookahead(), 0, available);
}

// The samples after the last whole frame make one more, with zeros, if they have a tag.
channelizer_impl::progress channelizer_impl::finish(int room)
{
    const uint64_t frames = nitems_written(0);
    if (!d_tags.beyond(frames).from_rest)
        return { 0, 0, next::end };
    d_tags.end_after(frames + 1);
    follow_retunes();
    send_tags(1);
    const auto count = static_cast<int>((frames + 1) * d_decimation - nitems_read(0));
    const std::vector<uint8_t> zeros(
        count * gpudsp_internal_sample_bytes(d_config.input_type),
        d_config.input_type == GPUDSP_CU8 ? 128 : 0);
    const core::memory padding = core::allocate(queue(), zeros.size());
    core::check(
        gpudsp_queue_upload(queue().get(), padding.get(), zeros.data(), zeros.size()));
    filter(static_cast<const char*>(padding.get()), count, 1);
    core::check(gpudsp_queue_wait(queue().get()));
    return { 0, 1, next::end };
}

void channelizer_impl::filter(const char* in, int n_in, int n_frames)
{
    auto* out = static_cast<char*>(write(0, n_frames));
    const size_t item_bytes = output_signature()->sizeof_stream_item(0);
    for (int port = 1; port < n_outputs(); port++)
        write(port, n_frames);
    size_t made = 0;
    if (d_whole_frames) {
        core::check(gpudsp_channelizer_process(bank(), in, n_in, out, n_frames, &made));
        return;
    }
    const size_t piece = static_cast<size_t>(d_scratch_frames) * d_decimation;
    for (size_t taken = 0, frame = 0; taken < static_cast<size_t>(n_in);
         taken += piece, frame += made) {
        const char* from = in + taken * gpudsp_internal_sample_bytes(d_config.input_type);
        core::check(gpudsp_channelizer_process(bank(),
                                               from,
                                               std::min(piece, n_in - taken),
                                               d_scratch.get(),
                                               d_scratch_frames,
                                               &made));
        core::check(d_vector_output
                        ? gpudsp_internal_splitter_gather(d_splitter.get(),
                                                          d_scratch.get(),
                                                          made,
                                                          out + frame * item_bytes,
                                                          clip_counts())
                        : gpudsp_internal_splitter_scatter(d_splitter.get(),
                                                           d_scratch.get(),
                                                           made,
                                                           nitems_written(0) + frame,
                                                           clip_counts()));
    }
}

void channelizer_impl::apply_selection()
{
    std::vector<uint32_t> columns(d_selection.channels().begin(),
                                  d_selection.channels().end());
    for (size_t output = 0; output < columns.size(); output++)
        if (d_selection.is_silent(output))
            columns[output] = GPUDSP_INTERNAL_SILENT_COLUMN;
    core::check(gpudsp_internal_splitter_set_columns(d_splitter.get(), columns.data()));
    d_whole_frames = d_vector_output && d_selection.is_all_in_order() && !clipping();
    d_selection_changed = false;
    send_tuning();
}

void channelizer_impl::take_tags(int available)
{
    const uint64_t end = nitems_read(0) + available + lookahead();
    for (const tag_t& tag : input_tags(0, d_tags_end, end))
        d_tags.add(tag);
    d_tags_end = std::max(d_tags_end, end);
}

void channelizer_impl::follow_retunes()
{
    const std::vector<tag_t> retunes = d_tags.take_retunes(nitems_written(0));
    for (const tag_t& tag : retunes) {
        d_tuning.follow(tag);
        d_labels.repeat(tag.key);
    }
    if (retunes.empty())
        return;
    retune();
    if (!band().rate_hz)
        warn_of_rate();
}

void channelizer_impl::send_tuning()
{
    const tuning now = band();
    d_labels.send(
        { now.rate_hz ? std::optional(*now.rate_hz / d_decimation) : std::nullopt,
          now.center_hz,
          d_selection.centers_hz(now),
          d_selection.silence() },
        nitems_written(0));
}

void channelizer_impl::send_tags(int n_frames)
{
    if (d_selection_changed)
        apply_selection();
    flag_missing_history();
    const auto rate_hz = band().rate_hz;
    for (const tag_t& tag :
         d_tags.take_before(nitems_written(0) + n_frames,
                            rate_hz,
                            gpudsp_channelizer_delay_samples(bank()))) {
        if (!rate_hz && tag.key == keys::rx_time)
            warn_of_rate();
        for (int port = 0; port < n_outputs(); port++)
            add_item_tag(port, tag);
    }
}

void channelizer_impl::warn_of_rate()
{
    if (!std::exchange(d_warned_of_rate, true))
        d_logger->warn("rx_freq and rx_time tags keep the input's values, since its rate "
                       "is not known; give samp_rate");
}

} // namespace gr::gpudsp

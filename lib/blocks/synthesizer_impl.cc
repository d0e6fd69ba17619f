#include "blocks/channel_bank.h"
#include "blocks/channel_selection.h"
#include "internal/merger.h"
#include "runtime/stream_block.h"
#include "tags/band_tags.h"

#include <gnuradio/gpudsp/synthesizer.h>

#include <algorithm>
#include <map>

extern "C" const gpudsp_internal_operation gpudsp_internal_synthesizer_operation;

namespace gr::gpudsp {

namespace {

// All but the taps. The merger converts the input to complex floats or doubles.
gpudsp_synthesizer_config core_config(const synthesizer_config& config)
{
    gpudsp_synthesizer_config core = GPUDSP_SYNTHESIZER_CONFIG_INIT;
    core.interpolation = hop_of("synthesizer", config.numchans, config.oversample_rate);
    core.numchans = config.numchans;
    core.atten = config.atten;
    core.passband = config.passband;
    core::set_types(core, config);
    core.input_type = core::in_double(core) ? GPUDSP_CF64 : GPUDSP_CF32;
    return core;
}

core::stream make_stream(const core::queue& queue,
                         gpudsp_synthesizer_config core,
                         std::vector<double> given)
{
    if (given.empty())
        check_design("synthesizer", core.atten, core.passband);
    const core::reals taps(std::move(given), core::in_double(core));
    taps.lend_as_taps(core);
    return { queue, gpudsp_internal_synthesizer_operation, &core };
}

io_signature::sptr inputs_for(const synthesizer_config& config, size_t n_channels)
{
    const auto count = static_cast<int>(n_channels);
    const auto bytes = static_cast<int>(
        gpudsp_internal_sample_bytes(core::sample_type(config.input_type)));
    return config.vector_input ? io_signature::make(1, 1, count * bytes)
                               : io_signature::make(1, count, bytes);
}

class synthesizer_impl : public synthesizer, public stream_block
{
public:
    synthesizer_impl(const synthesizer_config& config,
                     const gpudsp_synthesizer_config& core,
                     channel_selection selection,
                     const core::stream& stream);

    void set_taps(const std::vector<float>& taps) override
    {
        set_taps_f64(core::converted<double>(taps));
    }
    void set_taps_f64(const std::vector<double>& taps) override
    {
        take_over_with(make_stream(queue(), d_config, taps));
    }
    std::vector<std::vector<float>> taps() const override
    {
        return branches_of<float>(taps_in_use(), d_config.numchans);
    }
    std::vector<std::vector<double>> taps_f64() const override
    {
        return branches_of<double>(taps_in_use(), d_config.numchans);
    }
    double delay_samples() const override { return stream_delay_samples(); }
    void set_channel_map(const std::vector<int>& channel_map) override;
    std::vector<int> channel_map() const override;
    void set_channel_freqs_hz(const std::vector<double>& channel_freqs_hz) override;
    std::vector<double> channel_freqs_hz() const override;
    void set_samp_rate(double samp_rate) override;
    void set_center_freq(double center_freq) override;
    std::string plan() const override { return stream_plan(); }
    bool mixes() const override { return d_config.interpolation != d_config.numchans; }

private:
    void begin(bool resumed) override;
    progress process(int available, int room) override;
    progress finish(int) override { return { 0, 0, next::end }; }
    void follow_stream() override;

    gpudsp_synthesizer* bank() const { return d_stream.as<gpudsp_synthesizer>(); }
    int hop() const { return static_cast<int>(d_config.interpolation); }
    int width() const { return static_cast<int>(d_selection.channels().size()); }
    std::vector<double> taps_in_use() const;
    core::memory scratch_of(size_t width) const;
    tuning placing_band() const;
    void retune();
    void apply_selection();
    int pass_tags(int n_frames);
    const void* frames_from(size_t first, size_t count);

    const gpudsp_synthesizer_config d_config;
    const gpudsp_sample_type d_input_type;
    const bool d_vector_input;

    channel_selection d_selection;
    double d_stated_center_hz;
    band_tags d_tags;

    // Ports are joined into vectors in one scratch. Unless those have every channel in
    // order, they are spread into whole frames in the other.
    std::shared_ptr<gpudsp_internal_merger> d_merger;
    const int d_scratch_frames;
    core::memory d_vectors, d_frames;
    std::vector<const void*> d_ports; // a call's samples
    bool d_selection_changed = true, d_fills_frames = false;
};

synthesizer_impl::synthesizer_impl(const synthesizer_config& config,
                                   const gpudsp_synthesizer_config& core,
                                   channel_selection selection,
                                   const core::stream& stream)
    : gr::block("gpudsp_synthesizer",
                inputs_for(config, selection.channels().size()),
                outputs_of(stream)),
      stream_block(config, stream, { core.interpolation, 1 }),
      d_config(core),
      d_input_type(core::sample_type(config.input_type)),
      d_vector_input(config.vector_input),
      d_selection(std::move(selection)),
      d_stated_center_hz(config.center_freq),
      d_tags(config.numchans,
             hop(),
             config.vector_input,
             { config.samp_rate, config.center_freq },
             d_logger),
      d_merger(core::make(queue(),
                          gpudsp_internal_merger_create,
                          gpudsp_internal_merger_destroy,
                          core.numchans,
                          static_cast<uint32_t>(width()),
                          !d_vector_input,
                          d_input_type,
                          core.input_type)),
      d_scratch_frames(scratch_frames(queue(), std::max(config.numchans, width()))),
      d_vectors(d_vector_input ? nullptr : scratch_of(width())),
      d_frames(scratch_of(core.numchans))
{
    set_output_multiple(hop());
    synthesizer_impl::follow_stream();
    // The band goes first, since frequencies in the same message lie in the new one.
    on_command("samp_rate", &synthesizer::set_samp_rate);
    on_command("center_freq", &synthesizer::set_center_freq);
    on_command("channel_map", &synthesizer::set_channel_map);
    on_command("channel_freqs_hz", &synthesizer::set_channel_freqs_hz);
    on_command("taps", &synthesizer::set_taps_f64);
}

void synthesizer_impl::follow_stream()
{
    size_t n_taps = 0;
    gpudsp_synthesizer_taps(bank(), &n_taps);
    const size_t earlier_frames = (n_taps - 1) / hop();
    set_filter_smear({ 0.0, static_cast<double>(earlier_frames) });
}

core::memory synthesizer_impl::scratch_of(size_t width) const
{
    return core::allocate(queue(),
                          d_scratch_frames * width *
                              gpudsp_internal_sample_bytes(d_config.input_type));
}

std::vector<double> synthesizer_impl::taps_in_use() const
{
    const std::lock_guard lock(d_mutex);
    return core::taps_in_use(
        bank(), gpudsp_synthesizer_taps, gpudsp_synthesizer_taps_f64);
}

void synthesizer_impl::set_channel_map(const std::vector<int>& channel_map)
{
    const std::lock_guard lock(d_mutex);
    d_selection.select(channel_map);
    d_selection_changed = true;
}

std::vector<int> synthesizer_impl::channel_map() const
{
    const std::lock_guard lock(d_mutex);
    return d_selection.channels();
}

void synthesizer_impl::set_channel_freqs_hz(const std::vector<double>& channel_freqs_hz)
{
    const std::lock_guard lock(d_mutex);
    d_selection.select(channel_freqs_hz, { d_tags.band().rate_hz, d_stated_center_hz });
    retune();
}

std::vector<double> synthesizer_impl::channel_freqs_hz() const
{
    const std::lock_guard lock(d_mutex);
    return d_selection.centers_hz(placing_band());
}

void synthesizer_impl::set_samp_rate(double samp_rate)
{
    const std::lock_guard lock(d_mutex);
    d_tags.state_rate(check_samp_rate(samp_rate));
    retune();
}

void synthesizer_impl::set_center_freq(double center_freq)
{
    const std::lock_guard lock(d_mutex);
    d_tags.state_center(check_center_freq(center_freq));
    d_stated_center_hz = center_freq;
    retune();
}

// Frequencies say where the inputs are to go, and tags only where they came from. So they
// count from the centre that is stated, and with none they are offsets.
tuning synthesizer_impl::placing_band() const
{
    const tuning band = d_tags.band();
    return { band.rate_hz,
             d_selection.is_by_frequency() ? d_stated_center_hz : band.center_hz };
}

void synthesizer_impl::retune()
{
    for (const double freq_hz : d_selection.retune(placing_band()))
        d_logger->warn("{:.12g} Hz is outside the band, so its input is left out",
                       freq_hz);
    d_selection_changed = true;
}

// After unlock() it starts from zeros, as the channelizer does, so the two stay in phase.
void synthesizer_impl::begin(bool resumed)
{
    start_afresh();
    d_ports.resize(n_inputs());
    d_tags.restart(resumed, before(0).rate_is_misstated);
    retune();
}

void synthesizer_impl::apply_selection()
{
    const int count = d_vector_input ? width() : n_inputs();
    std::vector<uint32_t> channels(count);
    for (int i = 0; i < count; i++)
        channels[i] =
            d_selection.is_silent(i) ? d_config.numchans : d_selection.channels()[i];
    core::check(
        gpudsp_internal_merger_set_channels(d_merger.get(), channels.data(), count));
    d_fills_frames = count == width() && d_selection.is_all_in_order();
    d_selection_changed = false;
}

// Returns the frames that the call may take, which end before the next retune.
int synthesizer_impl::pass_tags(int n_frames)
{
    const uint64_t first = nitems_read(0);
    uint64_t end = first + n_frames;
    std::multimap<uint64_t, band_tags::arrival> by_offset;
    for (int port = 0; port < n_inputs(); port++) {
        for (const tag_t& tag : input_tags(port, first, end)) {
            if (tag.offset > first && stream_tuning::describes_tuning(tag))
                end = std::min(end, tag.offset);
            by_offset.insert({ tag.offset, { port, tag } });
        }
    }
    std::vector<band_tags::arrival> tags;
    for (const auto& [offset, one] : by_offset)
        if (offset < end)
            tags.push_back(one);

    const std::vector<int>& channels = d_selection.channels();
    if (d_tags.follow_rate(tags, channels))
        retune();
    if (!d_selection.is_by_frequency() || d_stated_center_hz == 0.0)
        d_tags.follow_center(tags, channels);
    for (const tag_t& tag :
         d_tags.outputs(tags, channels, first, d_stream.format().delay_samples))
        add_item_tag(0, tag);
    flag_missing_history();
    return static_cast<int>(end - first);
}

// So many of the call's frames, as the core takes them.
const void* synthesizer_impl::frames_from(size_t first, size_t count)
{
    const void* vectors = d_vectors.get();
    const gpudsp_sample_type type = d_vector_input ? d_input_type : d_config.input_type;
    if (d_vector_input)
        vectors = static_cast<const char*>(d_ports[0]) +
                  first * width() * gpudsp_internal_sample_bytes(type);
    else
        core::check(gpudsp_internal_merger_join(
            d_merger.get(), d_ports.data(), first, count, d_vectors.get()));
    if (d_fills_frames && type == d_config.input_type)
        return vectors;
    core::check(
        gpudsp_internal_merger_spread(d_merger.get(), vectors, count, d_frames.get()));
    return d_frames.get();
}

synthesizer_impl::progress synthesizer_impl::process(int available, int room)
{
    if (available == 0 || room < hop())
        return {};
    const int n_frames = pass_tags(std::min(available, room / hop()));
    if (d_selection_changed)
        apply_selection();
    for (int port = 0; port < n_inputs(); port++)
        d_ports[port] = read(port, n_frames);
    auto* out = static_cast<char*>(write(0, n_frames * hop()));

    const bool needs_no_scratch =
        d_vector_input && d_fills_frames && d_input_type == d_config.input_type;
    const int piece = needs_no_scratch ? n_frames : d_scratch_frames;
    for (int first = 0; first < n_frames; first += piece) {
        const size_t count = std::min(piece, n_frames - first);
        size_t made = 0;
        core::check(gpudsp_synthesizer_process(
            bank(), frames_from(first, count), count, out, count * hop(), &made));
        out += made * d_stream.item_bytes(d_stream.format().out);
    }
    return { n_frames, n_frames * hop() };
}

} // namespace

synthesizer::sptr synthesizer::make(const synthesizer_config& config)
{
    const gpudsp_synthesizer_config core = core_config(config);
    tuning band{ std::nullopt, check_center_freq(config.center_freq) };
    if (config.samp_rate)
        band.rate_hz = check_samp_rate(*config.samp_rate) * core.interpolation;
    const channel_selection selection("synthesizer",
                                      config.numchans,
                                      config.channel_map,
                                      config.channel_freqs_hz,
                                      band);
    return gnuradio::make_block_sptr<synthesizer_impl>(
        config,
        core,
        selection,
        make_stream(block_runner::queue_for(config),
                    core,
                    core::taps_of<double>("synthesizer", config)));
}

} // namespace gr::gpudsp
